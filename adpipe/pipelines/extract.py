"""`adpipe extract`: a catalog's features, into a store."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from adpipe.catalog import Entry, list_catalog
from adpipe.encoders import with_upstreams
from adpipe.errors import LostObject
from adpipe.pipelines.execute import Execution, new_record, recorded
from adpipe.pipelines.options import Observer, RunOptions, Scope
from adpipe.pipelines.scope import Forecast, forecast, still_listed, tidy_index
from adpipe.stages.plan import Plan, make_plan
from adpipe.stages.records import Job
from adpipe.stages.work import Work, missing
from adpipe.store.features import FeatureStore, StoredVideo
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.store.models import TASKS, ModelFolder
from adpipe.store.runs import RunRecord

T = TypeVar("T")


def default_features() -> list[str]:
    """What the starter models use, so that a later `label` decodes nothing."""
    return [name for task in TASKS for name in ModelFolder.starter(task).card.features]


def extract(
    catalog: Location,
    store: FeatureStore,
    features: Sequence[str],
    options: RunOptions,
    scope: Scope,
    observer: Observer | None = None,
) -> RunRecord | Forecast:
    started = time.monotonic()
    work = _work(store, features, options)
    listed = list_catalog(catalog, scope.include, scope.exclude, skip=[store.root])
    index = CatalogIndex.of(store, catalog)
    plan = make_plan(listed.entries, index, work, None, options.retry_failed, scope.redo)
    if scope.dry_run:
        return forecast(plan, work, scope, to_prune=0)
    record = new_record("extract", catalog, listed, started)
    store.create()
    with recorded(record, store.root, started):
        deque(Execution(work, index, record, options, observer).run(plan, scope), maxlen=0)
        spared = still_listed(catalog, listed, scope, [store.root]) if scope.prune else None
        tidy_index(index, listed, spared, scope, record)
    return record


def stored_videos(
    entries: Sequence[Entry],
    store: FeatureStore,
    features: Sequence[str],
    options: RunOptions,
    catalog: Location,
    observer: Observer | None = None,
) -> dict[str, StoredVideo]:
    """Computes what is missing, for training. Videos that fail are left out."""
    work, record = _work(store, features, options), RunRecord("extract", str(catalog))
    index = CatalogIndex.of(store, catalog)
    plan = make_plan(entries, index, work, None, options.retry_failed, redo=True)
    if options.doubt_store:
        jobs = (Job(entry, work.known(entry, index), doubted=True) for entry in entries)
        plan = Plan([job for job in jobs if not job.entry.problem])
    store.create()
    deque(Execution(work, index, record, options, observer).run(plan, Scope()), maxlen=0)
    videos = {}
    for entry in entries:
        sources = work.known(entry, index)
        refs, primary = work.assign(entry, sources).features, sources.primary(entry)
        if primary and not primary.error and not missing(refs, sources):
            videos[entry.video_id] = StoredVideo(store, primary.content_hash, refs)
    return videos


def mending(run: Callable[[RunOptions], T], options: RunOptions, note: Callable[[str], None]) -> T:
    """For work that reads stored features and can resume: one damaged object may not be alone."""
    try:
        return run(options)
    except LostObject as error:
        note(f"{error.fault}; checking the store, and computing what is lost again.")
        return run(replace(options, doubt_store=True))


def _work(store: FeatureStore, features: Sequence[str], options: RunOptions) -> Work:
    with_upstreams(features, options.feature_settings)  # refuses unknown names
    store.exists()  # refuses another format
    return Work(
        store,
        tuple(features),
        {},
        options.feature_settings,
        options.hang_s,
        options.decoder_memory_gb,
    )
