"""The records that pass from stage to stage: Job -> Parcel -> Outcome."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from adpipe.catalog import Entry
from adpipe.media.records import Chunk
from adpipe.stages.work import Older, Sources
from adpipe.store.features import FeatureRef, Part

Columns = dict[str, list[Any]]


class Stopwatch(dict[str, float]):
    """Seconds by stage."""

    @contextmanager
    def time(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.add({stage: time.perf_counter() - start})

    def add(self, seconds: dict[str, float]) -> None:
        for stage, spent in seconds.items():
            self[stage] = self.get(stage, 0.0) + spent


@dataclass(frozen=True)
class Failure:
    """`lasting`: the file is at fault. `passing`: worth another try. `changing`: it waits.
    `lost`: the store is at fault, and can be mended."""

    cause: str
    kind: str
    traceback: str = ""  # of an error that nobody expected


@dataclass(frozen=True, slots=True)
class Job:
    """A video with work to do. `known` holds its files that have not changed since last time."""

    entry: Entry
    known: Sources
    reason: str = "new"
    older: Older | None = None
    doubted: bool = False  # the store may have lost some of its objects
    threads: int = 1  # for decoding
    outcome: Outcome | None = None  # where planning knows it, so that no worker is needed

    @property
    def size(self) -> int:
        file = self.entry.media or self.entry.captions
        return file.size if file else 0


@dataclass(frozen=True)
class Parcel:
    """A bounded piece of one video on its way to an encoder. Most videos are one parcel."""

    entry: Entry
    sources: Sources
    wanted: dict[str, FeatureRef] = field(default_factory=dict)  # to be made from the chunks
    chunks: list[Chunk] = field(default_factory=list)
    failure: Failure | None = None
    older: Older | None = None
    stored_parts: frozenset[Part] = frozenset()  # by a run that was stopped
    seconds: Stopwatch = field(default_factory=Stopwatch)


@dataclass(frozen=True)
class TaskResult:
    key: str
    model: str
    tables: dict[str, Columns]
    sponsor_status: str | None = None
    shots_key: str | None = None
    licence: str = ""


@dataclass(frozen=True)
class Outcome:
    entry: Entry
    sources: Sources
    failure: Failure | None = None
    facts: dict[str, Any] = field(default_factory=dict)  # columns of `videos`
    results: dict[str, TaskResult] = field(default_factory=dict)
    decoded: bool = False
    is_older: bool = False


@dataclass(frozen=True)
class Report:
    """What an encoder sends back for one batch: the videos that it completed."""

    outcomes: list[Outcome]
    seconds: Stopwatch
    device: str
