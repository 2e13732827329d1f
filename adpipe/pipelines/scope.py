"""What `--sample`, `--dry-run` and `--prune` make of a plan."""

from dataclasses import dataclass

from adpipe.catalog import Catalog, list_catalog
from adpipe.pipelines.options import Scope
from adpipe.runners.machine import usable_cores
from adpipe.stages import plan as planning
from adpipe.stages.records import Job
from adpipe.stages.work import Work
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Listed, Location
from adpipe.store.runs import RunRecord


def chosen(plan: planning.Plan, scope: Scope) -> list[Job]:
    return plan.jobs if scope.sample is None else planning.sample(plan.jobs, scope.sample)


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
    jobs = chosen(plan, scope)
    core_s, stored = planning.estimate(jobs, work)
    reasons = planning.Plan(jobs).reasons
    examples = {r: [job.entry.video_id for job in jobs if job.reason == r][:3] for r in reasons}
    videos = len(plan.jobs) + plan.up_to_date + plan.failed_before
    return Forecast(
        *(videos, len(jobs), reasons, examples, plan.up_to_date, plan.failed_before, to_prune),
        *(round(core_s, 1), round(core_s / usable_cores(), 1), round(stored)),
    )


def still_listed(catalog: Location, listed: Catalog, scope: Scope, skip: list[Location]) -> Catalog:
    """What `--prune` spares: a video that a filter leaves out has not left the catalog."""
    return list_catalog(catalog, skip=skip) if scope.include or scope.exclude else listed


def tidy_index(
    index: CatalogIndex, listed: Catalog, spared: Catalog | None, scope: Scope, record: RunRecord
) -> None:
    """When a run has ended. `spared` is the whole catalog, if it is to be pruned."""
    is_filtered = scope.include or scope.exclude
    if spared:
        unseen = {entry.uri for entry in spared.entries if entry.problem}
        index.keep_only(_files(spared), lambda uri: uri in unseen or spared.may_hide(uri))
    elif not is_filtered:
        index.drop_old_signatures(_files(listed))
    index.save(partial=index.is_partial and bool(is_filtered or record.left))


def _files(catalog: Catalog) -> list[Listed]:
    return [file for entry in catalog.entries for file in (entry.media, entry.captions) if file]
