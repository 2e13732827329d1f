"""Derives the tables' two indexes from the store: of every shot, and of every passage of words.

TABLES/_index/pictures/      a row a shot, with its `siglip` vector
TABLES/_index/words/         a row a passage, said or on screen
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from adpipe.encoders import siglip, text
from adpipe.errors import LostObject
from adpipe.inputs.entries import Entry
from adpipe.inputs.file_names import is_caption
from adpipe.outputs.search.passages import screen_passages, spoken_lines, spoken_passages
from adpipe.releases import REVISIONS
from adpipe.settings import Settings
from adpipe.stages.keys import Sources, keys_of
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.index import CatalogIndex, KnownFile
from adpipe.store.location import Location
from adpipe.store.overlap import overlapped, together
from adpipe.store.tables import Row, Tables, shard_of
from adpipe.store.vector_index import VectorIndex
from adpipe.store.vector_segments import Indexed
from adpipe.tasks import TASKS, all_tasks
from adpipe.tasks.linking import shortest_first

_BASIS = ("content_hash", *(f"{task}_key" for task in TASKS))
# All that indexing and search read of `videos`.
COLUMNS = (
    *("video_id", "uri", "status", "duration_s", *_BASIS),
    *(f"{name}_key" for task in all_tasks() for name in task.shown_features),
    *(f"{task.name}_review_key" for task in all_tasks() if task.corrector),
)
_LINES_BYTES_A_SECOND = 200  # of video, as Python holds its lines

_VideoReader = tuple[str, Callable[[], FeatureRows]]


class Indexes(NamedTuple):
    pictures: VectorIndex
    words: VectorIndex

    @staticmethod
    def open(folders: Sequence[Location], videos: Mapping[str, Row]) -> "Indexes":
        """As they stand. They take anything new into the last folder."""
        bases = {
            video_id: " ".join([row[name] or "" for name in _BASIS])
            for video_id, row in videos.items()
            if row["status"] == "ok"
        }

        def opened(name: str, width: int) -> Callable[[], VectorIndex]:
            return lambda: VectorIndex([folder / name for folder in folders], width, bases)

        return Indexes(*together(opened("pictures", siglip.WIDTH), opened("words", text.WIDTH)))


def kept_up(
    tables: Tables,
    settings: Settings,
    videos: Mapping[str, Row],
    entries: Sequence[Entry],
    files: CatalogIndex,
) -> Indexes:
    """For the run that holds the tables."""
    listed = {entry.video_id: entry for entry in entries}

    def known(video_id: str) -> Sources | None:
        return keys_of(settings).known(listed[video_id], files) if video_id in listed else None

    reader = Reader(tables, settings, videos, known)
    indexes = reader.completed(Indexes.open([tables.index_folder], videos), listed)
    return Indexes(*(index.tidied() for index in indexes))


class Reader:
    """Reads videos' rows for the indexes. Without `known`, a caption file beside a video cannot be
    found, nor the vectors of its words: such rows are not final."""

    def __init__(
        self,
        tables: Tables,
        settings: Settings,
        videos: Mapping[str, Row],
        known: Callable[[str], Sources | None] = lambda video_id: None,
    ) -> None:
        self._tables, self._settings, self._videos, self._known = tables, settings, videos, known
        self._keys, self._sources = keys_of(settings), cache(self._find_sources)

    def completed(self, indexes: Indexes, listed: Mapping[str, Entry] | None = None) -> Indexes:
        pictures, words = indexes
        # In the order that `repeats` takes them, a first link can pass over the later segments.
        ids = sorted(pictures.lacking(listed or ()), key=lambda v: shortest_first(self._videos[v]))
        shots = self._entries(pictures, ((v, partial(self._feature, v, "siglip")) for v in ids))
        passages = self._entries(words, self._passage_readers(words.lacking(listed or ())))
        return Indexes(pictures.with_added(shots), words.with_added(passages))

    def _entries(self, index: VectorIndex, readers: Iterable[_VideoReader]) -> Iterator[Indexed]:
        def entry(reader: _VideoReader) -> Indexed | None:
            video_id, read = reader
            with suppress(LostObject):  # it is computed again, and indexed then
                return Indexed(video_id, index.bases[video_id], read(), self._sources(video_id)[1])
            return None

        return filter(None, overlapped(entry, readers))

    def _passage_readers(self, video_ids: list[str]) -> Iterator[_VideoReader]:
        shards = defaultdict(list)
        for video_id in video_ids:
            shards[shard_of(video_id)].append(video_id)

        def size(ids: list[str]) -> int:
            return int(_LINES_BYTES_A_SECOND * sum(self._videos[v]["duration_s"] or 0 for v in ids))

        groups = [shards[shard] for shard in sorted(shards)]
        found = overlapped(partial(spoken_lines, self._tables), groups, size)
        for ids, lines in zip(groups, found, strict=True):
            yield from ((v, partial(self._passages, v, lines.get(v))) for v in ids)

    def _passages(self, video_id: str, lines: list[Row] | None) -> FeatureRows:
        said = spoken_passages(lines, self._feature(video_id, "text")) if lines else FeatureRows()
        return FeatureRows.join([said, screen_passages(self._feature(video_id, "ocr"))])

    def _feature(self, video_id: str, name: str) -> FeatureRows:
        """No rows if it is not stored. Where releases differ, that of the published shots."""
        sources, shots_key = self._sources(video_id)[0], self._videos[video_id]["shots_key"]

        def has_other_shots(release: str) -> bool:
            shots = self._keys.refs(["shots"], sources, release).get("shots")
            return bool(shots and shots.key != shots_key)

        releases = sorted(REVISIONS, key=has_other_shots)
        ref = self._keys.stored_refs((name,), sources, releases).get(name)
        store = self._settings.store
        return store.read_all([ref])[ref] if ref and sources.has(ref) else FeatureRows()

    def _find_sources(self, video_id: str) -> tuple[Sources, bool]:
        row, known = self._videos[video_id], self._known(video_id)
        if known and known.content_hash == row["content_hash"]:
            return known, True
        file = KnownFile("", row["content_hash"])
        sources = Sources(captions=file) if is_caption(row["uri"]) else Sources(media=file)
        return sources.refreshed(self._settings.store), False
