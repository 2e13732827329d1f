"""Decides what each video needs, from the listing, the index and the `videos` table alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any

from adpipe.catalog import Entry
from adpipe.encoders import with_upstreams
from adpipe.stages.records import Job
from adpipe.stages.work import Sources, Work, missing
from adpipe.store.formats import digest
from adpipe.store.index import CatalogIndex

Published = Mapping[str, Mapping[str, Any]]  # video id -> its row in `videos`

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
) -> Plan:
    """`published` is None for a run that writes no tables."""
    plan = Plan()
    for entry in entries:
        known = Sources(index.lookup(entry.media), index.lookup(entry.captions))
        row = None if published is None else published.get(entry.video_id)
        primary = known.media if entry.media else known.captions
        if primary and primary.error:
            if retry_failed or primary.failed_work not in (None, work.failure_key(entry)):
                plan.jobs.append(Job(entry, Sources(), "failed before"))
            elif published is None or (row and row["error"] and _describes(row, entry, known)):
                plan.failed_before += 1
            else:
                plan.jobs.append(Job(entry, known, "failed before"))
        elif reason := _reason(entry, known, index, work, row, published is not None):
            plan.jobs.append(Job(entry, known, reason))
        else:
            plan.up_to_date += 1
    return plan


def _reason(
    entry: Entry,
    known: Sources,
    index: CatalogIndex,
    work: Work,
    row: Mapping[str, Any] | None,
    publishing: bool,
) -> str | None:
    if entry.problem:
        return "cannot be read"
    if entry.media and not known.media:
        return "changed" if row or entry.uri in index.files else "new"
    if entry.captions and not known.captions:
        return "new or changed captions" if row or entry.media else "new"
    if lacking := missing(work.feature_refs(entry, known), known):
        return f"lacks {', '.join(lacking)}"
    if not publishing:
        return None
    if not row or row["error"] or not _describes(row, entry, known):
        return "not in the tables"
    for task, prediction in work.predictions(entry, known).items():
        if row[f"{task}_key"] != prediction.ref.key:
            return "new model, vocabulary or inputs" if row[f"{task}_key"] else f"lacks {task}"
    return None


def _describes(row: Mapping[str, Any], entry: Entry, known: Sources) -> bool:
    same_columns = all(row.get(name) == value for name, value in entry.columns.items())
    return same_columns and (row["uri"], row["content_hash"]) == (entry.uri, known.content_hash)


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


def estimate(jobs: Iterable[Job], work: Work) -> tuple[float, float]:
    """Rough core-seconds and stored bytes. Lengths are guessed from the files' sizes."""
    core_s = stored_bytes = 0.0
    for job in jobs:
        length_s = job.size / _USUAL_BYTES_A_SECOND["media" if job.entry.media else "captions"]
        refs = work.feature_refs(job.entry, job.known)
        for feature in with_upstreams(work.feature_names(job.entry), work.settings):
            from_captions = "transcript" in (feature.name, feature.upstream) and job.entry.captions
            stored = feature.name in refs and job.known.has(refs[feature.name])
            if not stored and (job.entry.media or from_captions):
                recognised = not (from_captions and feature.name == "transcript")
                core_s += length_s * feature.cpu_s * recognised
                stored_bytes += length_s * feature.stored_bytes
    return core_s, stored_bytes
