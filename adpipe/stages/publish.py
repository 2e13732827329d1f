"""Gathers videos' rows, and swaps them into the tables one file at a time."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adpipe.stages.records import Outcome
from adpipe.stages.video_row import video_row
from adpipe.store.formats import read_document, write_document
from adpipe.store.location import TEMPORARY_SUFFIX, Location
from adpipe.store.schemas import SCHEMAS, TASK_TABLES
from adpipe.store.tables import SHARDS, Tables, shard_of

_INTERVAL_S = 600.0
_HELD_BYTES = 128 << 20
_LOOSE_ROWS = 50_000  # Python rows are packed into Arrow this often


def read_published(tables: Tables) -> dict[str, dict[str, Any]]:
    """Each video's row, less the keys of whatever a killed run was replacing."""
    rows = {
        row["video_id"]: row
        for shard in range(SHARDS)
        for row in tables.read_shard("videos", shard).to_pylist()
    }
    for task, ids in _read_mark(tables).items():
        for video_id in rows.keys() & ids:
            rows[video_id] |= dict.fromkeys(f"{task}_{c}" for c in ("key", "model", "labelled_at"))
    return rows


class Publisher:
    """`guard` is called before every write, and raises if the run has lost its claim."""

    def __init__(
        self, tables: Tables, published: dict[str, dict[str, Any]], guard: Callable[[], None]
    ) -> None:
        self._tables, self._videos, self._guard = tables, published, guard
        self._reset()
        # A killed run left these half replaced. They go, and planning has listed them again.
        for task, ids in _read_mark(tables).items():
            for video_id in ids:
                self._replace(video_id, [task])

    @property
    def due(self) -> bool:
        return self._held_bytes > _HELD_BYTES or time.monotonic() - self._since > _INTERVAL_S

    def add(self, outcome: Outcome) -> None:
        video_id = outcome.entry.video_id
        update = video_row(outcome, self._videos.get(video_id), datetime.now(UTC))
        if update is None:
            return
        self._videos[video_id], stale_tasks = update
        self._replace(video_id, stale_tasks)
        for task in outcome.results.keys() & stale_tasks:
            for table, columns in outcome.results[task].tables.items():
                if columns:
                    count = len(columns["start_s"])
                    loose = self._loose[table, shard_of(video_id)]
                    for name, values in {"video_id": [video_id] * count, **columns}.items():
                        loose[name] += values
                    self._loose_rows += count
        if self._loose_rows > _LOOSE_ROWS:
            self._pack()

    def remove(self, video_ids: Iterable[str]) -> None:
        for video_id in video_ids:
            del self._videos[video_id]
            self._replace(video_id, TASK_TABLES)

    def publish(self) -> None:
        """`videos` goes last: until it is written, the next run does these videos again."""
        if self._shards:
            self._pack()
            self._guard()
            self._tables.completion_marker.remove()
            marked = {task: sorted(ids) for task, ids in self._replaced.items()}
            write_document(_mark(self._tables), marked)
            for task, ids in self._replaced.items():
                self._replace_rows(task, ids)
            self._write_videos()
            self._guard()
            _mark(self._tables).remove()
        self._reset()

    def finish(self) -> None:
        self.publish()
        for name, schema in SCHEMAS.items():
            files = [file.location for file in (self._tables.root / name).files()]
            for file in files:
                if file.name.endswith(TEMPORARY_SUFFIX):  # of a killed run
                    file.remove()
            if not any(file.name.endswith(".parquet") for file in files):
                self._write(name, 0, schema.empty_table())
        self._guard()
        self._tables.completion_marker.write(datetime.now(UTC).isoformat().encode())

    def _reset(self) -> None:
        self._shards: set[int] = set()
        self._replaced: dict[str, set[str]] = defaultdict(set)
        self._packed: dict[tuple[str, int], list[pa.Table]] = defaultdict(list)
        self._loose: dict[tuple[str, int], dict[str, list[Any]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self._loose_rows = self._held_bytes = 0
        self._since = time.monotonic()

    def _replace(self, video_id: str, tasks: Iterable[str]) -> None:
        self._shards.add(shard_of(video_id))
        for task in tasks:
            self._replaced[task].add(video_id)

    def _pack(self) -> None:
        for (table, shard), columns in self._loose.items():
            self._packed[table, shard].append(pa.table(dict(columns), SCHEMAS[table]))
            self._held_bytes += self._packed[table, shard][-1].nbytes
        self._loose.clear()
        self._loose_rows = 0

    def _replace_rows(self, task: str, ids: Collection[str]) -> None:
        replaced = pa.array(list(ids), pa.string())
        for shard in sorted(set(map(shard_of, ids))):
            for table in TASK_TABLES[task]:
                old = self._tables.read_shard(table, shard)
                kept = old.filter(pc.invert(pc.is_in(old["video_id"], replaced)))
                new = self._packed[table, shard]
                if new or len(kept) < len(old):
                    self._write(table, shard, pa.concat_tables([kept, *new]))

    def _write_videos(self) -> None:
        by_shard = defaultdict(list)
        for video_id, row in self._videos.items():
            by_shard[shard_of(video_id)].append(row)
        extra = set().union(*self._videos.values()) - set(SCHEMAS["videos"].names)
        schema = pa.schema([*SCHEMAS["videos"], *((name, pa.string()) for name in sorted(extra))])
        # Every file of a table has the same columns, so a manifest's new column rewrites them all.
        existing = {file.location for file in (self._tables.root / "videos").files()}
        for shard in range(SHARDS):
            if shard in self._shards or (
                self._tables.file("videos", shard) in existing
                and self._tables.read_shard("videos", shard).schema != schema
            ):
                self._write("videos", shard, pa.Table.from_pylist(by_shard[shard], schema))

    def _write(self, table: str, shard: int, rows: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        pq.write_table(rows.sort_by("video_id"), sink, compression="zstd")
        self._guard()
        self._tables.file(table, shard).write(sink.getvalue().to_pybytes())


def _mark(tables: Tables) -> Location:
    return tables.root / "_publishing.json"


def _read_mark(tables: Tables) -> dict[str, list[str]]:
    """Task -> the videos whose rows are being replaced."""
    return read_document(_mark(tables)) or {}
