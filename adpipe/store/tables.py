"""A folder of tables, as its readers see it.

A video's rows are in the file with the same number in every table, so a reader or a writer can
take one sixteenth of a catalog at a time.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import Any, TypedDict, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from adpipe.errors import Damaged, InputError
from adpipe.releases import LATER_TABLES, __version__
from adpipe.store.features import FeatureStore
from adpipe.store.formats import document_in, read_document, write_document
from adpipe.store.location import Listed, Location
from adpipe.store.models import ModelFolder
from adpipe.store.overlap import overlapped, together

SHARDS = 16
COMPRESSION = 10  # roughly, of rows in memory to their file
LOWEST_SCORE = 0.01  # candidates under this are left out of every table
_REMEDY = "; `adpipe label` publishes it again from the store"

Part = tuple[str, int]  # a table and a shard
Row = Mapping[str, Any]
Columns = dict[str, list[Any]]


def shard_of(video_id: str) -> int:
    return zlib.crc32(video_id.encode()) % SHARDS


class Marker(TypedDict):
    """The tables' own JSON file: what their last run was given, for flags that are left out."""

    catalog: str
    store: str | None  # None for TABLES/_store, so that the folder can be moved
    tasks: list[str]
    models: dict[str, str]  # task -> id of a model in the store
    previous_models: dict[str, str]  # for `--model previous`
    tags: list[str] | None
    brands: dict[str, list[str]] | None
    features: list[str]
    feature_settings: dict[str, str]


def new_marker(catalog: str, store: str | None = None) -> Marker:
    return Marker(
        catalog=catalog, store=store, tasks=[], models={}, previous_models={}, tags=None,
        brands=None, features=[], feature_settings={},
    )  # fmt: skip


@dataclass
class Inspection:
    videos: list[pa.Table] = field(default_factory=list)  # the parts that can be read
    faults: dict[Part, str] = field(default_factory=dict)  # "damaged" or "missing"
    outdated: set[Part] = field(default_factory=set)  # they lack a column, or are yet to be written


@dataclass(frozen=True)
class Tables:
    """`tasks.tables.open_tables` makes one."""

    root: Location
    schemas: Mapping[str, pa.Schema]  # by table; `videos` is one
    task_tables: Mapping[str, Sequence[str]]  # the others, by the task that writes them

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

    @property
    def index_folder(self) -> Location:
        """Derived from the store, for search and for `link`."""
        return self.root / "_index"

    @property
    def corrections_file(self) -> Location:
        return self.root / "_corrections.parquet"

    def remembered(self) -> Marker | None:
        """None for what is not a folder of tables."""
        return cast(Marker | None, document_in(self.root, self.marker.name))

    def remember(self, marker: Marker) -> None:
        write_document(self.marker, dict(marker))

    def require(self) -> Marker:
        remembered = self.remembered()
        if remembered is None:
            raise InputError(f"{self.root}: not a folder of tables; `adpipe label` writes one")
        return remembered

    def store(self, remembered: Marker) -> FeatureStore:
        return FeatureStore(Location(remembered["store"] or (self.root / "_store").url))

    def model(self, task: str) -> ModelFolder | None:
        """The model that last labelled the task, if its copy in the store can still be found."""
        remembered = self.require()
        if task not in remembered["models"]:
            return None
        try:
            return ModelFolder.open(self.store(remembered).model_folder(remembered["models"][task]))
        except InputError:
            return None

    def file(self, name: str, shard: int) -> Location:
        return self.root / f"{name}/part-{shard:02}.parquet"

    def listing(self) -> dict[Location, Listed]:
        found = overlapped(Location.files, (self.root / name for name in self.schemas))
        return {file.location: file for files in found for file in files}

    def files(self) -> dict[Location, str]:
        """Each with its stamp."""
        return {location: file.stamp for location, file in self.listing().items()}

    def read_shard(self, name: str, shard: int, columns: Sequence[str] | None = None) -> pa.Table:
        """Rows are ordered by video, then by time. A column that the file lacks is null."""
        try:
            return _conformed(self.schemas[name], self._read_part(name, shard, columns), columns)
        except FileNotFoundError:
            return self.schemas[name].empty_table().select(columns or self.schemas[name].names)

    def read(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        shards = overlapped(lambda shard: self.read_shard(name, shard, columns), range(SHARDS))
        return pa.concat_tables(shards, promote_options="default")

    def inspect(self) -> Inspection:
        """Reads `videos`, and any other file that is not as the last run left it."""
        (files, checked), found = together(self.listing, self._checked), Inspection()

        def look(part: Part) -> tuple[Part, pa.Table | None]:
            """Of any but `videos`, only whether it has rows, and its columns, are wanted."""
            with suppress(Damaged, FileNotFoundError):
                rows = self._read_part(*part)
                return part, rows if part[0] == "videos" else rows.take(np.arange(len(rows[:1])))
            return part, None

        doubted = [
            (name, shard)
            for name, shard in product(self.schemas, range(SHARDS))
            if (file := files.get(self.file(name, shard)))
            and (name == "videos" or file.stamp != checked.get(f"{name}/{shard}"))
        ]
        looked = dict(overlapped(look, doubted, lambda p: COMPRESSION * files[self.file(*p)].size))
        found.faults = {part: "damaged" for part, rows in looked.items() if rows is None}
        for shard in range(SHARDS):
            read = {n: t for (n, s), t in looked.items() if s == shard and t is not None}
            expected = {name for name in self.schemas if checked.get(f"{name}/{shard}")}
            for name, rows in read.items():
                if not set(rows.column_names) >= set(self.schemas[name].names):
                    found.outdated.add((name, shard))
                if len(rows):
                    expected.add("videos")
            if "videos" in read:
                found.videos.append(videos := _conformed(self.schemas["videos"], read["videos"]))
                for task, names in self.task_tables.items():
                    expected.update(names if len(videos[f"{task}_key"].drop_null()) else ())
            for name in (name for name in expected if self.file(name, shard) not in files):
                if name in LATER_TABLES and not any(n.startswith(f"{name}/") for n in checked):
                    found.outdated.add((name, shard))
                else:
                    found.faults[name, shard] = "missing"
        return found

    def named(self, faults: Mapping[Part, str]) -> list[str]:
        return [f"{self.file(*part)}: {fault}" for part, fault in sorted(faults.items())]

    def require_whole(self) -> Marker:
        """For readers, who would otherwise take a missing file for one with no rows."""
        remembered = self.require()
        self._found_whole()
        return remembered

    def whole_videos(self, columns: Sequence[str]) -> pa.Table:
        """Checks as `require_whole` does, which reads `videos` anyway."""
        parts = [part.select(columns) for part in self._found_whole()]
        return pa.concat_tables(parts) if parts else self.read("videos", columns)

    def _found_whole(self) -> list[pa.Table]:
        """The parts of `videos`; none while a run is publishing."""
        found = Inspection() if self.publishing_marker.stat() else self.inspect()
        if found.faults and not self.publishing_marker.stat():
            raise Damaged(self.named(found.faults)[0] + _REMEDY)
        return [] if found.faults else found.videos

    def note_checked(self) -> None:
        """Call when every file is known to be whole, and to have every column."""
        files, parts = self.files(), product(self.schemas, range(SHARDS))
        stamps = {f"{n}/{s}": files[self.file(n, s)] for n, s in parts if self.file(n, s) in files}
        write_document(self.root / "_checked.json", {__version__: stamps})

    def _checked(self) -> dict[str, str]:
        with suppress(Damaged):
            return (read_document(self.root / "_checked.json") or {}).get(__version__, {})
        return {}

    def _read_part(self, name: str, shard: int, columns: Sequence[str] | None = None) -> pa.Table:
        data = self.file(name, shard).read()
        with suppress(pa.ArrowException, OSError):
            # Shards are read side by side; and an Arrow thread that holds `data` at exit aborts.
            file = pq.ParquetFile(pa.BufferReader(data), pre_buffer=False)
            if "video_id" in file.schema_arrow.names:
                wanted = columns and list(dict.fromkeys(["video_id", *columns]))
                return file.read(wanted, use_threads=False)
        raise Damaged(f"{self.file(name, shard)}: damaged{_REMEDY}")


def _conformed(schema: pa.Schema, rows: pa.Table, columns: Sequence[str] | None = None) -> pa.Table:
    """The table's own columns come first, and then any of a manifest."""
    columns = columns or list(dict.fromkeys([*schema.names, *rows.column_names]))
    for column in columns:
        if column not in rows.column_names:
            rows = rows.append_column(column, pa.nulls(len(rows), schema.field(column).type))
    return rows.select(columns)
