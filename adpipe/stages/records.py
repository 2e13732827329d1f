"""What passes from stage to stage, Job -> Parcel -> Encoded -> Outcome, and a video's failure."""

from __future__ import annotations

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from adpipe.errors import AdpipeError, BadFile, LostObject
from adpipe.inputs.entries import Entry
from adpipe.media.chunks import Chunk
from adpipe.privacy import without_secrets
from adpipe.stages.keys import Older, Sources
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef, Part, Unwritten
from adpipe.store.tables import Columns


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
    `lost`: the store is at fault, and can be mended. `archived`: until it is restored."""

    cause: str
    kind: str
    traceback: str = ""  # of an error that nobody expected


@dataclass(frozen=True, slots=True)
class Job:
    """A video with work to do. `known` holds its files that have not changed since last time."""

    entry: Entry
    known: Sources = field(default_factory=Sources)
    reason: str = "new"
    older: Older | None = None
    doubted: bool = False  # the store may have lost some of its objects
    is_first: bool = False  # the store is known to hold nothing of its files
    threads: int = 1  # for decoding
    outcome: Outcome | None = None  # where planning knows it, so that no worker is needed

    @property
    def size(self) -> int:
        return self.entry.file.size if self.entry.file else 0


@dataclass(frozen=True)
class Parcel:
    """A bounded piece of one video on its way to an encoder. Most videos are one parcel."""

    job: Job
    sources: Sources
    wanted: dict[str, FeatureRef] = field(default_factory=dict)  # to be made from the chunks
    chunks: list[Chunk] = field(default_factory=list)
    failure: Failure | None = None
    stored_parts: frozenset[Part] = frozenset()  # by a run that was stopped
    seconds: Stopwatch = field(default_factory=Stopwatch)


@dataclass(frozen=True)
class Encoded:
    """A video whose every feature is made, or that has failed."""

    job: Job
    sources: Sources
    failure: Failure | None = None
    decoded: bool = False


@dataclass(frozen=True)
class EncodedBatch:
    videos: list[Encoded]
    in_hand: dict[FeatureRef, FeatureRows]  # those of their features that need not be read
    unwritten: Unwritten
    seconds: Stopwatch


@dataclass(frozen=True)
class TaskResult:
    key: str
    tables: dict[str, Columns]
    columns: dict[str, Any] = field(default_factory=dict)  # the task's own, in `videos`
    model: str | None = None
    licence: str | None = None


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
    """What a worker sends back for one batch: the videos that it completed."""

    outcomes: list[Outcome]
    seconds: Stopwatch
    device: str


@dataclass(frozen=True)
class Labelled:
    """A batch whose report must wait until its objects are stored."""

    report: Report
    unwritten: Unwritten


class Unreadable(Exception):
    """A catalog file could not be fetched just now."""


class StillChanging(Exception):
    """A catalog file changed while it was being read."""


class NotRestored(Exception):
    """A catalog file is archived."""


_KINDS = {
    NotRestored: "archived",
    BadFile: "lasting",
    Unreadable: "passing",
    StillChanging: "changing",
    LostObject: "lost",
}


class Attempt:
    failure: Failure | None = None


@contextmanager
def attempt(entry: Entry) -> Iterator[Attempt]:
    """The one place where an error becomes a video's row.

    It catches what one video can cause. Trouble with the store or the weights stops the run.
    """
    result = Attempt()
    try:
        yield result
    except Exception as error:
        kind = next((kind for caught, kind in _KINDS.items() if isinstance(error, caught)), None)
        if kind is None and isinstance(error, AdpipeError):
            raise
        cause = str(error) if kind else f"{type(error).__name__}: {error}"
        is_expected = kind and not hasattr(error, "__notes__")  # a decoder's last words are a note
        trace = "" if is_expected else traceback.format_exc()
        result.failure = Failure(_safe(cause, entry), kind or "passing", _safe(trace, entry))


def _safe(text: str, entry: Entry) -> str:
    addresses = [file.location.url for file in entry.files]
    return without_secrets(text, *addresses).encode(errors="backslashreplace").decode()
