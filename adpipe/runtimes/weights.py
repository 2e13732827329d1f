"""Pretrained weights, and what is prepared from them, each fetched or built once a machine."""

import hashlib
import os
import platform
import re
import shutil
import socket
import textwrap
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from importlib.metadata import version
from pathlib import Path
from threading import RLock

from filelock import FileLock

from adpipe.errors import AdpipeError
from adpipe.store.formats import digest
from adpipe.store.location import Location

MIRROR_VARIABLE = "ADPIPE_WEIGHTS"
HUB_FILES = ["*.json", "*.txt", "*.model", "*.yml", "model*.safetensors", "inference.onnx"]
# Commits on the hub, so that a name means the same weights on every machine. Features' keys hold
# only the name: to move one of these to other weights is to make another feature.
PINNED = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google-bert/bert-base-chinese": "8f23c25b06e129b6c986331a13d8d025a92cf0ea",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "PaddlePaddle/PP-OCRv6_small_det_onnx": "28fe5895c24fd108c19eb3e8479f4ab385fbfc62",
    "PaddlePaddle/PP-OCRv6_small_rec_onnx": "b8f84f0b80c529de40b4fbb3544b84fa7233a513",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
    "timm/inception_v3.tv_in1k": "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
    "timm/resnet18.tv_in1k": "bbd144b3e5565108aad885f145491d11bc6ce807",
    "timm/resnet50.tv_in1k": "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
}

_VECTOR_INSTRUCTIONS = re.compile(r"\b(?:avx|amx|asimd|sve|i8mm|bf16)\w*")
building = RLock()  # building and tracing a network change the whole process

# Every folder that this process has asked for: `adpipe fetch --to` copies these to a mirror.
used_folders: dict[str, Path] = {}
# Lets a runner tell a process that dies while loading from one that a video kills.
around_loading: ContextVar[Callable[[str], AbstractContextManager[object]]] = ContextVar(
    "around_loading", default=nullcontext
)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "adpipe"


@contextmanager
def loading(name: str) -> Iterator[None]:
    """A network that cannot load is the machine's fault and no video's, so it stops the run."""
    try:
        with around_loading.get()(name):
            yield
    except AdpipeError:
        raise
    except Exception as error:
        cause = textwrap.shorten(f"{type(error).__name__}: {error}", 500)
        raise AdpipeError(
            f"{socket.gethostname()} cannot load {name}: {cause}. If its files in "
            f"{cache_folder()} are damaged, delete them, and they are made again"
        ) from error


def prepared(name: str, build: Callable[[Path], None]) -> Path:
    """The cached folder `name`, copied from the mirror or else filled by `build` if it is new."""
    folder = used_folders[name] = cache_folder() / name
    if not folder.exists():
        with loading(name):
            try:
                folder.parent.mkdir(parents=True, exist_ok=True)
                with building, FileLock(f"{folder}.lock"):
                    if not folder.exists():
                        _fill(folder, build)
            except OSError as error:
                raise AdpipeError(f"{folder}: could not be prepared: {error}") from None
    return folder


def prepared_for_processor(name: str, build: Callable[[Path], None]) -> Path:
    """For int8 models, which are made by running on it. Unlike machines can share a cache."""
    return prepared(f"{name}-{_processor()}", build)


@cache
def _processor() -> str:
    """By its instructions, not its name, so that one model serves a whole generation."""
    return digest(platform.machine(), sorted(_instructions()), version("openvino"))[:8]


def lacks_vnni() -> bool:
    """An x86 processor with no instruction for int8's dot products."""
    names = _instructions()
    return "avx" in names and not any("vnni" in name for name in names)


def _instructions() -> set[str]:
    with suppress(OSError):  # only Linux has it
        return set(_VECTOR_INSTRUCTIONS.findall(Path("/proc/cpuinfo").read_text()))
    return set()


def _fill(folder: Path, build: Callable[[Path], None]) -> None:
    partial = Path(f"{folder}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    if not _copy_from_mirror(folder.name, partial):
        build(partial)
    partial.rename(folder)


@cache
def identity(model: str) -> str:
    """What keys a model's outputs: its name on the hub, or a hash of its folder's files."""
    if not Path(model).is_dir():
        return model
    hashes = []
    for file in sorted(filter(Path.is_file, Path(model).rglob("[!.]*"))):
        with file.open("rb") as opened:
            hashes.append(hashlib.file_digest(opened, "sha256").hexdigest())
    return digest(hashes)


def pretrained(model: str) -> Path:
    """The folder of a model, given its path, or NAME or NAME@COMMIT on the Hugging Face hub."""
    if Path(model).is_dir():
        return Path(model)
    name, _, commit = model.partition("@")
    revision = commit or PINNED.get(name, "main")
    folder_name = f"hub--{name}--{revision}".replace("/", "--")
    return prepared(folder_name, lambda folder: _download(name, revision, folder))


def copy_to_mirror(mirror: Location) -> None:
    for name, folder in used_folders.items():
        for file in Location.of(folder).files():
            relative = Path(file.location.url).relative_to(folder)
            (mirror / f"{name}/{relative}").write(file.location.read())
        (mirror / f"{name}.complete").write(b"")


def _copy_from_mirror(name: str, folder: Path) -> bool:
    if not os.environ.get(MIRROR_VARIABLE):
        return False
    source = Location.of(os.environ[MIRROR_VARIABLE]) / name
    if not Location(f"{source.url}.complete").stat():
        return False
    for file in source.files():
        target = folder / file.location.url.removeprefix(f"{source.url}/")
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as opened:
            file.location.copy_into(opened)
    return True


def _download(model: str, revision: str, folder: Path) -> None:
    """Links to the hub's own cache, so that weights which the user has are not fetched again."""
    from huggingface_hub import snapshot_download

    try:
        snapshot = Path(snapshot_download(model, revision=revision, allow_patterns=HUB_FILES))
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise AdpipeError(
            f"{model}: could not download these weights ({cause}). Run `adpipe fetch` once "
            f"with a network, or point {MIRROR_VARIABLE} at a copy made by `adpipe fetch --to`."
        ) from None
    for file in filter(Path.is_file, snapshot.iterdir()):
        try:
            os.link(file.resolve(), folder / file.name)
        except OSError:  # another disk
            shutil.copyfile(file, folder / file.name)
