"""The files of a report.

A page opened from disk may not fetch, but it may load scripts. So each data file is a script that
hands one JSON value to `receive` in `site/data.js`.
"""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.resources import files
from itertools import islice
from typing import Any

from adpipe.outputs.folder import IO_THREADS, File
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.report.comparison import Comparison, Comparisons
from adpipe.outputs.report.records import Entry, details_of, entry_of, searchable_text_of
from adpipe.outputs.report.thumbnails import Thumbnails
from adpipe.outputs.videos import Video, read_videos, vocabulary_of
from adpipe.store.formats import digest
from adpipe.store.location import Location
from adpipe.store.tables import Tables

PAGE = "index.html"
ASSETS = "adpipe-report"

_TABLE_NAMES = ("segments", "tags", "sponsors", "shots", "transcripts")
_DETAILS_PART_BYTES = 192 << 10  # a page of results loads one part a video
_TEXT_PART_BYTES = 2 << 20  # a search loads them all, one after another
_VIDEOS_AT_ONCE = 64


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
