"""`adpipe label`: from a catalog to its tables, doing only what is missing."""

import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

from adpipe.errors import AdpipeError, InputError
from adpipe.inputs.corrections import read_corrections
from adpipe.inputs.video_truth import TruthFiles
from adpipe.pipelines.execute import Execution, Observer, new_record, recorded
from adpipe.pipelines.settle import NONE, settle
from adpipe.releases import EARLIER_STARTERS
from adpipe.runners.machine import usable_cores
from adpipe.settings import Settings
from adpipe.stages.correct import Corrections
from adpipe.stages.link import link
from adpipe.stages.plan import Forecast, Listing, forecast, make_plan
from adpipe.stages.publish import Publisher
from adpipe.stages.records import Outcome, Stopwatch
from adpipe.stages.video_row import is_older
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.store.models import CARD_NAME, ModelFolder
from adpipe.store.overlap import together
from adpipe.store.publishing import Claim, Staging
from adpipe.store.runs import MOST_NAMED, RunRecord
from adpipe.store.tables import Marker, Tables, new_marker
from adpipe.tasks import get_task
from adpipe.tasks.tables import open_tables


def label(out: Location, observer: Observer | None = None, **flags: Any) -> RunRecord | Forecast:
    """`flags` are the command's: see `settle` and `Settings`."""
    started, tables = time.monotonic(), open_tables(out)
    last = _last_run(tables)
    settings, marker = settle(tables, last, **flags)
    listing = Listing(settings)
    with ExitStack() as stack:
        claim = Claim(out)
        if not settings.dry_run:
            stack.enter_context(claim)
            now, _ = together(tables.remembered, Staging(tables, claim.check).finish)
            if now != last:  # another run ended while this one was listing
                last, (settings, marker) = now, settle(tables, now, **flags)
        _, index, publisher = together(
            settings.store.exists,  # refuses another format
            partial(CatalogIndex.of, settings.store, settings.catalog),
            partial(Publisher, tables, claim.check, settings),
        )
        _take_corrections(publisher, settings, listing)
        publisher.restore(settings.store)
        if publisher.faults and not settings.dry_run:
            publisher.publish()
        pruned = publisher.prune(listing.entries, listing.spared)
        plan = make_plan(listing.entries, index, settings, publisher.videos, publisher.lost_shards)
        if settings.dry_run:
            to_correct = len({video_id for _, video_id in publisher.corrections.outdated()})
            return replace(forecast(plan, settings, usable_cores(), pruned), to_correct=to_correct)

        record = replace(new_record("label", settings, listing, started), pruned=pruned)
        for fault in [
            *tables.named(publisher.faults),
            *publisher.corrections.faults,
            *claim.faults,
        ]:
            record.add_repair(fault)
        stack.enter_context(recorded(record, out, started))
        _, settings = together(
            settings.store.create, partial(_with_stored_models, settings, record)
        )
        if not last:
            tables.remember(new_marker(marker["catalog"], marker["store"]))
        publisher.corrections.save(claim.check)

        outcomes = Execution(settings, index, record, observer, claim.check).run(plan)
        remember = cache(lambda: tables.remember(marker))
        seconds = _gather(outcomes, publisher, remember)
        with seconds.time("publish"):
            publisher.correct(settings.store)
        with seconds.time("link"):
            link(settings, tables, publisher, listing.entries, index)
        with seconds.time("publish"):
            remember()
            publisher.finish()
        record.add_seconds(seconds)
        record.older = sum(map(is_older, publisher.videos.values()))
        _note_corrections(publisher.corrections, record)
        listing.tidy(index, is_done=not record.left)
    return record


def _last_run(tables: Tables) -> Marker | None:
    if last := tables.remembered():
        return last
    is_file, files = together(tables.root.stat, tables.files)
    if is_file:
        raise InputError(f"{tables.root}: is a file; --out takes a folder")
    for file in files:
        folder = tables.root / file.url.removeprefix((tables.root / "").url).partition("/")[0]
        raise InputError(
            f"{folder}: holds files that are not adpipe's tables; give --out a folder of its own"
        )
    return None


def _take_corrections(publisher: Publisher, settings: Settings, listing: Listing) -> None:
    """`none` withdraws those that are not given with it, of this run's tasks and videos."""
    if not settings.corrections:
        return
    files = TruthFiles.of(name for name in settings.corrections if name != NONE)
    listed = {entry.video_id for entry in listing.entries}
    learned = [tag for model in filter(None, settings.models.values()) for tag in model.card.tags]
    reviews = read_corrections(files, listed | publisher.videos.keys(), settings.tags or learned)
    tasks = settings.models if NONE in settings.corrections else ()
    publisher.corrections.take(
        reviews, lambda one: one[0] in tasks and (one[1] in listed or not settings.is_filtered)
    )


def _note_corrections(corrections: Corrections, record: RunRecord) -> None:
    unapplied = corrections.unapplied()
    record.reviewed = len({video_id for _, video_id in corrections.reviewed()})
    record.unapplied = len(unapplied)
    for (task, video_id), why in islice(unapplied.items(), MOST_NAMED):
        record.corrections.append(f"{video_id}: its correction of {task} {why}")


def _with_stored_models(settings: Settings, record: RunRecord) -> Settings:
    """Copies the models into the store, where every node, and every later night, finds them."""
    models = dict(settings.models)
    for task, model in settings.models.items():
        if model is None:
            continue
        models[task] = copy = ModelFolder(settings.store.model_folder(model.id), model.card)
        if not copy.is_whole():
            if (copy.location / CARD_NAME).stat():
                record.add_repair(f"{copy.location}: damaged")
            model.copy_to(copy.location)
        record.models[task] = model.id
        record.licences += filter(None, [model.card.licence])
        starter = get_task(task).starter() if model.id in EARLIER_STARTERS else None
        if starter and starter.id != model.id:
            record.newer_starters.append(task)
    return replace(settings, models=models)


def _gather(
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
    return seconds
