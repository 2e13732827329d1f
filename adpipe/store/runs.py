"""The JSON record that each run leaves in its tables or store."""

import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from adpipe.errors import Damaged
from adpipe.store.formats import read_document, write_document
from adpipe.store.location import Location

MOST_NAMED = 100


@dataclass
class RunRecord:
    """Counts are of videos. `stage_seconds` sums over workers, so it can pass `seconds`."""

    command: str
    catalog: str
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    result: str = "finished"  # or why it stopped
    seconds: float = 0.0
    videos: int = 0
    done: int = 0
    skipped: int = 0  # up to date
    failed: int = 0  # in this run
    failed_before: int = 0  # and unchanged since, so not tried again
    left: int = 0  # for the next run
    pruned: int = 0
    older: int = 0  # labelled by an older release, and left so: `--redo` does them again
    reviewed: int = 0  # whose rows hold a correction
    unapplied: int = 0  # corrections that have lapsed, or were given and cannot be applied
    ignored_files: int = 0
    decoded: int = 0
    media_seconds: float = 0.0  # in the videos that were done
    runner: str | None = None  # None when there was nothing to run
    devices: list[str] = field(default_factory=list)  # that the encoders really used
    stage_seconds: dict[str, float] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    licences: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # the first of them: id -> cause
    newer_starters: list[str] = field(default_factory=list)  # tasks, for `--model starter`
    unlisted: dict[str, str] = field(default_factory=dict)  # the first of them: path -> cause
    repaired: list[str] = field(default_factory=list)  # the first files that were made again
    corrections: list[str] = field(default_factory=list)  # the first unapplied, each with why
    log: str | None = None  # the file with the tracebacks of unexpected errors

    def add_seconds(self, seconds: dict[str, float]) -> None:
        for stage, spent in seconds.items():
            self.stage_seconds[stage] = round(self.stage_seconds.get(stage, 0.0) + spent, 4)

    def add_failure(self, video_id: str, cause: str) -> None:
        self.failed += 1
        if len(self.failures) < MOST_NAMED:
            self.failures[video_id] = cause

    def add_repair(self, fault: str) -> None:
        if len(self.repaired) < MOST_NAMED:
            self.repaired.append(fault)

    def too_many_failed(self, limit: int | None) -> bool:
        failed = self.failed
        if limit is not None:
            return failed > limit
        none_good = failed + self.failed_before > 0 and self.done + self.skipped == 0
        return none_good or failed > 500 or (failed >= 5 and failed > (failed + self.done) / 10)

    def save(self, root: Location) -> None:
        write_document(run_file(root, "json"), asdict(self))


def run_file(root: Location, extension: str) -> Location:
    return root / f"_runs/{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{secrets.token_hex(2)}.{extension}"


def recent_runs(root: Location, count: int) -> list[dict[str, Any]]:
    """Newest first."""
    urls = [file.location.url for file in (root / "_runs").files()]
    newest = sorted((url for url in urls if url.endswith(".json")), reverse=True)[:count]
    runs = []
    for url in newest:
        with suppress(Damaged):
            runs.append(read_document(Location(url)))
    return list(filter(None, runs))
