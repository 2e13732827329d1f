"""What a run asks of every video, and the names under which the results are stored."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from adpipe.catalog import Entry
from adpipe.encoders import with_upstreams
from adpipe.encoders.feature import FeatureSettings
from adpipe.media.records import DecodeRequest
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.formats import digest
from adpipe.store.index import CatalogIndex, KnownFile
from adpipe.store.models import ModelFolder

# Raised by hand when the rows made from the same model and features change.
PREDICTION_REVISION = 1


class Sources(NamedTuple):
    """What is known of a video's two files."""

    media: KnownFile | None = None
    captions: KnownFile | None = None

    @property
    def good_captions(self) -> KnownFile | None:
        return self.captions if self.captions and not self.captions.error else None

    @property
    def content_hash(self) -> str | None:
        primary = self.media or self.captions
        return primary.content_hash if primary else None

    def has(self, ref: FeatureRef) -> bool:
        return any(f and f.content_hash == ref.source and ref.label in f.finished for f in self)

    def with_finished(self, refs: Collection[FeatureRef]) -> Sources:
        def add(file: KnownFile) -> KnownFile:
            labels = {ref.label for ref in refs if ref.source == file.content_hash}
            return replace(file, finished=file.finished | labels)

        return Sources(*(file and add(file) for file in self))

    def refreshed(self, store: FeatureStore) -> Sources:
        """With what the store holds now, whatever the index said."""
        return Sources(
            *(f and replace(f, finished=frozenset(store.finished(f.content_hash))) for f in self)
        )


@dataclass(frozen=True)
class Task:
    model: ModelFolder
    inputs: tuple[str, ...]
    optional_inputs: tuple[str, ...] = ()
    tags: list[str] | None = None
    brands: dict[str, list[str]] | None = None
    key: str = field(init=False)

    def __post_init__(self) -> None:
        key = digest(self.model.id, self.tags, self.brands, PREDICTION_REVISION)
        object.__setattr__(self, "key", key)


class Prediction(NamedTuple):
    ref: FeatureRef
    inputs: dict[str, FeatureRef]


@dataclass(frozen=True)
class Work:
    store: FeatureStore
    features: tuple[str, ...] = ()  # beyond those that the tasks need
    tasks: Mapping[str, Task] = field(default_factory=dict)
    settings: FeatureSettings = field(default_factory=FeatureSettings)
    hang_s: float = DecodeRequest.hang_s
    memory_gb: float = DecodeRequest.memory_gb

    def tasks_of(self, entry: Entry) -> list[str]:
        asked = [task for task in self.tasks if entry.tasks is None or task in entry.tasks]
        return [task for task in asked if entry.media or task == "sponsors"]

    def feature_names(self, entry: Entry) -> tuple[str, ...]:
        inputs = (name for task in self.tasks_of(entry) for name in self.tasks[task].inputs)
        return ("probe", *self.features, *inputs)

    def feature_refs(self, entry: Entry, sources: Sources) -> dict[str, FeatureRef]:
        """Every feature that the video must have, each after its upstream."""
        return feature_refs(self.feature_names(entry), self.settings, sources)

    def predictions(self, entry: Entry, sources: Sources) -> dict[str, Prediction]:
        wanted = self.feature_refs(entry, sources)
        predictions = {}
        for name in self.tasks_of(entry):
            task = self.tasks[name]
            optional = feature_refs(task.optional_inputs, self.settings, sources)
            inputs = {n: ref for n, ref in optional.items() if n in wanted or sources.has(ref)}
            inputs |= feature_refs(("probe", *task.inputs), self.settings, sources)
            key = digest(task.key, sorted((ref.source, ref.label) for ref in inputs.values()))
            predictions[name] = Prediction(
                FeatureRef(sources.content_hash or "", name, key), inputs
            )
        return predictions

    def known(self, entry: Entry, index: CatalogIndex) -> Sources:
        """The entry's unchanged files. A failure at other work does not count against this."""
        media = index.lookup(entry.media)
        if media and media.error and self.failure_key(entry) not in media.failed_work:
            media = replace(media, error=None)
        return Sources(media, index.lookup(entry.captions))

    def failure_key(self, entry: Entry) -> str:
        keys = _feature_keys(self.feature_names(entry), self.settings, True, bool(entry.captions))
        return digest(sorted(keys.values()))


def feature_refs(
    names: Iterable[str], settings: FeatureSettings, sources: Sources
) -> dict[str, FeatureRef]:
    """Leaves out the features that these files cannot give."""
    files = {"media": sources.media, "captions": sources.good_captions}
    keys = _feature_keys(tuple(names), settings, *map(bool, files.values()))
    return {
        name: FeatureRef(file.content_hash, name, key)
        for name, (source, key) in keys.items()
        if (file := files[source])
    }


def missing(refs: Mapping[str, FeatureRef], sources: Sources) -> Collection[str]:
    return [name for name, ref in refs.items() if not sources.has(ref)]


@cache
def _feature_keys(
    names: tuple[str, ...], settings: FeatureSettings, has_media: bool, has_captions: bool
) -> dict[str, tuple[str, str]]:
    """Name -> the file that it comes from, and its key."""
    keys: dict[str, tuple[str, str]] = {}
    for feature in with_upstreams(names, settings):
        if feature.upstream in keys:
            source, upstream_key = keys[feature.upstream]
            keys[feature.name] = source, digest(feature.definition, feature.method, upstream_key)
        elif feature.name == "transcript" and has_captions:
            keys[feature.name] = "captions", digest(feature.definition)
        elif has_media and not feature.upstream:
            keys[feature.name] = "media", digest(feature.definition, feature.method)
    return keys
