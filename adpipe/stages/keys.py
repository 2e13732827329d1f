"""What a run asks of each video, and the keys under which the results are stored.

A prediction's key has two halves. The first is a hash of what the user chose: the files, the
model, the vocabulary, the features. The second is of how this release makes those. Rows that an
older release published stay as long as the first half holds.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import combinations
from typing import Any, NamedTuple

from adpipe.encoders import with_upstreams
from adpipe.inputs.entries import Entry
from adpipe.releases import FIRST, FIRST_METHODS, REVISIONS, __version__
from adpipe.settings import Settings
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.formats import digest
from adpipe.store.index import CatalogIndex, KnownFile
from adpipe.tasks import get_task

Names = tuple[str, ...]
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
        """What is known of `entry.file`."""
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


class _Asked(NamedTuple):
    """Of one task, for every video."""

    features: Names
    optional_features: Names
    uncaptioned_features: Names
    captioned_features: Names
    needs_picture: bool
    chosen: str
    made: str


class Keys:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.tasks = {name: _asked(name, settings) for name in settings.models}
        # Planning asks the same few questions of every video.
        self._lineage = cache(lambda names: [f.name for f in with_upstreams(names, settings)])
        self._feature_keys = cache(self._make_feature_keys)
        self._needs = lru_cache(maxsize=256)(self._find_needs)

    def tasks_of(self, entry: Entry) -> list[str]:
        asked = [task for task in self.tasks if entry.tasks is None or task in entry.tasks]
        return [task for task in asked if entry.media or not self.tasks[task].needs_picture]

    def feature_names(self, tasks: Iterable[str], has_captions: bool = False) -> Names:
        """Each after its upstream."""
        asked = [self.tasks[task] for task in tasks]
        inputs = [name for task in asked for name in task.features]
        for task in asked:
            inputs += task.captioned_features if has_captions else task.uncaptioned_features
        return tuple(self._lineage(("probe", *self._settings.features, *inputs)))

    def assign(self, entry: Entry, sources: Sources, older: Older | None = None) -> Assignment:
        if older and older.content_hash not in (None, sources.content_hash):
            older = None
        releases = tuple(REVISIONS) if older else (__version__,)
        asked = self.tasks_of(entry)
        tasks = [t for t in asked if not (older and self._stands(t, older.keys.get(t), sources))]
        # Most videos differ only in their hashes, so the rest is worked out once for them all.
        files = {"media": sources.media, "captions": sources.good_captions}
        hashes = {role: file.content_hash for role, file in files.items() if file}
        stored = tuple(file and file.finished for file in files.values())
        needs = self._needs(tuple(asked), tuple(tasks), releases, *stored)

        def named(refs: Refs) -> Refs:
            return {
                name: FeatureRef(hashes[ref.source], name, ref.key) for name, ref in refs.items()
            }

        predictions = {}
        for name, (made, inputs) in needs.predictions.items():
            key = self._chosen_key(self.tasks[name], inputs, sources) + made.key
            ref = FeatureRef(sources.content_hash or "", name, key)
            predictions[name] = Prediction(ref, named(inputs))
        described_by = needs.described_by and named(needs.described_by)
        is_older = bool(older) and needs.is_older
        return Assignment(named(needs.features), predictions, described_by, is_older)

    def _find_needs(
        self,
        asked: Names,
        tasks: Names,
        releases: Names,
        of_media: frozenset[str] | None,
        of_captions: frozenset[str] | None,
    ) -> Assignment:
        """For files named by their roles, which have these features stored. Its predictions' keys
        are only their second halves."""
        sources = Sources(
            None if of_media is None else KnownFile("", "media", of_media),
            None if of_captions is None else KnownFile("", "captions", of_captions),
        )
        is_whole = bool(asked) and not tasks
        names = (
            tuple(self._settings.features)
            if is_whole
            else self.feature_names(tasks, bool(sources.captions))
        )
        features = self.stored_refs(names, sources, releases)

        def with_stored(needed: Names, optional: Names) -> Refs:
            """Those that the video must have, and the optional ones that it has."""
            refs = {name: features[name] for name in self._lineage(needed) if name in features}
            for name in optional:
                chains = (self.refs([name], sources, release) for release in releases)
                refs |= next(
                    (chain for chain in chains if _is_at_hand(chain, features, sources)), {}
                )
            return refs

        predictions = {}
        for name in tasks:
            task = self.tasks[name]
            inputs = with_stored(("probe", *task.features), task.optional_features)
            made = digest(task.made, sorted(ref.label for ref in inputs.values()))
            predictions[name] = Prediction(FeatureRef("", name, made[:8]), inputs)
        described_by = None if is_whole else with_stored((), DESCRIBING if asked else ("probe",))
        is_older = tasks != asked or features != self.refs(names, sources)
        return Assignment(features, predictions, described_by, is_older)

    def refs(self, names: Iterable[str], sources: Sources, release: str = __version__) -> Refs:
        """Leaves out the features that these files cannot give."""
        files = {"media": sources.media, "captions": sources.good_captions}
        keys = self._feature_keys(tuple(names), *map(bool, files.values()), release)
        return {
            name: FeatureRef(file.content_hash, name, key)
            for name, (source, key) in keys.items()
            if (file := files[source])
        }

    def stored_refs(
        self, names: Names, sources: Sources, releases: Sequence[str] = tuple(REVISIONS)
    ) -> Refs:
        """Of the first release that has them stored, or else of the first of all.

        Features that come from one upstream have its rows, so they come from one release.
        """
        if len(releases) == 1:
            return self.refs(names, sources, releases[0])
        families: dict[str, list[str]] = {}
        for name in names:
            families.setdefault(self._lineage((name,))[0], []).append(name)
        refs: Refs = {}
        for family in families.values():
            choices = [self.refs(family, sources, release) for release in releases]
            refs |= next((found for found in choices if not missing(found, sources)), choices[0])
        return refs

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
        names = self.feature_names(self.tasks_of(entry), bool(entry.captions))
        keys = self._feature_keys(names, True, bool(entry.captions), __version__)
        return digest(sorted(keys.values()), __version__)

    def _chosen_key(self, task: _Asked, inputs: Iterable[str], sources: Sources) -> str:
        """The first release's whole key, which knew no revisions."""
        refs = self.refs(inputs, sources, FIRST)
        return digest(task.chosen, sorted((ref.source, ref.label) for ref in refs.values()))

    def _stands(self, name: str, key: str | None, sources: Sources) -> bool:
        """Whichever optional features the rows had, unless the user now asks for one."""
        task = self.tasks[name]
        free = [f for f in task.optional_features if f not in self._settings.features]
        needed = ("probe", *task.features, *(f for f in task.optional_features if f not in free))
        subsets = (some for size in range(len(free) + 1) for some in combinations(free, size))
        keys = (self._chosen_key(task, (*needed, *some), sources) for some in subsets)
        return key is not None and any(map(key.startswith, keys))

    def _make_feature_keys(
        self, names: Names, has_media: bool, has_captions: bool, release: str
    ) -> dict[str, tuple[str, str]]:
        """Name -> the file that it comes from, and its key."""
        keys: dict[str, tuple[str, str]] = {}
        for feature in with_upstreams(names, self._settings):
            parts: list[Any] = [
                {**feature.definition, **FIRST_METHODS.get(feature.name, {})},
                feature.method,
            ]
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


keys_of = lru_cache(maxsize=4)(Keys)


def missing(refs: Mapping[str, FeatureRef], sources: Sources) -> Collection[str]:
    return [name for name, ref in refs.items() if not sources.has(ref)]


def _is_at_hand(refs: Refs, wanted: Refs, sources: Sources) -> bool:
    return all(wanted[n] == ref if n in wanted else sources.has(ref) for n, ref in refs.items())


def _asked(name: str, settings: Settings) -> _Asked:
    task, model = get_task(name), settings.models[name]
    inputs = task.inputs(settings)
    chosen = digest(model and model.id, *inputs.chosen, 1)
    made = digest(REVISIONS[__version__].get(name, 1), inputs.shipped)
    optional = (*inputs.optional_features, *inputs.uncaptioned_features)
    about = inputs.uncaptioned_features, inputs.captioned_features, task.needs_picture, chosen, made
    return _Asked(inputs.features, tuple(dict.fromkeys(optional)), *about)
