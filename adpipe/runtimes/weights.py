"""Pretrained weights, and what is prepared from them, each fetched or built once a machine."""

import hashlib
import os
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path

from filelock import FileLock

from adpipe.errors import AdpipeError
from adpipe.store.formats import digest
from adpipe.store.location import Location

MIRROR_VARIABLE = "ADPIPE_WEIGHTS"
HUB_FILES = ["*.json", "*.txt", "*.model", "*.yml", "model*.safetensors", "inference.onnx"]

# Every folder that this process has asked for: `adpipe fetch --to` copies these to a mirror.
used_folders: dict[str, Path] = {}


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "adpipe"


def prepared(name: str, build: Callable[[Path], None]) -> Path:
    """The cached folder `name`, copied from the mirror or else filled by `build` if it is new."""
    folder = used_folders[name] = cache_folder() / name
    if not folder.exists():
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not folder.exists():
                    _fill(folder, build)
        except OSError as error:
            raise AdpipeError(f"{folder}: could not be prepared: {error}") from None
    return folder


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
    """The folder of a model that is named by its path or by its name on the Hugging Face hub."""
    if Path(model).is_dir():
        return Path(model)
    return prepared(f"hub--{model.replace('/', '--')}", lambda folder: _download(model, folder))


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


def _download(model: str, folder: Path) -> None:
    """Links to the hub's own cache, so that weights which the user has are not fetched again."""
    from huggingface_hub import snapshot_download

    try:
        snapshot = Path(snapshot_download(model, allow_patterns=HUB_FILES))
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
