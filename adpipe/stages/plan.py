"""Decides what each video needs, from the listing, the index and the `videos` table alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil

from adpipe.encoders import get_feature
from adpipe.inputs.catalogs import list_catalog
from adpipe.inputs.entries import Entry
from adpipe.releases import FIRST
from adpipe.settings import Settings
from adpipe.stages.keys import Keys, Older, Sources, keys_of, missing
from adpipe.stages.records import Failure, Job, Outcome
from adpipe.stages.video_row import describes, is_older, tasks_in
from adpipe.store.formats import digest
from adpipe.store.index import CatalogIndex, key_of
from adpipe.store.listings import ARCHIVED
from adpipe.store.tables import Row, shard_of
from adpipe.tasks import TASKS
from adpipe.tasks.tables import videos_schema

Published = Mapping[str, Row]  # video id -> its row in `videos`

_MOST_THREADS = 4
_USUAL_BYTES_A_SECOND = {"media": 100_000, "captions": 150}


class Listing:
    """The catalog as this run sees it. `spared` is all of it, and None unless the run prunes."""

    def __init__(self, settings: Settings) -> None:
        self._is_filtered = settings.is_filtered
        skip = list(filter(None, [settings.tables, settings.store.root]))
        listed = partial(
            list_catalog, settings.catalog, skip=skip, tasks=TASKS, taken=videos_schema().names
        )
        self.catalog = listed(settings.include, settings.exclude)
        self.entries, self.spared = self.catalog.entries, None
        if settings.prune:  # a video that a filter leaves out has not left the catalog
            self.spared = listed() if settings.is_filtered else self.catalog

    def tidy(self, index: CatalogIndex, is_done: bool) -> None:
        """When the run has ended. `is_done` if it left no video for the next."""
        if spared := self.spared:
            unseen = {entry.uri for entry in spared.entries if entry.problem}
            files = (file for entry in spared.entries for file in entry.files)
            index.keep_only(files, lambda uri: uri in unseen or spared.may_hide(uri))
        elif not self._is_filtered:
            index.drop_old_signatures(file for entry in self.entries for file in entry.files)
        index.save(partial=index.is_partial and (self._is_filtered or not is_done))


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    up_to_date: int = 0
    failed_before: int = 0

    @property
    def videos(self) -> int:
        return len(self.jobs) + self.up_to_date + self.failed_before

    def sample(self, count: int | None) -> list[Job]:
        """The same few each time, from all over the catalog. With no count, all."""
        if count is None:
            return self.jobs
        return sorted(self.jobs, key=lambda job: digest(job.entry.video_id))[:count]


def make_plan(
    entries: Iterable[Entry],
    index: CatalogIndex,
    settings: Settings,
    published: Published | None = None,
    lost_shards: Collection[int] = (),
) -> Plan:
    """`published` is None for a run that writes no tables. It lacks the rows of `lost_shards`."""
    plan, keys, doubts = Plan(), keys_of(settings), settings.store.doubts()
    for entry in entries:
        known = keys.known(entry, index)
        row = None if published is None else published.get(entry.video_id)
        is_unrecorded = published is None or shard_of(entry.video_id) in lost_shards
        older = None if settings.redo else Older() if is_unrecorded else _older(row)
        doubted = settings.doubt_store or any(f and f.content_hash in doubts for f in known)
        job, failure = Job(entry, known, "", older, doubted), _known_failure(entry, known)
        reason = None if failure else _reason(job, index, keys, published)
        failure = _archived(job, settings) if reason else failure
        if failure and failure.kind == "lasting" and settings.retry_failed:
            plan.jobs.append(replace(job, known=Sources(), reason="failed before"))
        elif failure:
            recorded = row and describes(row, entry, failure)
            if published is None:
                was_archived = failure.kind == "archived" and index.was_archived(entry.file)
                recorded = was_archived or failure.kind == "lasting"
            if recorded:
                plan.failed_before += 1
            else:
                outcome = Outcome(entry, known, failure)
                plan.jobs.append(replace(job, reason="cannot be read", outcome=outcome))
        elif reason:
            plan.jobs.append(replace(job, reason=reason))
        elif row and not describes(row, entry, None):
            outcome = Outcome(entry, known, is_older=is_older(row))
            plan.jobs.append(replace(job, reason="new address or columns", outcome=outcome))
        else:
            plan.up_to_date += 1
    return plan


def _older(row: Row | None) -> Older | None:
    if row and is_older(row):
        return Older(row["content_hash"], {task: row[f"{task}_key"] for task in tasks_in(row)})
    return None


def _known_failure(entry: Entry, known: Sources) -> Failure | None:
    if entry.problem:
        return Failure(entry.problem, "passing")
    primary = known.primary(entry)
    return Failure(primary.error, "lasting") if primary and primary.error else None


def _archived(job: Job, settings: Settings) -> Failure | None:
    """Stored features still serve a video whose media has since been archived."""
    media, captions = job.entry.media, job.entry.captions
    cold = captions if captions and captions.archived else None
    if media and media.archived:
        lacking = set(lacking_features(job, settings)) - ({"transcript"} if captions else set())
        cold = media if any(get_feature(name, settings).reads for name in lacking) else cold
    return Failure(f"{cold.location}: {ARCHIVED}", "archived") if cold else None


def _reason(job: Job, index: CatalogIndex, keys: Keys, published: Published | None) -> str | None:
    """Why the video needs a worker, if it does."""
    entry, known = job.entry, job.known
    if entry.file and not known.primary(entry):
        if not entry.file.version:
            return "its server gives no version"
        return "changed" if key_of(entry.file) in index.files else "new"
    if entry.captions and not known.captions:
        return "new or changed captions"
    if job.doubted:
        return "lost features"
    row = (published or {}).get(entry.video_id)
    is_current = row and not row["error"] and row["content_hash"] == known.content_hash
    is_redone = row and is_older(row) and not job.older
    if row and is_current and is_redone and set(tasks_in(row)) <= set(keys.tasks_of(entry)):
        return f"labelled by {row['adpipe_version'] or FIRST}"
    assignment = keys.assign(entry, known, job.older)
    if lacking := missing(assignment.features, known):
        return f"lacks {', '.join(lacking)}"
    if published is None:
        return None
    if not row or not is_current:
        return "not in the tables"
    for task, prediction in assignment.predictions.items():
        if row[f"{task}_key"] != prediction.ref.key:
            return "new model, vocabulary or inputs" if row[f"{task}_key"] else f"lacks {task}"
    return None


def rounds(jobs: list[Job]) -> list[list[Job]]:
    """Largest first, so that no long video is left for the end.

    A new file that may be a copy of another waits for a second round, and finds its features there.
    """
    first: list[Job] = []
    second: list[Job] = []
    seen = set()
    for job in sorted(jobs, key=lambda job: -job.size):
        likeness = job.known.content_hash or job.size
        (second if job.entry.media and likeness in seen else first).append(job)
        seen.add(likeness)
    return [jobs for jobs in (first, second) if jobs]


def with_threads(jobs: list[Job], cores: int) -> list[Job]:
    """A video that is more than one core's share of the work decodes on several."""
    share = max(1, sum(job.size for job in jobs)) / cores
    return [
        replace(job, threads=min(_MOST_THREADS, ceil(job.size / share)))
        if job.size > share
        else job
        for job in jobs
    ]


def lacking_features(job: Job, settings: Settings) -> Collection[str]:
    """As far as the index tells."""
    entry, known, keys = job.entry, job.known, keys_of(settings)
    if not known.primary(entry):
        return keys.feature_names(keys.tasks_of(entry), bool(entry.captions))
    return missing(keys.assign(entry, known, job.older).features, known)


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
    to_correct: int = 0  # videos in the tables whose correction is new, or withdrawn


def forecast(plan: Plan, settings: Settings, cores: int, to_prune: int = 0) -> Forecast:
    """Its estimates are rough: lengths are guessed from the files' sizes."""
    jobs = plan.sample(settings.sample)
    core_s = stored_bytes = 0.0
    for job in jobs:
        length_s = job.size / _USUAL_BYTES_A_SECOND["media" if job.entry.media else "captions"]
        for feature in (get_feature(name, settings) for name in lacking_features(job, settings)):
            from_captions = "transcript" in (feature.name, feature.upstream) and job.entry.captions
            if job.entry.media or from_captions:
                recognised = not (from_captions and feature.name == "transcript")
                core_s += length_s * feature.cpu_s * recognised
                stored_bytes += length_s * feature.stored_bytes
    reasons = dict(Counter(job.reason for job in jobs).most_common())
    examples = {r: [job.entry.video_id for job in jobs if job.reason == r][:3] for r in reasons}
    return Forecast(
        *(plan.videos, len(jobs), reasons, examples, plan.up_to_date, plan.failed_before, to_prune),
        *(round(core_s, 1), round(core_s / cores, 1), round(stored_bytes)),
    )
