"""Gathers videos' rows, and swaps them into the tables one file at a time."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, product
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from adpipe.errors import LostObject
from adpipe.inputs.entries import Catalog, Entry
from adpipe.inputs.file_names import is_caption
from adpipe.settings import Settings
from adpipe.stages.correct import Corrections, Subject
from adpipe.stages.records import Outcome
from adpipe.stages.video_row import tasks_in, unasked_tasks, video_row, without_tasks
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.location import Listed, Location
from adpipe.store.overlap import overlapped, together
from adpipe.store.publishing import Staging
from adpipe.store.tables import COMPRESSION, SHARDS, Columns, Part, Row, Tables, shard_of
from adpipe.tasks import get_task

_INTERVAL_S = 600.0
_HELD_BYTES = 256 << 20  # each publishing writes the tables again, so there must be few
_LOOSE_ROWS = 50_000  # Python rows are packed into Arrow this often


def predicted_rows(
    store: FeatureStore, task: str, videos: Mapping[str, Row], video_id: str
) -> dict[str, Columns] | None:
    """The stored prediction that a video's row names, by table. None if it is lost."""
    prediction = _prediction(store, task, videos[video_id])
    return prediction["tables"] if prediction else None


def _prediction(store: FeatureStore, task: str, row: Row) -> Mapping[str, Any] | None:
    with suppress(LostObject):
        ref = FeatureRef(row["content_hash"], task, row[f"{task}_key"])
        return store.read_all([ref])[ref].notes
    return None


class Publisher:
    """Whatever rows it is given, it publishes with the video's correction in them.

    `guard` is called before every write, and raises if the run has lost its claim.
    """

    def __init__(
        self, tables: Tables, guard: Callable[[], None], settings: Settings | None = None
    ) -> None:
        self._tables, self._guard = tables, guard
        self._schemas, self._task_tables = tables.schemas, tables.task_tables
        self._reset()
        self._has_published = False
        found = tables.inspect()
        self.videos = {row["video_id"]: row for part in found.videos for row in part.to_pylist()}
        self.faults, self._unreadable = found.faults, set(found.faults)
        self._rewritten = found.outdated | found.faults.keys()
        self.corrections = Corrections(tables, settings or Settings(), self.videos, found.faults)

    @property
    def lost_shards(self) -> set[int]:
        return {shard for table, shard in self.faults if table == "videos"}

    @property
    def due(self) -> bool:
        return self._held_bytes > _HELD_BYTES or time.monotonic() - self._since > _INTERVAL_S

    def restore(self, store: FeatureStore) -> None:
        """Takes the rows of damaged and missing files from the store.

        What it lacks, or what no row of `videos` accounts for, goes, and is planned again.
        """
        for shard, table in product(self.lost_shards, self._schemas):
            self._unreadable.add((table, shard))
            self._rewritten.add((table, shard))
        lost = [
            (task, video_id)
            for video_id, row in (self.videos.items() if self.faults else ())
            for task in tasks_in(row)
            if any((table, shard_of(video_id)) in self.faults for table in self._task_tables[task])
        ]
        for task, video_id in self._take_from(store, lost):
            self._drop_tasks(video_id, [task])

    def correct(self, store: FeatureStore) -> None:
        """Applies the corrections that are new, and undoes those that have been withdrawn."""
        self._take_from(store, self.corrections.outdated())

    def add(self, outcome: Outcome) -> None:
        video_id = outcome.entry.video_id
        old = self.videos.get(video_id)
        row, stale_tasks = video_row(outcome, old, datetime.now(UTC))
        if row is not None and row != old:
            self.videos[video_id] = row
            self._replace(video_id, stale_tasks)
            for task in outcome.results.keys() & stale_tasks:
                self._add_rows(video_id, task, outcome.results[task].tables)

    def replace_rows(self, video_id: str, task: str, tables: dict[str, Columns]) -> None:
        if video_id in self._replaced[task]:  # its earlier new rows are still held
            self.publish()
        self._replace(video_id, [task])
        self._add_rows(video_id, task, tables)

    def prune(self, entries: Sequence[Entry], spared: Catalog | None) -> int:
        """Returns how many videos go. Without `spared`, only captions whose media has arrived."""
        gone = _superseded(entries, self.videos)
        if spared:
            absent = self.videos.keys() - {entry.video_id for entry in spared.entries}
            gone |= {name for name in absent if not spared.may_hide(self.videos[name]["uri"])}
            for entry in spared.entries:
                if row := self.videos.get(entry.video_id):
                    self._drop_tasks(entry.video_id, unasked_tasks(row, entry))
        self.remove(gone)
        return len(gone)

    def remove(self, video_ids: Iterable[str]) -> None:
        for video_id in video_ids:
            del self.videos[video_id]
            self._replace(video_id, self._task_tables)

    def publish(self) -> bool:
        """Returns whether any table changed."""
        self._pack()
        self.corrections.save(self._guard)
        files = self._new_files() if self._rewritten or not self._has_published else ()
        is_changed = Staging(self._tables, self._guard).replace(files)
        self._has_published = True
        self._reset()
        return is_changed

    def finish(self) -> None:
        self.publish()
        self._guard()
        now = datetime.now(UTC).isoformat().encode()
        together(self._tables.note_checked, lambda: self._tables.completion_marker.write(now))

    def _take_from(self, store: FeatureStore, wanted: Sequence[Subject]) -> list[Subject]:
        """Replaces rows by the stored predictions. Returns those that the store has lost."""
        lost = []
        found = overlapped(lambda one: _prediction(store, one[0], self.videos[one[1]]), wanted)
        for (task, video_id), prediction in zip(wanted, found, strict=True):
            if prediction is None:
                lost.append((task, video_id))
                continue
            statuses = {name: prediction.get(name) for name in get_task(task).statuses}
            self.videos[video_id] = {**self.videos[video_id], **statuses}
            self.replace_rows(video_id, task, prediction["tables"])
        return lost

    def _drop_tasks(self, video_id: str, tasks: Collection[str]) -> None:
        if tasks:
            self.videos[video_id] = without_tasks(self.videos[video_id], tasks)
            self._replace(video_id, tasks)

    def _reset(self) -> None:
        self._rewritten = set()
        self._unreadable = set()  # their old rows are not kept
        self._replaced: dict[str, set[str]] = defaultdict(set)
        self._packed: dict[Part, list[pa.Table]] = defaultdict(list)
        self._loose: dict[Part, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        self._loose_rows = self._held_bytes = 0
        self._since = time.monotonic()

    def _replace(self, video_id: str, tasks: Iterable[str]) -> None:
        self._rewritten.add(("videos", shard_of(video_id)))
        for task in tasks:
            self._replaced[task].add(video_id)

    def _add_rows(self, video_id: str, task: str, tables: dict[str, Columns]) -> None:
        row, tables = self.corrections.apply(task, self.videos[video_id], tables)
        self.videos[video_id] = row
        # An older release's rows may lack a column. The first had no `reviewed`, so theirs is null.
        fillers = {"video_id": video_id, "reviewed": False if row["adpipe_version"] else None}
        for table, columns in tables.items():
            if columns:
                count = len(next(iter(columns.values())))
                loose = self._loose[table, shard_of(video_id)]
                for name in self._schemas[table].names:
                    values = columns.get(name) or [None] * count
                    if name in fillers:
                        values = [fillers[name] if value is None else value for value in values]
                    loose[name] += values
                self._loose_rows += count
        if self._loose_rows > _LOOSE_ROWS:
            self._pack()

    def _pack(self) -> None:
        for (table, shard), columns in self._loose.items():
            self._packed[table, shard].append(pa.table(dict(columns), self._schemas[table]))
            self._held_bytes += self._packed[table, shard][-1].nbytes
        self._loose.clear()
        self._loose_rows = 0

    def _new_files(self) -> Iterator[tuple[str, int, pa.Table]]:
        listed = self._tables.listing()
        existing, written = listed.keys(), set()
        for table, shard, rows in chain(self._task_files(listed), self._videos_files(listed)):
            written.add(self._tables.file(table, shard))
            yield table, shard, rows
        # A table without rows still needs a file, to have columns.
        folders = {file.parent.name for file in existing | written if file.url.endswith(".parquet")}
        for table in self._schemas.keys() - folders:
            yield table, 0, self._schemas[table].empty_table()

    def _task_files(self, listed: Mapping[Location, Listed]) -> Iterator[tuple[str, int, pa.Table]]:
        def old_file(part: Part) -> Listed | None:
            return None if part in self._unreadable else listed.get(self._tables.file(*part))

        def old_rows(part: Part) -> pa.Table | None:
            return self._tables.read_shard(*part) if old_file(part) else None

        def size(part: Part) -> int:
            return COMPRESSION * file.size if (file := old_file(part)) else 0

        for task, names in self._task_tables.items():
            ids = self._replaced[task]
            replaced, shards = pa.array(list(ids), pa.string()), set(map(shard_of, ids))
            parts = [
                p for p in product(names, range(SHARDS)) if p[1] in shards or p in self._rewritten
            ]
            for part, old in zip(parts, overlapped(old_rows, parts, size), strict=True):
                kept = self._schemas[part[0]].empty_table() if old is None else old
                kept, added = (
                    kept.filter(pc.invert(pc.is_in(kept["video_id"], replaced))),
                    self._packed[part],
                )
                if old is None or added or len(kept) < len(old) or part in self._rewritten:
                    yield *part, pa.concat_tables([kept, *added])

    def _videos_files(
        self, listed: Mapping[Location, Listed]
    ) -> Iterator[tuple[str, int, pa.Table]]:
        if not self._rewritten:
            return
        by_shard = defaultdict(list)
        for video_id, row in self.videos.items():
            by_shard[shard_of(video_id)].append(row)
        extra = set().union(*self.videos.values()) - set(self._schemas["videos"].names)
        schema = pa.schema(
            [*self._schemas["videos"], *((name, pa.string()) for name in sorted(extra))]
        )

        def is_outdated(shard: int) -> bool:
            """A table's files have the same columns, so a manifest's new one rewrites them all."""
            return ("videos", shard) in self._rewritten or (
                self._tables.file("videos", shard) in listed
                and self._tables.read_shard("videos", shard).schema != schema
            )

        for shard, is_due in enumerate(overlapped(is_outdated, range(SHARDS))):
            if is_due:
                yield "videos", shard, pa.Table.from_pylist(by_shard[shard], schema)


def _superseded(entries: Sequence[Entry], videos: Mapping[str, Row]) -> set[str]:
    """The ids of lone caption files whose media has arrived."""
    pairs = [
        (entry.video_id, entry.captions) for entry in entries if entry.media and entry.captions
    ]
    stems = {video_id.rpartition(".")[0] for video_id, _ in pairs}
    paired = {str(captions.location) for _, captions in pairs}
    return {
        video_id
        for video_id in videos.keys() - {entry.video_id for entry in entries}
        if is_caption(uri := videos[video_id]["uri"]) and (video_id in stems or uri in paired)
    }
