"""The files of a report.

A page opened from disk may not fetch, but it may load scripts. So each data file is a script that
hands one JSON value to `receive` in `site/data.js`.
"""

import json
from base64 import b64encode
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.resources import files
from itertools import islice
from typing import Any

from adpipe.errors import LostObject
from adpipe.outputs.folder import IO_THREADS, File
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.report.videos import (
    Comparison,
    Comparisons,
    Entry,
    details_of,
    entry_of,
    searchable_text_of,
)
from adpipe.outputs.videos import Scene, TimedText, Video, read_videos, vocabulary_of
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.formats import digest
from adpipe.store.location import Location
from adpipe.store.tables import Tables

PAGE = "index.html"
ASSETS = "adpipe-report"

_TABLE_NAMES = ("segments", "tags", "sponsors", "shots", "transcripts")
_DETAILS_PART_BYTES = 192 << 10  # a page of results loads one part a video
_TEXT_PART_BYTES = 2 << 20  # a search loads them all, one after another
_VIDEOS_AT_ONCE = 64

# Thumbnails are nearly all of a report's bytes, so a larger catalog gets one a scene.
EVERY_SHOT_UP_TO_VIDEOS = 2000


def report_files(tables: Tables, links: MediaLinks, comparisons: Comparisons) -> Iterator[File]:
    yield from _site()
    details, texts = _Parts("details", _DETAILS_PART_BYTES), _Parts("text", _TEXT_PART_BYTES)
    entries: list[Entry] = []
    tag_places: dict[str, int] = {}
    for video, thumbnails in _videos_with_thumbnails(tables):
        entries.append(entry_of(video, details.count, tag_places, comparisons))
        yield from details.add(details_of(video, thumbnails, links, comparisons))
        yield from texts.add(searchable_text_of(video))
    yield from details.flush()
    yield from texts.flush()
    catalog = {
        "name": Location.of(links.catalog).name,
        "tables_key": digest(tables.root.url),
        "written_at": datetime.now(UTC).isoformat(),
        "text_parts": texts.count,
        "tags": list(tag_places),
        "vocabulary": vocabulary_of(tables),
        "accuracy": {task: _accuracy(compared) for task, compared in comparisons.items()},
        "fields": Entry._fields,
        "entries": entries,
    }
    yield _script("catalog", _json(catalog))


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

    def __init__(self, kind: str, size: int) -> None:
        self.count = 0
        self._kind, self._size = kind, size
        self._values: list[bytes] = []
        self._filled = 0

    def add(self, value: Any) -> list[File]:
        self._values.append(_json(value))
        self._filled += len(self._values[-1])
        return self.flush() if self._filled >= self._size else []

    def flush(self) -> list[File]:
        if not self._values:
            return []
        file = _script(f"{self._kind}-{self.count}", b"[\n%s\n]" % b",\n".join(self._values))
        self.count, self._values, self._filled = self.count + 1, [], 0
        return [file]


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
