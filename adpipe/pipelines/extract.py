"""`adpipe extract`: a catalog's features, into a store."""

import time
from collections import deque
from collections.abc import Sequence

from adpipe.catalog import Entry, list_catalog
from adpipe.encoders import with_upstreams
from adpipe.pipelines.execute import (
    Execution,
    recorded,
)
from adpipe.pipelines.options import Observer, RunOptions, Scope
from adpipe.pipelines.scope import Forecast, forecast, prune_index, still_listed
from adpipe.stages.plan import make_plan
from adpipe.stages.work import Work, feature_refs, missing
from adpipe.store.features import FeatureStore, StoredVideo
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.store.models import TASKS, ModelFolder
from adpipe.store.runs import RunRecord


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
    started, record = time.monotonic(), RunRecord("extract", str(catalog))
    work = _work(store, features, options)
    listed = list_catalog(catalog, scope.include, scope.exclude, skip=[store.root])
    index = CatalogIndex.of(store, catalog)
    plan = make_plan(listed.entries, index, work, retry_failed=options.retry_failed)
    if scope.dry_run:
        return forecast(plan, work, scope, to_prune=0)
    record.ignored_files = listed.ignored
    record.add_seconds({"plan": time.monotonic() - started})
    store.create()
    with recorded(record, store.root, started):
        deque(Execution(work, index, record, options, observer).run(plan, scope), maxlen=0)
        if scope.prune:
            prune_index(index, still_listed(catalog, listed, scope, [store.root]))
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
    plan = make_plan(entries, index, work, retry_failed=options.retry_failed)
    store.create()
    deque(Execution(work, index, record, options, observer).run(plan, Scope()), maxlen=0)
    videos = {}
    for entry in entries:
        sources = work.known(entry, index)
        refs = feature_refs(work.feature_names(entry), work.settings, sources)
        primary = sources.media if entry.media else sources.captions
        if primary and not primary.error and not missing(refs, sources):
            videos[entry.video_id] = StoredVideo(store, primary.content_hash, refs)
    return videos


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
