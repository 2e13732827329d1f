"""What the store knows of one catalog's files, so that planning need not open them.

STORE/index/<catalog>.parquet
STORE/users/<tables or catalog>.json      who relies on which index, for `clean`
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, lru_cache

import pyarrow as pa
import pyarrow.parquet as pq

from adpipe.errors import Damaged
from adpipe.privacy import redact
from adpipe.store.features import FeatureStore
from adpipe.store.formats import digest, read_document, write_document
from adpipe.store.location import Listed, Location

_COLUMNS = ("uri", "stamp", "content_hash", "finished", "error", "failed_work")
WAS_ARCHIVED = "archived"  # among a file's `failed_work`


@dataclass(frozen=True, slots=True)
class KnownFile:
    """A media or caption file, as it was when it had this size and etag or modification time."""

    stamp: str
    content_hash: str
    finished: frozenset[str] = frozenset()  # labels of its stored features and predictions
    error: str | None = None  # a fault of the file itself
    failed_work: str = ""  # hashes of what was asked of it when it failed


@dataclass(frozen=True)
class StoreUser:
    """A folder of tables, or else a catalog that features were extracted for."""

    catalog: str
    tables: str | None = None  # empty for those that hold the store, which may be moved
    former_catalogs: list[str] = field(default_factory=list)


class CatalogIndex:
    """`is_partial` from when it is lost until a run has seen the whole catalog again."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self.is_damaged = self.is_partial = False
        self.exists = True
        self.files = self._read()
        self._changes: dict[str, KnownFile | None] = {}
        self._seen: set[str] = set()

    @staticmethod
    def of(store: FeatureStore, catalog: Location | str) -> CatalogIndex:
        return CatalogIndex(index_file(store, catalog))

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
        """None for a file that is new, has changed, or has no version that would show a change."""
        if file is None or not (known := self.files.get(key := key_of(file))):
            return None
        return known if known.stamp == file.stamp and (file.version or key in self._seen) else None

    def record(self, file: Listed, known: KnownFile) -> None:
        key = key_of(file)
        self.files[key] = self._changes[key] = replace(known, finished=_shared(known.finished))
        self._seen.add(key)

    def note_archived(self, file: Listed) -> None:
        """Until it is next read. What is known of the file stays."""
        known = self.files.get(key_of(file), KnownFile("", ""))
        work = " ".join(sorted({*known.failed_work.split(), WAS_ARCHIVED}))
        self.record(file, replace(known, failed_work=work))

    def was_archived(self, file: Listed | None) -> bool:
        known = self.files.get(key_of(file)) if file else None
        return known is not None and WAS_ARCHIVED in known.failed_work.split()

    def keep_only(self, files: Iterable[Listed], is_spared: Callable[[str], bool]) -> None:
        """`is_spared` is asked about the other files' addresses."""
        others = self.files.keys() - set(map(key_of, files))
        self._drop(key for key in others if not is_spared(redact(key)))

    def drop_old_signatures(self, files: Iterable[Listed]) -> None:
        """An address that changes every night would otherwise leave an entry for each."""
        listed = self.files.keys() & {key_of(file) for file in files if file.location.is_web}
        if listed:
            alike = {key: (redact(key), file.content_hash) for key, file in self.files.items()}
            current = {alike[key] for key in listed}
            self._drop(key for key in alike.keys() - listed if alike[key] in current)

    def enrol(self, store: FeatureStore, catalog: Location, tables: Location | None) -> None:
        """Tells the store who relies on this index, so that `clean` knows when it is lost."""
        holder = None if tables is None else "" if store.root == tables / "_store" else str(tables)
        file = store.root / f"users/{digest(holder, None if tables else str(catalog))}.json"
        if self.exists:
            before = _read_user(file)
        else:
            users = store_users(store)
            before, was_used = users.get(file), str(catalog) in (u.catalog for u in users.values())
            self.save(partial=self.is_damaged or was_used)
        catalogs = [*before.former_catalogs, before.catalog] if before else []
        user = StoreUser(str(catalog), holder, sorted(set(catalogs) - {str(catalog)}))
        if user != before:
            write_document(file, asdict(user))

    def save(self, partial: bool | None = None) -> None:
        """Merges with the stored index, which a run into other tables may have added to."""
        partial = self.is_partial if partial is None else partial
        if self.exists and not self._changes and partial == self.is_partial:
            return
        merged = {uri: f for uri, f in (self._read() | self._changes).items() if f}
        joined = cache(lambda labels: " ".join(sorted(labels)))
        rows = (
            (uri, f.stamp, f.content_hash, joined(f.finished), f.error, f.failed_work)
            for uri, f in merged.items()
        )
        columns = [pa.array(c, pa.string()) for c in list(zip(*rows, strict=True)) or [()] * 6]
        table = pa.table(columns, names=_COLUMNS, metadata={"partial": ""} if partial else None)
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd")
        self.location.write(sink.getvalue().to_pybytes())
        self._changes.clear()
        self.exists, self.is_partial = True, partial

    def _drop(self, keys: Iterable[str]) -> None:
        for key in list(keys):
            del self.files[key]
            self._changes[key] = None

    def _read(self) -> dict[str, KnownFile]:
        try:
            table = pq.ParquetFile(pa.BufferReader(self.location.read())).read()
            rows = zip(*(table[name].to_pylist() for name in _COLUMNS), strict=True)
        except (pa.ArrowException, OSError, KeyError) as error:
            self.exists, self.is_damaged = False, not isinstance(error, FileNotFoundError)
            return {}
        self.is_partial = b"partial" in (table.schema.metadata or ())
        parsed = cache(lambda labels: _shared(frozenset(labels.split())))
        return {
            uri: KnownFile(stamp, content_hash, parsed(labels), error, work or "")
            for uri, stamp, content_hash, labels, error, work in rows
        }


def index_file(store: FeatureStore, catalog: Location | str) -> Location:
    return store.root / f"index/{digest(str(catalog))}.parquet"


def store_users(store: FeatureStore) -> dict[Location, StoreUser]:
    """By their files. One that is damaged is written again by its next run."""
    files = (listed.location for listed in (store.root / "users").files())
    return {f: user for f in files if f.name.endswith(".json") and (user := _read_user(f))}


def key_of(file: Listed) -> str:
    return file.location.identity.encode(errors="backslashreplace").decode()


def _read_user(file: Location) -> StoreUser | None:
    with suppress(Damaged):
        return None if (document := read_document(file)) is None else StoreUser(**document)
    return None


@lru_cache(maxsize=256)
def _shared(labels: frozenset[str]) -> frozenset[str]:
    """Most files have the same features: one set for them all keeps the index small."""
    return frozenset(map(sys.intern, labels))


@lru_cache(maxsize=8)
def _snapshot(file: Listed) -> CatalogIndex:
    return CatalogIndex(file.location)
