"""Fills a folder that may also hold the user's own files.

A hidden list names the files that adpipe wrote. Only those are ever replaced or removed.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from adpipe.errors import InputError
from adpipe.store.formats import read_document, write_document
from adpipe.store.location import Location

File = tuple[str, bytes]  # a path below the folder, and its content

IO_THREADS = 16
_BATCH_FILES = 4096
_BATCH_BYTES = 32 << 20


def write_folder(root: Location, kind: str, files: Iterable[File]) -> int:
    """Writes the files, removes older ones of this kind, and returns how many it wrote."""
    if root.stat():
        raise InputError(f"{root}: is a file; give --out a folder")
    listing = root / f".adpipe-{kind}"
    owned = _read_listing(listing)
    written: set[str] = set()
    with ThreadPoolExecutor(IO_THREADS) as pool:
        for batch in _batches(files):
            new = [name for name in batch if name not in owned]
            for name, found in zip(new, pool.map(lambda n: (root / n).stat(), new), strict=True):
                if found:
                    raise InputError(
                        f"{root / name}: exists, and adpipe did not write it. "
                        "Move it, or give --out another folder."
                    )
            if new:
                # Listed before they are written, so that a killed run's files are known as ours.
                owned.update(new)
                write_document(listing, {"files": sorted(owned)})
            list(pool.map(lambda file: (root / file[0]).write(file[1]), batch.items()))
            written.update(batch)
        list(pool.map(lambda name: (root / name).remove(), owned - written))
    write_document(listing, {"files": sorted(written)})
    return len(written)


def _read_listing(listing: Location) -> set[str]:
    names = (read_document(listing) or {}).get("files", [])
    return {name for name in names if ".." not in name.split("/")}


def _batches(files: Iterable[File]) -> Iterator[dict[str, bytes]]:
    batch: dict[str, bytes] = {}
    size = 0
    for name, content in files:
        batch[name] = content
        size += len(content)
        if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    yield batch
