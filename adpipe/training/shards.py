"""Prepared items, packed into large files in the store and read from them one at a time.

    STORE/training/shards/<key>.<part>.shard    items, back to back
    STORE/training/shards/<key>.index           where each lies; written last

Memory holds only the index. A machine downloads a remote shard once a fit, to its own disk, so
that every epoch can shuffle all items and none pays a request for each.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from filelock import FileLock

from adpipe.errors import StorageError
from adpipe.store.location import Location
from adpipe.training.objective import Example, Item, Objective

SHARD_BYTES = 64 << 20
REMOTE_READERS = 8
SCRATCH_PREFIX = "adpipe-shards-"
_SIZES = ":sizes"
_ROW = np.dtype([(name, np.int64) for name in ("video", "shard", "offset", "size", "length")])


@dataclass(frozen=True)
class Items:
    """Where some items lie. `rows` has the fields video, shard, offset, size and length."""

    shards: Sequence[Location]
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def videos(self) -> int:
        return len(np.unique(self.rows["video"]))

    def take(self, selection: np.ndarray) -> "Items":
        return replace(self, rows=self.rows[selection])

    def read(self, indices: np.ndarray, scratch: str) -> list[Item]:
        """`scratch` names a folder for downloads, which the processes of a machine share."""
        items = []
        for _, shard, offset, size, _ in self.rows[indices].tolist():
            try:
                with _on_disk(self.shards[shard], scratch).open("rb", buffering=0) as file:
                    items.append(_decode(os.pread(file.fileno(), size, offset)))
            except OSError as error:
                cause = error.strerror or "removed during training; run the command again"
                raise StorageError(f"{self.shards[shard]}: {cause}") from None
        return items


def pack(objective: Objective, examples: Sequence[Example], stem: Location) -> np.ndarray:
    """Stores the examples' items, unless that is done, and returns their rows."""
    index = Location(f"{stem.url}.index")
    if (packed := _packed(stem, index)) is not None:
        return packed
    rows, part, shard = [], 0, bytearray()
    for video, items in enumerate(_prepared(objective, examples)):
        for data, length in items:
            if len(shard) >= SHARD_BYTES:
                _shard(stem, part).write(bytes(shard))
                part, shard = part + 1, bytearray()
            rows.append((video, part, len(shard), len(data), length))
            shard += data
    _shard(stem, part).write(bytes(shard))
    packed = np.array(rows, _ROW)
    index.write(safetensors.numpy.save({"rows": packed.view(np.int64)}))
    return packed


def _packed(stem: Location, index: Location) -> np.ndarray | None:
    """None unless the index and each of its shards are whole."""
    try:
        packed = safetensors.numpy.load(index.read())["rows"].view(_ROW)
    except (FileNotFoundError, safetensors.SafetensorError):
        return None
    for part in np.unique(packed["shard"]):
        file = _shard(stem, part).stat()
        if not file or file.size != packed["size"][packed["shard"] == part].sum():
            return None
    return packed


def join(packs: Sequence[tuple[Location, np.ndarray, Sequence[int]]]) -> Items:
    """Each pack is its stem, its rows, and the number to give each of its videos."""
    shards: list[Location] = []
    joined = [np.zeros(0, _ROW)]
    for stem, packed, numbers in packs:
        rows = packed.copy()
        rows["video"] = np.asarray(numbers)[rows["video"]]
        rows["shard"] += len(shards)
        shards += [_shard(stem, part) for part in range(packed["shard"].max(initial=-1) + 1)]
        joined.append(rows)
    return Items(shards, np.concatenate(joined))


def _prepared(
    objective: Objective, examples: Sequence[Example]
) -> Iterator[list[tuple[bytes, int]]]:
    def prepare(example: Example) -> list[tuple[bytes, int]]:
        return [(_encode(item), objective.length(item)) for item in objective.prepare(example)]

    readers = 1 if examples[0].video.store.root.is_local else REMOTE_READERS
    # To a new thread "cuda" means the first card, not this worker's. Setting -1 does nothing.
    card = torch.cuda.current_device() if torch.cuda.is_initialized() else -1
    with ThreadPoolExecutor(readers, initializer=torch.cuda.set_device, initargs=(card,)) as pool:
        for start in range(0, len(examples), readers):
            yield from pool.map(prepare, examples[start : start + readers])


def _shard(stem: Location, part: int) -> Location:
    return Location(f"{stem.url}.{part}.shard")


def _on_disk(shard: Location, scratch: str) -> Path:
    if shard.is_local:
        return Path(shard.url)
    path = Path(scratch) / shard.name
    if not path.exists():
        _hold(path.parent)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                with open(f"{path}.partial", "wb") as partial:
                    shard.copy_into(partial)
                os.replace(partial.name, path)
    return path


@cache
def _hold(scratch: Path) -> None:
    """Locks the folder for as long as this process lives, and removes those of killed runs."""
    scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    fcntl.flock(os.open(scratch, os.O_RDONLY), fcntl.LOCK_SH)
    for other in scratch.parent.glob(f"{SCRATCH_PREFIX}*"):
        with suppress(OSError), ExitStack() as stack:
            stack.callback(os.close, descriptor := os.open(other, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(other)


def _encode(item: Item) -> bytes:
    arrays = {}
    for name, value in item.items():
        array = np.array(value, order="C")
        if array.dtype == object:
            arrays[name + _SIZES] = np.array([len(blob) for blob in array], np.int64)
            array = np.frombuffer(b"".join(array), np.uint8)
        arrays[name] = array
    return safetensors.numpy.save(arrays)


def _decode(data: bytes) -> Item:
    item = safetensors.numpy.load(data)
    for name in [name.removesuffix(_SIZES) for name in item if name.endswith(_SIZES)]:
        blobs = np.split(item[name], np.cumsum(item.pop(name + _SIZES)))[:-1]
        item[name] = np.array([blob.tobytes() for blob in blobs], object)
    return item
