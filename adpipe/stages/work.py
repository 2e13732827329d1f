"""What a run asks of every video, and the names under which the results are stored.

A prediction's key has two halves. The first is a hash of what the user chose: the files, the
model, the vocabulary, the features. The second is of how this release makes those. Rows that an
older release published stay as long as the first half holds.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

from adpipe import __version__
from adpipe.catalog import Entry
from adpipe.encoders import with_upstreams
from adpipe.encoders.feature import FeatureSettings
from adpipe.media.records import DecodeRequest
from adpipe.releases import FIRST, REVISIONS
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.formats import digest
from adpipe.store.index import CatalogIndex, KnownFile
from adpipe.store.models import ModelFolder

Refs = dict[str, FeatureRef]  # by name, each after its upstream

DESCRIBING = ("probe", "shots", "transcript")  # the features that `videos` takes its facts from


class Sources(NamedTuple):
    """What is known of a video's two files."""

    media: KnownFile | None = None
    captions: KnownFile | None = None

    @property
    def good_captions(self) -> KnownFile | None:
        return self.captions if self.captions and self.captions.error is None else None

    @property
    def content_hash(self) -> str | None:
        primary = self.media or self.captions
        return primary.content_hash if primary else None

    def primary(self, entry: Entry) -> KnownFile | None:
        """The file that is the video: its media, or else its captions."""
        return self.media if entry.media else self.captions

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
    method: Any = None  # what its rows depend on that ships with adpipe, as JSON values
    chosen: str = field(init=False)
    made: str = field(init=False)

    def __post_init__(self) -> None:
        revision = REVISIONS[__version__].get(self.model.card.task, 1)
        object.__setattr__(self, "chosen", digest(self.model.id, self.tags, self.brands, 1))
        object.__setattr__(self, "made", digest(revision, self.method))


class Older(NamedTuple):
    """Lets an older release's work on a video stand. With no `content_hash`, on any."""

    content_hash: str | None = None
    keys: Mapping[str, str | None] = {}  # of its published rows, by task


class Prediction(NamedTuple):
    ref: FeatureRef
    inputs: Refs


@dataclass(frozen=True)
class Assignment:
    """What one video must have."""

    features: Refs
    predictions: dict[str, Prediction]  # by task, less those whose older rows stay
    described_by: Refs | None  # None if its row in `videos` stays too
    is_older: bool  # it rests on an older release's rows or features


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

    def feature_names(self, tasks: Iterable[str]) -> tuple[str, ...]:
        inputs = (name for task in tasks for name in self.tasks[task].inputs)
        return ("probe", *self.features, *inputs)

    def assign(self, entry: Entry, sources: Sources, older: Older | None = None) -> Assignment:
        if older and older.content_hash not in (None, sources.content_hash):
            older = None
        releases = tuple(REVISIONS) if older else (__version__,)
        asked = self.tasks_of(entry)
        tasks = [t for t in asked if not (older and self._stands(t, older.keys.get(t), sources))]
        is_whole = bool(asked) and not tasks
        names = self.features if is_whole else self.feature_names(tasks)
        features = stored_refs(names, self.settings, sources, releases)

        def with_stored(needed: tuple[str, ...], optional: Iterable[str]) -> Refs:
            """Those that the video must have, and the optional ones that it has."""
            refs = {f.name: features.get(f.name) for f in _with_upstreams(needed, self.settings)}
            for name in optional:
                for release in releases:
                    chain = feature_refs([name], self.settings, sources, release)
                    if all(
                        features.get(n) == r if n in features else sources.has(r)
                        for n, r in chain.items()
                    ):
                        refs |= chain
                        break
            return {name: ref for name, ref in refs.items() if ref}

        predictions = {}
        for name in tasks:
            task = self.tasks[name]
            inputs = with_stored(("probe", *task.inputs), task.optional_inputs)
            made = digest(task.made, sorted(ref.label for ref in inputs.values()))
            key = self._chosen_key(task, inputs, sources) + made[:8]
            predictions[name] = Prediction(
                FeatureRef(sources.content_hash or "", name, key), inputs
            )
        described_by = None if is_whole else with_stored((), DESCRIBING if asked else ["probe"])
        is_older = bool(older) and (
            tasks != asked or features != feature_refs(names, self.settings, sources)
        )
        return Assignment(features, predictions, described_by, is_older)

    def known(self, entry: Entry, index: CatalogIndex) -> Sources:
        """The entry's unchanged files. A failure at other work does not count against this."""
        media, captions = index.lookup(entry.media), index.lookup(entry.captions)
        if media and media.error and self.failure_key(entry) not in media.failed_work:
            media = replace(media, error=None)
        if captions and captions.error is not None and captions.failed_work != __version__:
            captions = None
        return Sources(media, captions)

    def failure_key(self, entry: Entry) -> str:
        """Holds the version, so that a failed file is tried once after an upgrade."""
        names = self.feature_names(self.tasks_of(entry))
        keys = _feature_keys(names, self.settings, True, bool(entry.captions), __version__)
        return digest(sorted(keys.values()), __version__)

    def _chosen_key(self, task: Task, inputs: Iterable[str], sources: Sources) -> str:
        """The first release's whole key, which knew no revisions."""
        refs = feature_refs(inputs, self.settings, sources, FIRST)
        return digest(task.chosen, sorted((ref.source, ref.label) for ref in refs.values()))

    def _stands(self, name: str, key: str | None, sources: Sources) -> bool:
        """Whichever optional features the rows had, unless the user now asks for one."""
        task = self.tasks[name]
        free = [feature for feature in task.optional_inputs if feature not in self.features]
        needed = ("probe", *task.inputs, *(f for f in task.optional_inputs if f not in free))
        subsets = (some for size in range(len(free) + 1) for some in combinations(free, size))
        return bool(key) and any(
            str(key).startswith(self._chosen_key(task, (*needed, *some), sources))
            for some in subsets
        )


def feature_refs(
    names: Iterable[str], settings: FeatureSettings, sources: Sources, release: str = __version__
) -> Refs:
    """Leaves out the features that these files cannot give."""
    files = {"media": sources.media, "captions": sources.good_captions}
    keys = _feature_keys(tuple(names), settings, *map(bool, files.values()), release)
    return {
        name: FeatureRef(file.content_hash, name, key)
        for name, (source, key) in keys.items()
        if (file := files[source])
    }


def stored_refs(
    names: Iterable[str],
    settings: FeatureSettings,
    sources: Sources,
    releases: Sequence[str] = tuple(REVISIONS),
) -> Refs:
    """Of the first release that has them stored, or else of the first of all.

    Features that come from one upstream have its rows, so they come from one release.
    """
    if len(releases) == 1:
        return feature_refs(names, settings, sources, releases[0])
    refs: Refs = {}
    for family in _families(tuple(names), settings):
        choices = [feature_refs(family, settings, sources, release) for release in releases]
        refs |= next((found for found in choices if not missing(found, sources)), choices[0])
    return refs


def missing(refs: Mapping[str, FeatureRef], sources: Sources) -> Collection[str]:
    return [name for name, ref in refs.items() if not sources.has(ref)]


_with_upstreams = cache(with_upstreams)


@cache
def _families(names: tuple[str, ...], settings: FeatureSettings) -> list[list[str]]:
    families: dict[str, list[str]] = {}
    for name in names:
        families.setdefault(with_upstreams([name], settings)[0].name, []).append(name)
    return list(families.values())


@cache
def _feature_keys(
    names: tuple[str, ...],
    settings: FeatureSettings,
    has_media: bool,
    has_captions: bool,
    release: str,
) -> dict[str, tuple[str, str]]:
    """Name -> the file that it comes from, and its key."""
    keys: dict[str, tuple[str, str]] = {}
    for feature in with_upstreams(names, settings):
        parts: list[Any] = [feature.definition, feature.method]
        if feature.upstream in keys:
            source, upstream_key = keys[feature.upstream]
            parts.append(upstream_key)
        elif feature.name == "transcript" and has_captions:
            source, parts = "captions", [feature.definition]
        elif has_media and not feature.upstream:
            source = "media"
        else:
            continue
        if revision := REVISIONS[release].get(feature.name):
            parts.append(revision)
        keys[feature.name] = source, digest(*parts)
    return keys
