"""The task `repeats`: footage that the catalog holds more than once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, fields
from itertools import count
from typing import Any

from adpipe.media.chunks import MAX_DURATION_S
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.formats import digest
from adpipe.store.tables import Columns
from adpipe.tasks.linking import Linking, shortest_first
from adpipe.tasks.repeats.clips import Airing, find_clips
from adpipe.tasks.repeats.matching import Interval, Match, Matcher
from adpipe.tasks.task import Inputs, Labeller, Task


@dataclass(frozen=True, slots=True)
class Repeat:
    start_s: float
    end_s: float
    clip_id: str
    score: float


@dataclass(frozen=True)
class RepeatRows:
    repeats: list[Repeat] = field(default_factory=list)


_COLUMNS = [column.name for column in fields(Repeat)]
_WHOLE: Interval = 0.0, MAX_DURATION_S


class Repeats(Task):
    """A video has no rows of its own: they all come from `link`.

    A video's note holds its `matches`, its `named` spans, and whether it is still `open`: it is
    matched again, since some prints were lost.
    """

    name = "repeats"
    answer = RepeatRows
    needs_picture = True
    needs_catalog = True
    shown_features = ("prints",)

    def inputs(self, settings: Settings) -> Inputs:
        return Inputs(("siglip", "prints"))

    def labeller(self, settings: Settings, device: Device) -> Labeller:
        return lambda features: RepeatRows()

    def link(
        self, settings: Settings, catalog: Linking
    ) -> Iterator[tuple[str, dict[str, Columns]]]:
        published: dict[str, list[Repeat]] = defaultdict(list)
        for row in catalog.read(self.name, ["video_id", *_COLUMNS]).to_pylist():
            published[row.pop("video_id")].append(Repeat(**row))
        named = {v: [(*astuple(row)[:3], 0) for row in rows] for v, rows in published.items()}
        notes = {**catalog.relabelled, **catalog.overlay}
        named |= {video_id: note["named"] for video_id, note in notes.items() if note["named"]}

        matches, waiting = _all_matches(catalog, settings.store)
        durations_s = {video_id: row["duration_s"] for video_id, row in catalog.videos.items()}
        clips = find_clips(matches, durations_s)
        rows: dict[str, list[tuple[Repeat, int]]] = defaultdict(list)
        for clip, (clip_id, age) in zip(clips, _ids(clips, named, catalog), strict=True):
            for video_id, start_s, end_s, score in clip:
                rows[video_id].append((Repeat(start_s, end_s, clip_id, score), age))

        catalog.overlay.clear()
        for video_id, found in matches.items():
            aged = sorted(rows[video_id], key=lambda pair: pair[0].start_s)
            spans = [[row.start_s, row.end_s, row.clip_id, age] for row, age in aged]
            catalog.overlay[video_id] = {"matches": list(map(list, found)), "named": spans}
            catalog.overlay[video_id]["open"] = video_id in waiting
        for video_id in catalog.videos:
            now = sorted((row for row, _ in rows.get(video_id, ())), key=lambda row: row.start_s)
            if now != published.get(video_id, []):
                yield video_id, self.as_json(RepeatRows(now))["tables"]


def _all_matches(catalog: Linking, store: FeatureStore) -> tuple[dict[str, list[Match]], set[str]]:
    """Matches new videos, and stretches whose origin has gone. Also gives who must wait."""
    index, notes = catalog.pictures, catalog.overlay
    kept: dict[str, list[Match]] = {}
    unmatched: dict[str, list[Interval]] = {}
    for video_id, note in notes.items():
        found = [Match(*match) for match in note["matches"]]
        kept[video_id] = [match for match in found if match.origin in notes]
        orphans = [(match.start_s, match.end_s) for match in found if match.origin not in notes]
        if note["open"] or orphans:
            unmatched[video_id] = [_WHOLE] if note["open"] else orphans
    # Of orphans, the latest becomes the origin, since it will be pruned last. Of new videos, short
    # files go first: they are the cleanest origins, and the quickest to read.
    new = [video_id for video_id in catalog.videos if video_id not in notes and video_id in index]
    new.sort(key=lambda video_id: shortest_first(catalog.videos[video_id]))
    unmatched = dict(reversed(unmatched.items())) | {video_id: [_WHOLE] for video_id in new}
    if not unmatched:
        return kept, set(unmatched)

    def prints(video_id: str) -> FeatureRef:
        row = catalog.videos[video_id]
        return FeatureRef(row["content_hash"], "prints", row["prints_key"])

    def copied(video_id: str) -> list[Interval]:
        return [(match.start_s, match.end_s) for match in kept[video_id]]

    matcher = Matcher(index, store, prints)
    for video_id in (video_id for video_id in notes if video_id in index):
        matcher.admit(video_id, [(match[0], match[1]) for match in notes[video_id]["matches"]])
    for video_id in [video_id for video_id in unmatched if video_id in index]:
        kept[video_id], is_done = matcher.matches(
            video_id, unmatched[video_id], kept.get(video_id, [])
        )
        matcher.admit(video_id, copied(video_id))
        if is_done:
            del unmatched[video_id]
    return kept, set(unmatched)


def _ids(
    clips: Sequence[Sequence[Airing]], named: Mapping[str, Any], catalog: Linking
) -> list[tuple[str, int]]:
    """A clip keeps the oldest id that its airings had. Of a clip that is parted, the most does."""
    claims: dict[tuple[int, str, int], float] = defaultdict(float)
    for number, clip in enumerate(clips):
        for video_id, start_s, end_s, _ in clip:
            for old_start_s, old_end_s, clip_id, age in named.get(video_id, ()):
                shared_s = min(end_s, old_end_s) - max(start_s, old_start_s)
                if 2 * shared_s > min(end_s - start_s, old_end_s - old_start_s):
                    claims[age, clip_id, number] += shared_s
    ids: dict[int, tuple[str, int]] = {}
    taken = set()
    for age, clip_id, number in sorted(claims, key=lambda c: (c[0], -claims[c], c[1:])):
        if number not in ids and clip_id not in taken:
            ids[number] = clip_id, age
            taken.add(clip_id)
    taken |= {span[2] for spans in named.values() for span in spans}
    tonight = 1 + max((span[3] for spans in named.values() for span in spans), default=0)
    for number, (first, *_) in enumerate(clips):
        if number not in ids:
            content = catalog.videos[first.video_id]["content_hash"], first.start_s
            fresh = (f"clip-{digest(content, attempt)[:12]}" for attempt in count())
            ids[number] = next(one for one in fresh if one not in taken), tonight
            taken.add(ids[number][0])
    return [ids[number] for number in range(len(clips))]


TASK = Repeats()
