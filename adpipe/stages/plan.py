"""Decides what each video needs, from the listing, the index and the `videos` table alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil

from adpipe.catalog import Entry
from adpipe.catalog.caption_names import is_caption
from adpipe.encoders import get_feature, with_upstreams
from adpipe.releases import FIRST
from adpipe.stages.records import Failure, Job, Outcome
from adpipe.stages.video_row import Row, describes, is_older, tasks_in
from adpipe.stages.work import Older, Sources, Work, missing
from adpipe.store.formats import digest
from adpipe.store.index import CatalogIndex, key_of
from adpipe.store.tables import shard_of

Published = Mapping[str, Row]  # video id -> its row in `videos`

_MOST_THREADS = 4
_USUAL_BYTES_A_SECOND = {"media": 100_000, "captions": 150}


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    up_to_date: int = 0
    failed_before: int = 0

    @property
    def reasons(self) -> dict[str, int]:
        return dict(Counter(job.reason for job in self.jobs).most_common())


def make_plan(
    entries: Iterable[Entry],
    index: CatalogIndex,
    work: Work,
    published: Published | None = None,
    retry_failed: bool = False,
    redo: bool = False,
    lost_shards: Collection[int] = (),
) -> Plan:
    """`published` is None for a run that writes no tables. It lacks the rows of `lost_shards`."""
    plan, doubts = Plan(), work.store.doubts()
    for entry in entries:
        known = work.known(entry, index)
        row = None if published is None else published.get(entry.video_id)
        older = None
        if not redo and (published is None or shard_of(entry.video_id) in lost_shards):
            older = Older()
        elif not redo and row and is_older(row):
            older = Older(row["content_hash"], {t: row[f"{t}_key"] for t in tasks_in(row)})
        job = Job(entry, known, "", older, any(f and f.content_hash in doubts for f in known))
        failure = _known_failure(entry, known)
        if failure and failure.kind == "lasting" and retry_failed:
            plan.jobs.append(replace(job, known=Sources(), reason="failed before"))
        elif failure:
            recorded = row and describes(row, entry, failure)
            if recorded or (published is None and failure.kind == "lasting"):
                plan.failed_before += 1
            else:
                outcome = Outcome(entry, known, failure)
                plan.jobs.append(replace(job, reason="cannot be read", outcome=outcome))
        elif reason := _reason(job, index, work, published):
            plan.jobs.append(replace(job, reason=reason))
        elif row and not describes(row, entry, None):
            outcome = Outcome(entry, known, is_older=is_older(row))
            plan.jobs.append(replace(job, reason="new address or columns", outcome=outcome))
        else:
            plan.up_to_date += 1
    return plan


def _known_failure(entry: Entry, known: Sources) -> Failure | None:
    if entry.problem:
        return Failure(entry.problem, "passing")
    primary = known.primary(entry)
    return Failure(primary.error, "lasting") if primary and primary.error else None


def _reason(job: Job, index: CatalogIndex, work: Work, published: Published | None) -> str | None:
    """Why the video needs a worker, if it does."""
    entry, known = job.entry, job.known
    if not known.primary(entry):
        file = entry.media or entry.captions
        if file and not file.version:
            return "its server gives no version"
        return "changed" if file and key_of(file) in index.files else "new"
    if entry.captions and not known.captions:
        return "new or changed captions"
    if job.doubted:
        return "lost features"
    row = (published or {}).get(entry.video_id)
    is_current = row and not row["error"] and row["content_hash"] == known.content_hash
    is_redone = row and is_older(row) and not job.older
    if row and is_current and is_redone and set(tasks_in(row)) <= set(work.tasks_of(entry)):
        return f"labelled by {row['adpipe_version'] or FIRST}"
    assignment = work.assign(entry, known, job.older)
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


def superseded(entries: Sequence[Entry], published: Published) -> set[str]:
    """The ids of lone caption files whose media has arrived."""
    with_media = [entry for entry in entries if entry.media and entry.captions]
    stems = {entry.video_id.rpartition(".")[0] for entry in with_media}
    paired = {str(entry.captions.location) for entry in with_media if entry.captions}
    return {
        video_id
        for video_id in published.keys() - {entry.video_id for entry in entries}
        if is_caption(uri := published[video_id]["uri"]) and (video_id in stems or uri in paired)
    }


def sample(jobs: list[Job], count: int) -> list[Job]:
    """The same few each time, from all over the catalog."""
    return sorted(jobs, key=lambda job: digest(job.entry.video_id))[:count]


def rounds(jobs: list[Job]) -> list[list[Job]]:
    """Largest first, so that no long video is left for the end.

    A new file that may be a copy of another waits for a second round, and finds its features there.
    """
    first: list[Job] = []
    second: list[Job] = []
    seen = set()
    for job in sorted(jobs, key=lambda job: -job.size):
        file = job.entry.media
        likeness = job.known.content_hash or job.size
        (second if file and likeness in seen else first).append(job)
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


def lacking_features(job: Job, work: Work) -> Collection[str]:
    """As far as the index tells."""
    entry, known = job.entry, job.known
    if not known.primary(entry):
        names = work.feature_names(work.tasks_of(entry))
        return [feature.name for feature in with_upstreams(names, work.settings)]
    return missing(work.assign(entry, known, job.older).features, known)


def estimate(jobs: Iterable[Job], work: Work) -> tuple[float, float]:
    """Rough core-seconds and stored bytes. Lengths are guessed from the files' sizes."""
    core_s = stored_bytes = 0.0
    for job in jobs:
        length_s = job.size / _USUAL_BYTES_A_SECOND["media" if job.entry.media else "captions"]
        for feature in (get_feature(name, work.settings) for name in lacking_features(job, work)):
            from_captions = "transcript" in (feature.name, feature.upstream) and job.entry.captions
            if job.entry.media or from_captions:
                recognised = not (from_captions and feature.name == "transcript")
                core_s += length_s * feature.cpu_s * recognised
                stored_bytes += length_s * feature.stored_bytes
    return core_s, stored_bytes
