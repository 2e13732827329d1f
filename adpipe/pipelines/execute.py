"""Runs a plan's jobs on the runner that suits them, and keeps the index and the record."""

import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Protocol

from adpipe.encoders import get_feature
from adpipe.errors import AdpipeError, BusyError, StorageError
from adpipe.releases import __version__
from adpipe.runners import apart, local, ray_data
from adpipe.runners.cluster import has_cluster
from adpipe.runners.machine import local_device
from adpipe.settings import Settings
from adpipe.stages.keys import Sources, keys_of
from adpipe.stages.plan import Listing, Plan, lacking_features, rounds
from adpipe.stages.records import Failure, Job, Outcome, Report
from adpipe.store.index import WAS_ARCHIVED, CatalogIndex
from adpipe.store.location import Location
from adpipe.store.runs import MOST_NAMED, RunRecord, run_file

HANDFUL = 12  # up to this many videos, a private cluster is not worth its start
_SAVE_INDEX_S, _SAVING_SHARE = 30.0, 0.02  # a large index is saved less often
# So many passing faults in a row are one fault, such as a catalog that has gone out of reach.
_MOST_FAULTS_IN_A_ROW = 50


class Observer(Protocol):
    def begin(self, videos: int, size: int) -> None:
        """`size` is in bytes, which tell the time left better than a count does."""

    def advance(self, size: int, failed: bool) -> None: ...


def new_record(command: str, settings: Settings, listing: Listing, started: float) -> RunRecord:
    listed, catalog = listing.catalog, settings.catalog
    unlisted = dict(islice(listed.unlisted.items(), MOST_NAMED))
    record = RunRecord(command, str(catalog), ignored_files=listed.ignored, unlisted=unlisted)
    record.add_seconds({"plan": time.monotonic() - started})
    return record


@contextmanager
def recorded(record: RunRecord, root: Location, started: float) -> Iterator[None]:
    """Saves the record however the run ends, unless it has lost its right to write."""
    try:
        yield
    except BusyError:
        raise
    except BaseException as error:
        unexpected = type(error).__name__ if isinstance(error, Exception) else "interrupted"
        record.result = str(error) if isinstance(error, AdpipeError) else unexpected
        record.seconds = round(time.monotonic() - started, 2)
        with suppress(AdpipeError):
            record.save(root)
        raise
    record.seconds = round(time.monotonic() - started, 2)
    record.save(root)


@dataclass
class Execution:
    settings: Settings
    index: CatalogIndex
    record: RunRecord
    observer: Observer | None
    guard: Callable[[], None] = lambda: None  # raises if the run may no longer write
    _waiting: dict[str, Job] = field(default_factory=dict)
    _to_mend: dict[str, Job] = field(default_factory=dict)  # in the next round
    _tracebacks: list[str] = field(default_factory=list)
    _log_file: Location | None = None

    def run(self, plan: Plan) -> Generator[Outcome, None, None]:
        """Yields each video's outcome once. Closing the generator stops the workers."""
        record, settings = self.record, self.settings
        if self.index.is_damaged:
            record.add_repair(f"{self.index.location}: damaged")
        self.index.enrol(settings.store, settings.catalog, settings.tables)
        record.skipped, record.failed_before = plan.up_to_date, plan.failed_before
        record.left = len(plan.jobs)
        record.videos = plan.videos
        jobs = plan.sample(settings.sample)
        self._waiting = {job.entry.video_id: job for job in jobs if not job.outcome}
        try:
            if self._waiting:
                yield from self._from_workers(time.monotonic() + 3600 * (settings.max_hours or 1e9))
            yield from (self._account(job.outcome) for job in jobs if job.outcome)
        finally:
            self.guard()
            self.index.save()

    def _from_workers(self, deadline: float) -> Iterator[Outcome]:
        jobs, settings = list(self._waiting.values()), self.settings
        worth_ray = has_cluster() or len(jobs) > HANDFUL or local.died_last_time(settings)
        on_ray = settings.runner == "ray" or (settings.runner == "auto" and worth_ray)
        self.record.runner = "ray" if on_ray else "local"
        if not (on_ray and has_cluster()):
            self._prepare_weights(jobs)
        if self.observer:
            self.observer.begin(len(jobs), sum(job.size for job in jobs))
        save_at, faults = time.monotonic() + _SAVE_INDEX_S, 0
        with closing(self._reports()) as reports:
            for report in reports:
                self.record.add_seconds(report.seconds)
                self.record.devices = sorted({*self.record.devices, report.device})
                for outcome in report.outcomes:
                    # Two workers can finish a long video at once, and Ray repeats lost tasks.
                    if job := self._waiting.pop(outcome.entry.video_id, None):
                        failure = outcome.failure
                        if self._mends(job, outcome):
                            continue
                        if self.observer:
                            self.observer.advance(job.size, failed=bool(failure))
                        yield self._account(outcome)
                        faults = faults + 1 if failure and failure.kind == "passing" else 0
                        if failure and faults == _MOST_FAULTS_IN_A_ROW:
                            raise StorageError(f"{faults} videos in a row failed: {failure.cause}")
                if (began := time.monotonic()) > save_at:
                    self.guard()
                    self.index.save()
                    spent_s = time.monotonic() - began
                    save_at = began + max(_SAVE_INDEX_S, spent_s / _SAVING_SHARE)
                if time.monotonic() > deadline and report.outcomes:
                    return
        if self._waiting:
            raise AdpipeError(f"no worker answered for {len(self._waiting)} videos; run it again")

    def _reports(self) -> Generator[Report, None, None]:
        if self.record.runner == "local":
            try:
                yield from apart.run(self.settings, self._rounds())
            except apart.Crashed as crash:
                print(f"{crash}. Going on with Ray, where a video fails alone.", file=sys.stderr)
                self.record.runner = "ray"
        if self.record.runner == "ray":
            yield from ray_data.run(self.settings, self._rounds())

    def _rounds(self) -> Iterator[list[Job]]:
        is_empty = self.settings.store.is_empty()
        # When Ray repeats a lost task it skips as many results as it had, and they may differ.
        for _ in range(3):
            self._waiting |= self._to_mend
            self._to_mend.clear()
            for jobs in rounds(list(self._waiting.values())):
                # A first round has no copies, so in an empty store no worker need look for any.
                yield (
                    [replace(j, known=Sources(), is_first=True) for j in jobs] if is_empty else jobs
                )
                is_empty = False

    def _mends(self, job: Job, outcome: Outcome) -> bool:
        """True if the video is to be done again, now that the store is known to be at fault."""
        failure, store = outcome.failure, self.settings.store
        if failure and failure.kind == "lost" and not job.doubted:
            self._to_mend[job.entry.video_id] = replace(job, doubted=True)
            return True
        for file in filter(None, outcome.sources if job.doubted and not failure else ()):
            doubt = store.doubts_folder / file.content_hash
            with suppress(FileNotFoundError):
                self.record.add_repair(doubt.read().decode(errors="replace"))
            doubt.remove()
        return False

    def _log(self, video_id: str, failure: Failure) -> None:
        if failure.traceback and len(self._tracebacks) < MOST_NAMED:
            self._tracebacks.append(f"{video_id}\n{failure.traceback}\n")
            self._log_file = self._log_file or run_file(
                self.settings.tables or self.settings.store.root, "log"
            )
            self._log_file.write("".join(self._tracebacks).encode())
            self.record.log = str(self._log_file)

    def _prepare_weights(self, jobs: list[Job]) -> None:
        """Ahead of the workers, so that the user sees the downloads and any error at once."""
        names = {n for job in jobs if job.entry.media for n in lacking_features(job, self.settings)}
        # In this process Whisper can wait for a video with speech, unless its name needs checking.
        with_whisper = self.settings.speech_model != Settings.speech_model or (
            self.record.runner == "ray" and any(not job.entry.captions for job in jobs)
        )
        device = local_device(self.settings.device)
        for name in sorted(names):
            if name != "transcript" or with_whisper:
                get_feature(name, self.settings).prepare(device)

    def _account(self, outcome: Outcome) -> Outcome:
        entry, failure, record = outcome.entry, outcome.failure, self.record
        if failure and failure.kind == "changing":
            return outcome
        record.left -= 1
        if failure:
            record.add_failure(entry.video_id, failure.cause)
            self._log(entry.video_id, failure)
        else:
            record.done += 1
            record.decoded += outcome.decoded
            record.media_seconds += outcome.facts.get("duration_s") or 0
        if not failure or failure.kind == "lasting":
            self._add_to_index(outcome)
        elif failure.kind == "archived" and entry.file:
            self.index.note_archived(entry.file)
        return outcome

    def _add_to_index(self, outcome: Outcome) -> None:
        entry, (media, captions) = outcome.entry, outcome.sources
        if entry.media and media:
            before, key = self.index.lookup(entry.media), keys_of(self.settings).failure_key(entry)
            failed_work = set(before.failed_work.split() if before else ()) - {key, WAS_ARCHIVED}
            error = before.error if before and failed_work else None
            if outcome.failure:
                error, failed_work = outcome.failure.cause, failed_work | {key}
            media = replace(media, error=error, failed_work=" ".join(sorted(failed_work)))
            self.index.record(entry.media, media)
        if entry.captions and captions:
            failed_in = "" if captions.error is None else __version__
            self.index.record(entry.captions, replace(captions, failed_work=failed_in))
