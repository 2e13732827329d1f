"""`adpipe label`: from a catalog to its tables, doing only what is missing."""

import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from functools import cache

from adpipe.catalog import Catalog, list_catalog
from adpipe.errors import AdpipeError, InputError
from adpipe.pipelines.execute import Execution, new_record, recorded
from adpipe.pipelines.options import Observer, RunOptions, Scope
from adpipe.pipelines.scope import Forecast, forecast, still_listed, tidy_index
from adpipe.pipelines.setup import LabelChoices, settle, with_stored_models
from adpipe.releases import EARLIER_STARTERS
from adpipe.stages.plan import make_plan, superseded
from adpipe.stages.publish import Publisher
from adpipe.stages.records import Outcome, Stopwatch
from adpipe.stages.video_row import is_older, unasked_tasks
from adpipe.stages.work import Work
from adpipe.store.claim import Claim
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.store.models import ModelFolder
from adpipe.store.runs import RunRecord
from adpipe.store.schemas import SCHEMAS
from adpipe.store.staging import Staging
from adpipe.store.tables import Remembered, Tables


def label(
    tables: Tables,
    choices: LabelChoices,
    options: RunOptions,
    scope: Scope,
    observer: Observer | None = None,
) -> RunRecord | Forecast:
    started, last = time.monotonic(), _last_run(tables)
    work, remembered = settle(tables, last, choices, options)
    catalog, skip = (
        Location.of(choices.catalog or remembered.catalog),
        [tables.root, work.store.root],
    )
    listed = list_catalog(catalog, scope.include, scope.exclude, skip)
    with ExitStack() as stack:
        claim = Claim(tables.root)
        if not scope.dry_run:
            stack.enter_context(claim)
            Staging(tables, claim.check).finish()
            if tables.remembered() != last:  # another run ended while this one was listing
                work, remembered = settle(tables, tables.remembered(), choices, options)
        work.store.exists()  # refuses another format
        index, publisher = CatalogIndex.of(work.store, catalog), Publisher(tables, claim.check)
        publisher.restore(work.store)
        if publisher.faults and not scope.dry_run:
            publisher.publish()
        spared = still_listed(catalog, listed, scope, skip) if scope.prune else None
        pruned = _prune(publisher, listed, spared)
        plan = make_plan(
            listed.entries, index, work, publisher.videos, options.retry_failed, scope.redo,
            publisher.lost_shards,
        )  # fmt: skip
        if scope.dry_run:
            return forecast(plan, work, scope, pruned)

        record = new_record("label", catalog, listed, started)
        record.pruned = pruned
        _note_models(record, work)
        for part, fault in sorted(publisher.faults.items()):
            record.add_repair(f"{tables.file(*part)}: {fault}")
        if claim.damaged:
            record.add_repair(f"{claim.damaged}: damaged")
        stack.enter_context(recorded(record, tables.root, started))
        work.store.create()
        if not tables.remembered():
            tables.remember(Remembered(remembered.catalog, remembered.store))
        work = with_stored_models(work, record)
        execution = Execution(work, index, record, options, observer, tables.root, claim.check)
        remember = cache(lambda: tables.remember(remembered))
        record.add_seconds(_publish(execution.run(plan, scope), publisher, remember))
        record.older = sum(map(is_older, publisher.videos.values()))
        tidy_index(index, listed, spared, scope, record)
    return record


def _prune(publisher: Publisher, listed: Catalog, spared: Catalog | None) -> int:
    """Returns how many videos go. Without `spared`, only captions whose media has arrived."""
    videos = publisher.videos
    gone = superseded(listed.entries, videos)
    if spared:
        absent = videos.keys() - {entry.video_id for entry in spared.entries}
        gone |= {video_id for video_id in absent if not spared.may_hide(videos[video_id]["uri"])}
        for entry in spared.entries:
            if row := videos.get(entry.video_id):
                publisher.drop_tasks(entry.video_id, unasked_tasks(row, entry))
    publisher.remove(gone)
    return len(gone)


def _note_models(record: RunRecord, work: Work) -> None:
    record.models = {name: task.model.id for name, task in work.tasks.items()}
    record.licences = list(filter(None, (t.model.card.licence for t in work.tasks.values())))
    record.newer_starters = [
        task
        for task, model_id in record.models.items()
        if model_id in EARLIER_STARTERS and model_id != ModelFolder.starter(task).id
    ]


def _publish(
    outcomes: Generator[Outcome, None, None], publisher: Publisher, remember: Callable[[], None]
) -> Stopwatch:
    """Settings are remembered once they have worked, so that a typo does not spoil later nights."""
    seconds = Stopwatch()
    try:
        with closing(outcomes):
            for outcome in outcomes:
                with seconds.time("publish"):
                    remember()
                    publisher.add(outcome)
                    if publisher.due:
                        publisher.publish()
    except AdpipeError:
        with suppress(AdpipeError):  # keep what is done, if the tables can still be written
            publisher.publish()
        raise
    with seconds.time("publish"):
        remember()
        publisher.finish()
    return seconds


def _last_run(tables: Tables) -> Remembered | None:
    if tables.root.stat():
        raise InputError(f"{tables.root}: is a file; --out takes a folder")
    last = tables.remembered()
    for name in () if last else SCHEMAS:
        if (tables.root / name).files():
            raise InputError(
                f"{tables.root / name}: holds files that are not adpipe's tables; "
                "give --out a folder of its own"
            )
    return last
