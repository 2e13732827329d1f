"""The files of a report.

A page opened from disk may not fetch, but it may load scripts. So each data file is a script that
hands one JSON value to `receive` in `site/data.js`.
"""

import json
from base64 import b64encode
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.resources import files
from itertools import islice
from typing import Any

from adpipe.errors import LostObject
from adpipe.inputs.vocabulary import distinct_tags
from adpipe.outputs.folder import IO_THREADS, File
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.report.videos import (
    Comparison,
    Comparisons,
    Entry,
    details_of,
    entry_of,
    passages_of,
)
from adpipe.outputs.report.words import Volume
from adpipe.outputs.videos import Scene, TimedText, Video, read_videos, vocabulary_of
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.location import Location
from adpipe.store.tables import Tables

PAGE = "index.html"
ASSETS = "adpipe-report"

_TABLE_NAMES = ("segments", "tags", "sponsors", "promotions", "brands", "shots", "transcripts")
_PART_BYTES = 192 << 10  # a page of results loads one part a video, and a search one a word
_VIDEOS_AT_ONCE = 64

# Thumbnails are nearly all of a report's bytes, so a larger catalog gets one a scene.
EVERY_SHOT_UP_TO_VIDEOS = 2000

_Spans = dict[str, list[tuple[float, float, str]]]


def report_files(tables: Tables, links: MediaLinks, comparisons: Comparisons) -> Iterator[File]:
    yield from _site()
    airings, repeats = _repeats(tables)
    clips = _Parts("clips")
    yield from clips.in_order(airings)
    details, index = _Parts("details"), _Index()
    entries: list[Entry] = []
    tag_places: dict[str, int] = {}
    for video, thumbnails in _videos_with_thumbnails(tables):
        own = repeats.get(video.video_id, [])
        shown = details_of(video, links, comparisons) | {"thumbnails": thumbnails, "repeats": own}
        yield from details.add(shown)
        entries.append(entry_of(video, details.count, bool(own), tag_places, comparisons))
        yield from index.add(video)
    yield from details.flush()
    yield from index.flush()
    catalog = {
        "name": Location.of(links.catalog).name,
        "written_at": datetime.now(UTC).isoformat(),
        "volumes": index.volumes,
        "clips": clips.contents(),
        "tags": list(tag_places),
        "vocabulary": _vocabulary(tables),
        "accuracy": {task: _accuracy(compared) for task, compared in comparisons.items()},
        "fields": Entry._fields,
        "entries": entries,
    }
    yield _script("catalog", _json(catalog))


def _vocabulary(tables: Tables) -> list[str]:
    """A reviewer may also need a tag that no scene has as a candidate."""
    model = tables.model("scenes")
    offered = tables.require()["tags"] or (model.card.tags if model else [])
    return sorted(distinct_tags([*vocabulary_of(tables), *offered]).values())


def _repeats(tables: Tables) -> tuple[_Spans, _Spans]:
    """The airings by clip, each with its video; and by video, each with its clip."""
    by_clip: _Spans = defaultdict(list)
    by_video: _Spans = defaultdict(list)
    rows = tables.read("repeats", ["video_id", "start_s", "end_s", "clip_id"])
    columns = rows.sort_by([("video_id", "ascending"), ("start_s", "ascending")]).to_pydict()
    for video_id, start_s, end_s, clip_id in zip(*columns.values(), strict=True):
        times = round(start_s, 3), round(end_s, 3)
        by_clip[clip_id].append((*times, video_id))
        by_video[video_id].append((*times, clip_id))
    return by_clip, by_video


def _site() -> Iterator[File]:
    for file in (files(__package__) / "site").iterdir():
        yield PAGE if file.name == PAGE else f"{ASSETS}/{file.name}", file.read_bytes()


def _videos_with_thumbnails(tables: Tables) -> Iterator[tuple[Video, list[tuple[float, str]]]]:
    thumbnails = Thumbnails.for_tables(tables)
    videos = read_videos(tables, _TABLE_NAMES)
    with ThreadPoolExecutor(IO_THREADS) as pool:
        # Threads hide a bucket's delay; on a local disk they only add their own.
        each = map if thumbnails.store.root.is_local else pool.map
        while batch := list(islice(videos, _VIDEOS_AT_ONCE)):
            yield from zip(batch, each(thumbnails.of, batch), strict=True)


def _accuracy(comparison: Comparison) -> dict[str, Any]:
    return {
        "videos": comparison.videos,
        "figures": comparison.figures,
        "warnings": comparison.warnings,
        "ious": list(comparison.ious.values()),
        "tags": [asdict(tally) for tally in comparison.tags],
    }


class _Parts:
    """Gathers values into numbered files of about one size."""

    def __init__(self, kind: str) -> None:
        self.count = 0  # of the files that are done, and so the number of the one being filled
        self._kind = kind
        self._values: list[bytes] = []
        self._filled = 0
        self._first_keys: list[str] = []

    def add(self, value: Any) -> list[File]:
        encoded = _json(value)
        done = self.flush() if self._filled + len(encoded) > _PART_BYTES else []
        self._values.append(encoded)
        self._filled += len(encoded)
        return done

    def in_order(self, values: Mapping[str, Any]) -> Iterator[File]:
        """All the files of [key, value] pairs, in the order that JavaScript gives strings."""
        for key in sorted(values, key=lambda key: key.encode("utf-16-be")):
            yield from self.add([key, values[key]])
            if len(self._values) == 1:
                self._first_keys.append(key)
        yield from self.flush()

    def contents(self) -> dict[str, Any]:
        """What `lookUp` needs to find the file of a key."""
        return {"kind": self._kind, "first_keys": self._first_keys}

    def flush(self) -> list[File]:
        if not self._values:
            return []
        file = _script(f"{self._kind}-{self.count}", b"[\n%s\n]" % b",\n".join(self._values))
        self.count, self._values, self._filled = self.count + 1, [], 0
        return [file]


class _Index:
    """Writes the search index, a volume at a time."""

    def __init__(self) -> None:
        self.volumes: list[dict[str, Any]] = []
        self._volume = Volume()

    def add(self, video: Video) -> Iterator[File]:
        self._volume.add_video(passages_of(video))
        if self._volume.is_full:
            yield from self.flush()

    def flush(self) -> Iterator[File]:
        if self._volume.starts:
            parts = _Parts(f"words-{len(self.volumes)}")
            yield from parts.in_order(self._volume.positions())
            self.volumes.append(parts.contents() | {"starts": self._volume.starts})
            self._volume = Volume()


def _script(name: str, value: bytes) -> File:
    return f"{ASSETS}/data/{name}.js", b'receive("%s", %s);\n' % (name.encode(), value)


def _json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


@dataclass(frozen=True)
class Thumbnails:
    store: FeatureStore
    every_shot: bool

    @staticmethod
    def for_tables(tables: Tables) -> "Thumbnails":
        videos = len(tables.read("videos", ["video_id"]))
        return Thumbnails(tables.store(tables.require()), videos <= EVERY_SHOT_UP_TO_VIDEOS)

    def of(self, video: Video) -> list[tuple[float, str]]:
        """Each is the time from which it stands in for the video, and a JPEG in base64."""
        if not (video.content_hash and video.shots_key and video.shots.start_s):
            return []
        try:
            jpegs = self.store.read(FeatureRef(video.content_hash, "shots", video.shots_key)).values
        except LostObject:
            return []
        if len(jpegs) != len(video.shots.start_s):
            return []
        if self.every_shot:
            chosen = list(zip(video.shots.start_s, jpegs, strict=True))
        else:
            chosen = [(s.start_s, jpegs[_longest_shot(s, video.shots)]) for s in video.scenes]
        return [(round(start_s, 3), b64encode(jpeg).decode()) for start_s, jpeg in chosen]


def _longest_shot(scene: Scene, shots: TimedText) -> int:
    first = max(bisect_right(shots.start_s, scene.start_s) - 1, 0)
    inside = range(first, max(bisect_left(shots.start_s, scene.end_s), first + 1))
    return max(
        inside,
        key=lambda n: min(shots.end_s[n], scene.end_s) - max(shots.start_s[n], scene.start_s),
    )
