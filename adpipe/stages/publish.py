"""Gathers videos' rows, and swaps them into the tables one file at a time."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain, product
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from adpipe.stages.records import Outcome
from adpipe.stages.video_row import video_row
from adpipe.store.location import Location
from adpipe.store.schemas import SCHEMAS, TASK_TABLES
from adpipe.store.staging import Staging
from adpipe.store.tables import SHARDS, Tables, shard_of

_INTERVAL_S = 600.0
_HELD_BYTES = 128 << 20
_LOOSE_ROWS = 50_000  # Python rows are packed into Arrow this often


def read_published(tables: Tables) -> dict[str, dict[str, Any]]:
    """Each video's row. A task whose file has been deleted counts as not done."""
    existing, rows = tables.files(), {}
    for shard in range(SHARDS):
        lost = [
            f"{task}_key"
            for task, names in TASK_TABLES.items()
            if not existing >= {tables.file(name, shard) for name in names}
        ]
        if tables.file("videos", shard) in existing:
            for row in tables.read_shard("videos", shard).to_pylist():
                rows[row["video_id"]] = row | dict.fromkeys(lost)
    return rows


class Publisher:
    """`guard` is called before every write, and raises if the run has lost its claim."""

    def __init__(
        self, tables: Tables, published: dict[str, dict[str, Any]], guard: Callable[[], None]
    ) -> None:
        self._tables, self._videos, self._guard = tables, published, guard
        self._reset()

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
        self._pack()
        Staging(self._tables, self._guard).replace(self._new_files())
        self._reset()

    def finish(self) -> None:
        self.publish()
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

    def _new_files(self) -> Iterator[tuple[str, int, pa.Table]]:
        existing = self._tables.files()
        written = set()
        for table, shard, rows in chain(self._task_files(existing), self._videos_files(existing)):
            written.add(self._tables.file(table, shard))
            yield table, shard, rows
        # A table without rows still needs a file, to have columns.
        folders = {file.parent.name for file in existing | written if file.url.endswith(".parquet")}
        for table in SCHEMAS.keys() - folders:
            yield table, 0, SCHEMAS[table].empty_table()

    def _task_files(self, existing: set[Location]) -> Iterator[tuple[str, int, pa.Table]]:
        for task, ids in self._replaced.items():
            replaced = pa.array(list(ids), pa.string())
            for shard, table in product(sorted(set(map(shard_of, ids))), TASK_TABLES[task]):
                is_new = self._tables.file(table, shard) not in existing
                old = (
                    SCHEMAS[table].empty_table()
                    if is_new
                    else self._tables.read_shard(table, shard)
                )
                kept = old.filter(pc.invert(pc.is_in(old["video_id"], replaced)))
                added = self._packed[table, shard]
                if is_new or added or len(kept) < len(old):
                    yield table, shard, pa.concat_tables([kept, *added])

    def _videos_files(self, existing: set[Location]) -> Iterator[tuple[str, int, pa.Table]]:
        if not self._shards:
            return
        by_shard = defaultdict(list)
        for video_id, row in self._videos.items():
            by_shard[shard_of(video_id)].append(row)
        extra = set().union(*self._videos.values()) - set(SCHEMAS["videos"].names)
        schema = pa.schema([*SCHEMAS["videos"], *((name, pa.string()) for name in sorted(extra))])
        # Every file of a table has the same columns, so a manifest's new column rewrites them all.
        for shard in range(SHARDS):
            if shard in self._shards or (
                self._tables.file("videos", shard) in existing
                and self._tables.read_shard("videos", shard).schema != schema
            ):
                yield "videos", shard, pa.Table.from_pylist(by_shard[shard], schema)
