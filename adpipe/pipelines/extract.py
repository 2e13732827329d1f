"""`adpipe extract`: a catalog's features, into a store. And the same for training, and `fetch`."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from adpipe.encoders import with_upstreams
from adpipe.encoders.siglip_phrases import TOWER
from adpipe.errors import LostObject
from adpipe.inputs.entries import Entry
from adpipe.models.scenes.phrases import prepare_zero_shot
from adpipe.pipelines.execute import Execution, Observer, new_record, recorded
from adpipe.runners.machine import local_device, usable_cores
from adpipe.runtimes import prepare_network, weights
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.stages.keys import keys_of, missing
from adpipe.stages.plan import Forecast, Listing, forecast, make_plan
from adpipe.store.features import StoredVideo
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.store.runs import RunRecord
from adpipe.tasks import all_tasks

T = TypeVar("T")

ZERO_SHOT = "zero-shot"  # not a feature: the text tower that embeds a user's own tags
SEARCH = "search"  # nor is this: that tower, made quick
_TOWERS = ZERO_SHOT, SEARCH


def extract(settings: Settings, observer: Observer | None = None) -> RunRecord | Forecast:
    started = time.monotonic()
    settings = _checked(replace(settings, features=settings.features or default_features()))
    listing, index = Listing(settings), CatalogIndex.of(settings.store, settings.catalog)
    plan = make_plan(listing.entries, index, settings)
    if settings.dry_run:
        return forecast(plan, settings, usable_cores())
    record = new_record("extract", settings, listing, started)
    settings.store.create()
    with recorded(record, settings.store.root, started):
        deque(Execution(settings, index, record, observer).run(plan), maxlen=0)
        listing.tidy(index, is_done=not record.left)
    return record


def default_features() -> list[str]:
    """What the default tasks use, so that a later `label` decodes nothing."""
    defaults = Settings(models={task.name: task.starter() for task in all_tasks()})
    return list(keys_of(defaults).feature_names(defaults.models))


def stored_videos(
    entries: Sequence[Entry],
    settings: Settings,
    optional_features: Sequence[str] = (),
    observer: Observer | None = None,
) -> dict[str, StoredVideo]:
    """Computes today's `settings.features`, for training. Videos that fail are left out."""
    settings = _checked(replace(settings, redo=True))
    index, keys = CatalogIndex.of(settings.store, settings.catalog), keys_of(settings)
    plan, record = make_plan(entries, index, settings), RunRecord("extract", str(settings.catalog))
    settings.store.create()
    deque(Execution(settings, index, record, observer).run(plan), maxlen=0)
    videos = {}
    for entry in entries:
        sources = keys.known(entry, index)
        refs, primary = keys.assign(entry, sources).features, sources.primary(entry)
        if primary and not primary.error and not missing(refs, sources):
            optional = keys.refs(optional_features, sources)
            refs = {name: ref for name, ref in optional.items() if sources.has(ref)} | refs
            videos[entry.video_id] = StoredVideo(settings.store, primary.content_hash, refs)
    return videos


def mending(run: Callable[[Settings], T], settings: Settings, note: Callable[[str], None]) -> T:
    """For work that reads stored features and can resume: one damaged object may not be alone."""
    try:
        return run(settings)
    except LostObject as error:
        note(f"{error.fault}; checking the store, and computing what is lost again.")
        return run(replace(settings, doubt_store=True))


def fetch(settings: Settings, mirror: Location | None) -> Iterator[str]:
    """Downloads and prepares weights. Yields the name of each thing that is ready."""
    names = settings.features or [*default_features(), "resnet50", "inception", "mel", *_TOWERS]
    features = with_upstreams((name for name in names if name not in _TOWERS), settings)
    # A GPU runs the hub's weights as they are, and another processor prepares its own from them.
    kinds = {"cuda"} if mirror or settings.device == "cuda" else set()
    if settings.device != "cuda":
        kinds.add("cpu" if mirror else local_device(settings.device).kind)
    for feature in features:
        for kind in sorted(kinds):
            feature.prepare(Device(kind))
        if kinds == {"cpu"}:  # compiles it too
            with weights.loading(feature.name):
                feature.load(local_device("cpu"))
        yield feature.name
    if ZERO_SHOT in names:
        prepare_zero_shot()
        yield ZERO_SHOT
    if SEARCH in names:
        for kind in ("cpu", "cuda") if mirror else ("cpu",):
            prepare_network(TOWER, Device(kind))
        yield SEARCH
    if mirror:
        weights.copy_to_mirror(mirror)


def _checked(settings: Settings) -> Settings:
    with_upstreams(settings.features, settings)  # refuses unknown names
    settings.store.exists()  # refuses another format
    return settings
