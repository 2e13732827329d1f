"""Runs a plan's jobs on the runner that suits them, and keeps the index and the record."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace

from adpipe.catalog import Catalog, Entry, list_catalog
from adpipe.encoders import with_upstreams
from adpipe.errors import AdpipeError, BusyError
from adpipe.pipelines.options import Observer, RunOptions, Scope
from adpipe.privacy import redact
from adpipe.runners import local, ray_data
from adpipe.runners.cluster import has_cluster
from adpipe.runners.machine import usable_cores
from adpipe.stages import plan as planning
from adpipe.stages.records import Job, Outcome
from adpipe.stages.work import Work
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.store.runs import RunRecord

HANDFUL = 12  # up to this many videos, a private cluster is not worth its start
_SAVE_INDEX_S = 30.0


@dataclass(frozen=True)
class Forecast:
    """What `--dry-run` says."""

    videos: int
    to_do: int
    reasons: dict[str, int]
    examples: dict[str, list[str]]
    skipped: int
    failed_before: int
    to_prune: int
    estimated_core_seconds: float
    estimated_seconds: float  # on this machine's cores
    estimated_bytes: int


def forecast(plan: planning.Plan, work: Work, scope: Scope, to_prune: int) -> Forecast:
    jobs = _chosen(plan, scope)
    core_s, stored = planning.estimate(jobs, work)
    reasons = planning.Plan(jobs).reasons
    examples = {r: [job.entry.video_id for job in jobs if job.reason == r][:3] for r in reasons}
    videos = len(plan.jobs) + plan.up_to_date + plan.failed_before
    return Forecast(
        *(videos, len(jobs), reasons, examples, plan.up_to_date, plan.failed_before, to_prune),
        *(round(core_s, 1), round(core_s / usable_cores(), 1), round(stored)),
    )


def still_listed(
    catalog: Location, listed: Catalog, scope: Scope, skip: list[Location]
) -> list[Entry]:
    """What `--prune` spares: a video that a filter leaves out has not left the catalog."""
    filtered = scope.include or scope.exclude
    return (list_catalog(catalog, skip=skip) if filtered else listed).entries


def prune_index(index: CatalogIndex, entries: list[Entry]) -> None:
    index.keep_only(file for entry in entries for file in (entry.media, entry.captions) if file)
    index.save()


@contextmanager
def recorded(record: RunRecord, root: Location, started: float) -> Iterator[None]:
    """Saves the record however the run ends, unless it has lost its right to write."""
    try:
        yield
    except BusyError:
        raise
    except BaseException as error:
        record.result = redact(str(error)) if isinstance(error, Exception) else "interrupted"
        record.seconds = round(time.monotonic() - started, 2)
        with suppress(AdpipeError):
            record.save(root)
        raise
    record.seconds = round(time.monotonic() - started, 2)
    record.save(root)


def execute(
    plan: planning.Plan,
    work: Work,
    index: CatalogIndex,
    record: RunRecord,
    options: RunOptions,
    scope: Scope,
    observer: Observer | None,
    guard: Callable[[], None] = lambda: None,
) -> Generator[Outcome, None, None]:
    """Yields each video's outcome once. Closing the generator stops the workers.

    `guard` raises if the run may no longer write.
    """
    record.skipped, record.failed_before = plan.up_to_date, plan.failed_before
    record.left = len(plan.jobs)
    record.videos = record.skipped + record.failed_before + record.left
    jobs = _chosen(plan, scope)
    if not jobs:
        return
    deadline = time.monotonic() + 3600 * (scope.max_hours or float("inf"))
    on_ray = options.runner == "ray" or (
        options.runner == "auto" and (has_cluster() or len(jobs) > HANDFUL)
    )
    record.runner = "ray" if on_ray else "local"
    if not (on_ray and has_cluster()):
        _prepare_weights(work, jobs, options.device)
    waiting = {job.entry.video_id: job for job in jobs}
    if observer:
        observer.begin(len(jobs), sum(job.size for job in jobs))
    runner = ray_data.run if on_ray else local.run
    saved = time.monotonic()
    try:
        with closing(runner(work, planning.rounds(jobs), options.device)) as reports:
            for report in reports:
                record.add_seconds(report.seconds)
                for outcome in report.outcomes:
                    # Two workers can finish a long video at once, and Ray repeats lost tasks.
                    if job := waiting.pop(outcome.entry.video_id, None):
                        _account(outcome, work, index, record)
                        if observer:
                            observer.advance(job.size, failed=bool(outcome.failure))
                        yield outcome
                if time.monotonic() - saved > _SAVE_INDEX_S:
                    guard()
                    index.save()
                    saved = time.monotonic()
                if time.monotonic() > deadline and report.outcomes:
                    break
    finally:
        guard()
        index.save()


def _chosen(plan: planning.Plan, scope: Scope) -> list[Job]:
    return plan.jobs if scope.sample is None else planning.sample(plan.jobs, scope.sample)


def _prepare_weights(work: Work, jobs: list[Job], device: str) -> None:
    """Ahead of the workers, so that the user sees the downloads and any error at once."""
    to_decode = [job.entry for job in jobs if job.entry.media and not job.known.media]
    names = {name for entry in to_decode for name in work.feature_names(entry)}
    needs_speech = any(not entry.captions for entry in to_decode)
    for feature in with_upstreams(sorted(names), work.settings):
        if feature.name != "transcript" or needs_speech:
            feature.prepare(local.local_device(device))


def _account(outcome: Outcome, work: Work, index: CatalogIndex, record: RunRecord) -> None:
    entry, failure = outcome.entry, outcome.failure
    media, captions = outcome.sources
    if failure and failure.kind == "changing":
        return
    record.left -= 1
    if failure:
        record.add_failure(entry.video_id, failure.cause)
        if failure.kind == "passing":
            return
        media = media and replace(media, error=failure.cause, failed_work=work.failure_key(entry))
    else:
        record.done += 1
        record.decoded += outcome.decoded
        record.media_seconds = round(record.media_seconds + (outcome.facts["duration_s"] or 0), 3)
    for file, known in ((entry.media, media), (entry.captions, captions)):
        if file and known:
            index.record(file, known)
