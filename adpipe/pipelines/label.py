"""`adpipe label`: from a catalog to its tables, doing only what is missing."""

import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from functools import cache

from adpipe.catalog import list_catalog
from adpipe.errors import AdpipeError, InputError
from adpipe.pipelines.execute import Execution, recorded
from adpipe.pipelines.options import Observer, RunOptions, Scope
from adpipe.pipelines.scope import Forecast, forecast, prune_index, still_listed
from adpipe.pipelines.setup import LabelChoices, settle, with_stored_models
from adpipe.stages.plan import make_plan, superseded
from adpipe.stages.publish import Publisher, read_published
from adpipe.stages.records import Outcome, Stopwatch
from adpipe.store.claim import Claim
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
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
        index, published = CatalogIndex.of(work.store, catalog), read_published(tables)
        plan = make_plan(listed.entries, index, work, published, options.retry_failed)
        gone = superseded(listed.entries, published)
        if scope.prune:
            spared = still_listed(catalog, listed, scope, skip)
            gone |= published.keys() - {entry.video_id for entry in spared}
        if scope.dry_run:
            return forecast(plan, work, scope, len(gone))

        record = RunRecord("label", str(catalog), ignored_files=listed.ignored, pruned=len(gone))
        record.models = {name: task.model.id for name, task in work.tasks.items()}
        record.licences = list(filter(None, (t.model.card.licence for t in work.tasks.values())))
        record.add_seconds({"plan": time.monotonic() - started})
        stack.enter_context(recorded(record, tables.root, started))
        work.store.create()
        if not tables.remembered():
            tables.remember(Remembered(remembered.catalog, remembered.store))
        execution = Execution(
            with_stored_models(work), index, record, options, observer, claim.check
        )
        publisher = Publisher(tables, published, claim.check)
        publisher.remove(gone)
        remember = cache(lambda: tables.remember(remembered))
        record.add_seconds(_publish(execution.run(plan, scope), publisher, remember))
        if scope.prune:
            prune_index(index, spared)
    return record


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
