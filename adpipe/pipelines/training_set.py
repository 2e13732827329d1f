"""The videos of a catalog that have truth, with their features."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from adpipe.catalog import Entry
from adpipe.errors import AdpipeError, InputError
from adpipe.pipelines.extract import stored_videos
from adpipe.pipelines.options import Observer, RunOptions
from adpipe.stages.work import Sources, feature_refs
from adpipe.store.features import FeatureStore, StoredVideo
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.training.example import Example
from adpipe.training.scene_targets import lost_boundaries
from adpipe.truth import Truth

READERS = 16
SHOWN_NAMES = 3


def examples_of(
    entries: Sequence[Entry],
    truth: Truth,
    catalog: Location,
    store: FeatureStore,
    features: Sequence[str],
    optional_features: Sequence[str],
    options: RunOptions,
    observer: Observer | None,
) -> list[Example]:
    """Extracts only the videos that have truth. Leaves out those that have none of `features`."""
    entries = [entry for entry in entries if entry.video_id in truth.videos]
    stored = stored_videos(entries, store, features, options, catalog, observer)
    if not stored:
        raise AdpipeError(
            f"{catalog}: none of the {len(entries)} videos with truth could be read; "
            "`adpipe extract` names the causes"
        )
    index = CatalogIndex.of(store, catalog)

    def with_optional(entry: Entry, video: StoredVideo) -> StoredVideo:
        sources = Sources(index.lookup(entry.media), index.lookup(entry.captions))
        refs = feature_refs(optional_features, options.feature_settings, sources)
        return replace(
            video, refs={n: r for n, r in refs.items() if sources.has(r)} | {**video.refs}
        )

    examples = [
        Example(entry.video_id, truth.videos[entry.video_id], with_optional(entry, video))
        for entry in entries
        if (video := stored.get(entry.video_id)) and video.refs.keys() & features
    ]
    # By content, so that renaming files neither changes the model nor trains it again.
    return sorted(examples, key=lambda example: example.video.content_hash)


def with_pictures(examples: Sequence[Example]) -> tuple[list[Example], float]:
    """Those that have shots, and the share of their true boundaries that is lost in snapping."""

    def losses(example: Example) -> tuple[int, int] | None:
        shots = example.read("shots")
        return lost_boundaries(example.truth, shots) if len(shots) else None

    with ThreadPoolExecutor(READERS) as pool:
        counts = list(pool.map(losses, examples))
    lost, total = np.sum([(0, 0), *filter(None, counts)], axis=0).tolist()
    kept = [example for example, count in zip(examples, counts, strict=True) if count]
    return kept, lost / max(total, 1)


def account_for(truth: Truth, examples: Sequence[Example], note: Callable[[str], None]) -> None:
    """Says which of the truth's videos are not used. Raises InputError if none is."""
    if truth.unmatched and not truth.is_dump:
        note(f"Not in the catalog: {_some(truth.unmatched)}")
    unused = sorted(truth.videos.keys() - {example.video_id for example in examples})
    if not examples:
        raise InputError(f"{truth.location}: this recipe needs pictures; none in {_some(unused)}")
    if unused:
        note(f"Left out, as unreadable or without pictures: {_some(unused)}")


def _some(names: Sequence[str]) -> str:
    more = ", ..." if len(names) > SHOWN_NAMES else ""
    return f"{len(names)} of the truth's videos ({', '.join(names[:SHOWN_NAMES])}{more})"
