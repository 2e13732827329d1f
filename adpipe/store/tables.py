"""A folder of tables, as its readers see it.

A video's rows are in the file with the same number in every table, so a reader or a writer can
take one sixteenth of a catalog at a time.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import product

import pyarrow as pa
import pyarrow.parquet as pq

from adpipe import __version__
from adpipe.errors import Damaged, InputError, LostObject
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.formats import read_document, write_document
from adpipe.store.location import Location
from adpipe.store.models import ModelFolder
from adpipe.store.schemas import SCHEMAS, TASK_TABLES

SHARDS = 16

Part = tuple[str, int]  # a table and a shard


def shard_of(video_id: str) -> int:
    return zlib.crc32(video_id.encode()) % SHARDS


@dataclass(frozen=True)
class Remembered:
    """What the last run was given. A flag that is left out takes its value from here."""

    catalog: str
    store: str | None = None  # None for TABLES/_store, so that the folder can be moved
    tasks: list[str] = field(default_factory=list)
    models: dict[str, str] = field(default_factory=dict)  # task -> id of a model in the store
    previous_models: dict[str, str] = field(default_factory=dict)  # for `--model previous`
    tags: list[str] | None = None  # the user's vocabulary; None for the model's own
    brands: dict[str, list[str]] | None = None  # name -> aliases
    features: list[str] = field(default_factory=list)  # beyond those that the models need
    feature_settings: dict[str, str] = field(default_factory=dict)


@dataclass
class Inspection:
    videos: list[pa.Table] = field(default_factory=list)  # the parts that can be read
    faults: dict[Part, str] = field(default_factory=dict)  # "damaged" or "missing"
    outdated: set[Part] = field(default_factory=set)  # they lack a column


@dataclass(frozen=True)
class Tables:
    root: Location

    @property
    def marker(self) -> Location:
        return self.root / "_adpipe_tables.json"

    @property
    def completion_marker(self) -> Location:
        """Absent while a run is publishing; rewritten when one ends."""
        return self.root / "_SUCCESS"

    @property
    def publishing_marker(self) -> Location:
        """Lists the files that a run is putting in place."""
        return self.root / "_publishing.json"

    def remembered(self) -> Remembered | None:
        document = read_document(self.marker)
        return None if document is None else Remembered(**document)

    def remember(self, remembered: Remembered) -> None:
        write_document(self.marker, asdict(remembered))

    def require(self) -> Remembered:
        remembered = None if self.root.stat() else self.remembered()
        if remembered is None:
            raise InputError(f"{self.root}: not a folder of tables; `adpipe label` writes one")
        return remembered

    def store(self, remembered: Remembered) -> FeatureStore:
        return FeatureStore(Location(remembered.store or (self.root / "_store").url))

    def model(self, task: str) -> ModelFolder | None:
        """The model that last labelled the task, if its copy in the store can still be found."""
        remembered = self.require()
        if task not in remembered.models:
            return None
        try:
            return ModelFolder.open(self.store(remembered).model_folder(remembered.models[task]))
        except InputError:
            return None

    def file(self, name: str, shard: int) -> Location:
        return self.root / f"{name}/part-{shard:02}.parquet"

    def files(self) -> dict[Location, str]:
        """Each with its stamp."""
        return {f.location: f.stamp for name in SCHEMAS for f in (self.root / name).files()}

    def read_shard(self, name: str, shard: int, columns: Sequence[str] | None = None) -> pa.Table:
        """Rows are ordered by video, then by time. A column that the file lacks is null."""
        try:
            return _conformed(name, self._read_part(name, shard, columns), columns)
        except FileNotFoundError:
            return SCHEMAS[name].empty_table().select(columns or SCHEMAS[name].names)

    def read(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        shards = [self.read_shard(name, shard, columns) for shard in range(SHARDS)]
        return pa.concat_tables(shards, promote_options="default")

    def inspect(self) -> Inspection:
        """Reads `videos`, and any other file that is not as the last run left it."""
        files, checked, found = self.files(), self._checked(), Inspection()
        for shard in range(SHARDS):
            read, expected = {}, set()
            for name in SCHEMAS:
                stamp, before = files.get(self.file(name, shard)), checked.get(f"{name}/{shard}")
                if before:
                    expected.add(name)
                if stamp and (name == "videos" or stamp != before):
                    try:
                        read[name] = self._read_part(name, shard)
                    except (Damaged, FileNotFoundError):
                        found.faults[name, shard] = "damaged"
            for name, rows in read.items():
                if not set(rows.column_names) >= set(SCHEMAS[name].names):
                    found.outdated.add((name, shard))
                if len(rows):
                    expected.add("videos")
            if "videos" in read:
                found.videos.append(videos := _conformed("videos", read["videos"]))
                for task, names in TASK_TABLES.items():
                    expected.update(names if len(videos[f"{task}_key"].drop_null()) else ())
            absent = (name for name in expected if self.file(name, shard) not in files)
            found.faults |= {(name, shard): "missing" for name in absent}
        return found

    def require_whole(self) -> Remembered:
        """For readers, who would otherwise take a missing file for one with no rows."""
        remembered, publishing = self.require(), self.publishing_marker.stat()
        faults = {} if publishing else self.inspect().faults
        if faults and not self.publishing_marker.stat():
            raise _fault(self.file(*min(faults)), faults[min(faults)])
        return remembered

    def note_checked(self) -> None:
        """Call when every file is known to be whole, and to have every column."""
        files, parts = self.files(), product(SCHEMAS, range(SHARDS))
        stamps = {f"{n}/{s}": files[self.file(n, s)] for n, s in parts if self.file(n, s) in files}
        write_document(self.root / "_checked.json", {__version__: stamps})

    def _checked(self) -> dict[str, str]:
        with suppress(Damaged):
            return (read_document(self.root / "_checked.json") or {}).get(__version__, {})
        return {}

    def _read_part(self, name: str, shard: int, columns: Sequence[str] | None = None) -> pa.Table:
        data = self.file(name, shard).read()
        with suppress(pa.ArrowException, OSError):
            file = pq.ParquetFile(pa.BufferReader(data))
            if "video_id" in file.schema_arrow.names:
                return file.read(columns and list(dict.fromkeys(["video_id", *columns])))
        raise _fault(self.file(name, shard), "damaged")


def _conformed(name: str, rows: pa.Table, columns: Sequence[str] | None = None) -> pa.Table:
    """The table's own columns come first, and then any of a manifest."""
    schema = SCHEMAS[name]
    columns = columns or list(dict.fromkeys([*schema.names, *rows.column_names]))
    for column in columns:
        if column not in rows.column_names:
            rows = rows.append_column(column, pa.nulls(len(rows), schema.field(column).type))
    return rows.select(columns)


def _fault(file: Location, fault: str) -> Damaged:
    return Damaged(f"{file}: {fault}; `adpipe label` publishes it again from the store")


def read_thumbnails(store: FeatureStore, content_hash: str, shots_key: str) -> list[bytes]:
    """One JPEG for each row of a video in `shots`; none if the store has lost them."""
    try:
        return store.read(FeatureRef(content_hash, "shots", shots_key)).values.tolist()
    except LostObject:
        return []
