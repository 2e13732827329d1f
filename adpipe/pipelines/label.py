"""`adpipe label`: from a catalog to its tables, doing only what is missing."""

import time
from contextlib import ExitStack, closing, suppress

from adpipe.catalog import list_catalog
from adpipe.errors import AdpipeError, InputError
from adpipe.pipelines.execute import (
    Forecast,
    execute,
    forecast,
    prune_index,
    recorded,
    still_listed,
)
from adpipe.pipelines.options import Observer, RunOptions, Scope
from adpipe.pipelines.setup import LabelChoices, settle, with_stored_models
from adpipe.stages.plan import make_plan
from adpipe.stages.publish import Publisher, read_published
from adpipe.stages.records import Stopwatch
from adpipe.store.claim import Claim
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.store.runs import RunRecord
from adpipe.store.schemas import SCHEMAS
from adpipe.store.tables import Remembered, Tables


def label(
    tables: Tables,
    choices: LabelChoices,
    options: RunOptions,
    scope: Scope,
    observer: Observer | None = None,
) -> RunRecord | Forecast:
    started, seconds = time.monotonic(), Stopwatch()
    last = _last_run(tables)
    work, remembered = settle(tables, last, choices, options)
    catalog = Location.of(choices.catalog or remembered.catalog)
    skip = [tables.root, work.store.root]
    listed = list_catalog(catalog, scope.include, scope.exclude, skip)
    with ExitStack() as stack:
        claim = Claim(tables.root)
        if not scope.dry_run:
            stack.enter_context(claim)
            if tables.remembered() != last:  # another run ended while this one was listing
                work, remembered = settle(tables, tables.remembered(), choices, options)
        work.store.exists()  # refuses another format
        index, published = CatalogIndex.of(work.store, catalog), read_published(tables)
        plan = make_plan(listed.entries, index, work, published, options.retry_failed)
        spared = still_listed(catalog, listed, scope, skip) if scope.prune else []
        gone = published.keys() - {entry.video_id for entry in spared} if scope.prune else set()
        if scope.dry_run:
            return forecast(plan, work, scope, len(gone))

        record = RunRecord("label", str(catalog), ignored_files=listed.ignored, pruned=len(gone))
        record.models = {name: task.model.id for name, task in work.tasks.items()}
        record.licences = [
            t.model.card.licence for t in work.tasks.values() if t.model.card.licence
        ]
        record.add_seconds({"plan": time.monotonic() - started})
        stack.enter_context(recorded(record, tables.root, started))
        stack.callback(lambda: record.add_seconds(seconds))
        work.store.create()
        work = with_stored_models(work)
        tables.remember(remembered)

        publisher = Publisher(tables, published, claim.check)
        publisher.remove(gone)
        outcomes = execute(plan, work, index, record, options, scope, observer, claim.check)
        try:
            with closing(outcomes):
                for outcome in outcomes:
                    with seconds.time("publish"):
                        publisher.add(outcome)
                        if publisher.due:
                            publisher.publish()
        except AdpipeError:
            with suppress(AdpipeError):  # keep what is done, if the tables can still be written
                publisher.publish()
            raise
        with seconds.time("publish"):
            publisher.finish()
        if scope.prune:
            prune_index(index, spared)
    return record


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
