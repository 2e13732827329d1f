"""What the store knows of one catalog's files, so that planning need not open them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

import pyarrow as pa
import pyarrow.parquet as pq

from adpipe.store.features import FeatureStore
from adpipe.store.formats import digest
from adpipe.store.location import Listed, Location

_COLUMNS = ("uri", "stamp", "content_hash", "finished", "error", "failed_work")


@dataclass(frozen=True, slots=True)
class KnownFile:
    """A media or caption file, as it was when it had this size and etag or modification time."""

    stamp: str
    content_hash: str
    finished: frozenset[str] = frozenset()  # labels of its stored features and predictions
    error: str | None = None  # a fault of the file itself
    failed_work: str = ""  # hashes of what was asked of it when it failed


class CatalogIndex:
    def __init__(self, location: Location) -> None:
        self._location = location
        self.files = _read(location)
        self._changes: dict[str, KnownFile | None] = {}

    @staticmethod
    def of(store: FeatureStore, catalog: Location) -> CatalogIndex:
        return CatalogIndex(store.root / f"index/{digest(str(catalog))}.parquet")

    @staticmethod
    def all_in(store: FeatureStore) -> Iterable[CatalogIndex]:
        """Reading them is the cost, so those that have not changed are read once a process."""
        files = (store.root / "index").files()
        return (_snapshot(file) for file in files if file.location.name.endswith(".parquet"))

    @staticmethod
    def find(store: FeatureStore, file: Listed) -> KnownFile | None:
        return next(
            filter(None, (index.lookup(file) for index in CatalogIndex.all_in(store))), None
        )

    def lookup(self, file: Listed | None) -> KnownFile | None:
        """None for a file that is new or has changed."""
        known = self.files.get(uri_of(file)) if file else None
        return known if known and file and known.stamp == file.stamp else None

    def record(self, file: Listed, known: KnownFile) -> None:
        self.files[uri_of(file)] = self._changes[uri_of(file)] = known

    def keep_only(self, files: Iterable[Listed]) -> None:
        for uri in self.files.keys() - set(map(uri_of, files)):
            del self.files[uri]
            self._changes[uri] = None

    def save(self) -> None:
        """Merges with the stored index, which a run into other tables may have added to."""
        if not self._changes:
            return
        merged = {uri: f for uri, f in (_read(self._location) | self._changes).items() if f}
        rows = (
            (uri, f.stamp, f.content_hash, " ".join(sorted(f.finished)), f.error, f.failed_work)
            for uri, f in merged.items()
        )
        columns = list(zip(*rows, strict=True)) or [()] * len(_COLUMNS)
        table = pa.table([pa.array(column, pa.string()) for column in columns], names=_COLUMNS)
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd")
        self._location.write(sink.getvalue().to_pybytes())
        self._changes.clear()


def uri_of(file: Listed) -> str:
    return str(file.location).encode(errors="backslashreplace").decode()


@lru_cache(maxsize=8)
def _snapshot(file: Listed) -> CatalogIndex:
    return CatalogIndex(file.location)


def _read(location: Location) -> dict[str, KnownFile]:
    try:
        table = pq.ParquetFile(pa.BufferReader(location.read())).read()
    except FileNotFoundError:
        return {}
    # Most files have the same features: one shared string for each label keeps the index small.
    shared = cache(lambda label: label)
    rows = zip(*(table[name].to_pylist() for name in _COLUMNS), strict=True)
    return {
        uri: KnownFile(
            stamp, content_hash, frozenset(map(shared, labels.split())), error, work or ""
        )
        for uri, stamp, content_hash, labels, error, work in rows
    }
