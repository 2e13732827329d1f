"""Decides what each video needs, from the listing, the index and the `videos` table alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any

from adpipe.catalog import Entry
from adpipe.catalog.caption_names import is_caption
from adpipe.encoders import with_upstreams
from adpipe.stages.records import Failure, Job, Outcome
from adpipe.stages.work import Sources, Work, missing
from adpipe.store.formats import digest
from adpipe.store.index import CatalogIndex, uri_of
from adpipe.store.schemas import SCHEMAS

Row = Mapping[str, Any]
Published = Mapping[str, Row]  # video id -> its row in `videos`

_OWN_COLUMNS = frozenset(SCHEMAS["videos"].names)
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
        known = work.known(entry, index)
        row = None if published is None else published.get(entry.video_id)
        failure = _known_failure(entry, known)
        if failure and failure.kind == "lasting" and retry_failed:
            plan.jobs.append(Job(entry, Sources(), "failed before"))
        elif failure:
            recorded = row and row["error"] == failure.cause and _describes(row, entry)
            if recorded or (published is None and failure.kind == "lasting"):
                plan.failed_before += 1
            else:
                outcome = Outcome(entry, known, failure)
                plan.jobs.append(Job(entry, known, "cannot be read", outcome=outcome))
        elif reason := _lack_in_store(entry, known, index, work) or (
            published is not None and _lack_in_tables(entry, known, work, row)
        ):
            plan.jobs.append(Job(entry, known, reason))
        elif row and not _describes(row, entry):
            outcome = Outcome(entry, known)
            plan.jobs.append(Job(entry, known, "new address or columns", outcome=outcome))
        else:
            plan.up_to_date += 1
    return plan


def _known_failure(entry: Entry, known: Sources) -> Failure | None:
    if entry.problem:
        return Failure(entry.problem, "passing")
    primary = known.media if entry.media else known.captions
    return Failure(primary.error, "lasting") if primary and primary.error else None


def _lack_in_store(entry: Entry, known: Sources, index: CatalogIndex, work: Work) -> str | None:
    primary = known.media if entry.media else known.captions
    if not primary:
        return "changed" if entry.uri in index.files else "new"
    if entry.captions and not known.captions:
        return "new or changed captions"
    lacking = missing(work.feature_refs(entry, known), known)
    return f"lacks {', '.join(lacking)}" if lacking else None


def _lack_in_tables(entry: Entry, known: Sources, work: Work, row: Row | None) -> str | None:
    if not row or row["error"] or row["content_hash"] != known.content_hash:
        return "not in the tables"
    for task, prediction in work.predictions(entry, known).items():
        if row[f"{task}_key"] != prediction.ref.key:
            return "new model, vocabulary or inputs" if row[f"{task}_key"] else f"lacks {task}"
    return None


def _describes(row: Row, entry: Entry) -> bool:
    names = (row.keys() - _OWN_COLUMNS) | entry.columns.keys()
    return row["uri"] == entry.uri and all(row.get(n) == entry.columns.get(n) for n in names)


def superseded(entries: Sequence[Entry], published: Published) -> set[str]:
    """The ids of lone caption files whose media has arrived."""
    with_media = [entry for entry in entries if entry.media and entry.captions]
    stems = {entry.video_id.rpartition(".")[0] for entry in with_media}
    paired = {uri_of(entry.captions) for entry in with_media if entry.captions}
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
