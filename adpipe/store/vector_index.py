"""Timed vectors of a whole catalog, and the nearest of them to any other.

An index is a folder of segments, with no list of them to lose. A video's rows count while the
tables give it the basis that they were made from, so pruning and relabelling need no write here.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa

from adpipe.store.feature_rows import as_array
from adpipe.store.location import Location
from adpipe.store.overlap import for_each
from adpipe.store.vector_segments import Indexed, Segment, whole_segments, write_segment

SEGMENT_ROWS = 250_000  # bounds the memory of writing one
_LEAST_IN_USE = 0.75  # of a segment, or it is written again
_ROUGHNESS = 0.2  # by which codes may understate an inner product


class VectorIndex:
    """Rows are numbered through all segments. `bases` is by video id."""

    def __init__(
        self,
        folders: Iterable[Location],
        width: int,
        bases: Mapping[str, str],
        segments: list[Segment] | None = None,
    ) -> None:
        """Anything new is written in the last folder. `segments` are the folders', if in hand."""
        self._folders, self._width, self.bases = list(folders), width, bases
        if segments is None:
            segments = [s for folder in self._folders for s in whole_segments(folder, width)]
        self._segments = segments
        self._firsts = np.cumsum([0, *map(len, self._segments)])
        self._counts = np.concatenate([np.zeros(0, int), *(s.counts for s in self._segments)])
        self._offsets = np.append(0, self._counts.cumsum())
        self._ids, made_from, self._is_final = (
            [value for segment in self._segments for value in segment.videos[name].to_pylist()]
            for name in ("video_id", "basis", "is_final")
        )
        current = [n for n, video in enumerate(self._ids) if bases.get(video) == made_from[n]]
        self._numbers = {self._ids[n]: n for n in sorted(current, key=self._is_final.__getitem__)}
        self._is_used = np.zeros(len(self._ids), bool)
        self._is_used[list(self._numbers.values())] = True

    def __contains__(self, video_id: str) -> bool:
        return video_id in self._numbers

    def lacking(self, to_finish: Collection[str] = ()) -> list[str]:
        """The videos that it does not hold, or that are among `to_finish` and not final."""
        return [
            video_id
            for video_id in self.bases
            if (number := self._numbers.get(video_id)) is None
            or (video_id in to_finish and not self._is_final[number])
        ]

    def rows_of(self, video_id: str) -> slice:
        number = self._numbers[video_id]
        return slice(int(self._offsets[number]), int(self._offsets[number + 1]))

    def videos_of(self, rows: np.ndarray) -> list[str]:
        return [self._ids[n] for n in self._owners(rows).tolist()]

    def places_of(self, rows: np.ndarray) -> np.ndarray:
        """Among their own videos' rows."""
        return rows - self._offsets[self._owners(rows)]

    @cached_property
    def is_live(self) -> np.ndarray:
        return np.repeat(self._is_used, self._counts)

    @cached_property
    def start_s(self) -> np.ndarray:
        return self._times("start_s")

    @cached_property
    def end_s(self) -> np.ndarray:
        return self._times("end_s")

    @cached_property
    def text(self) -> pa.ChunkedArray:
        return pa.chunked_array([s.column("text") for s in self._segments], pa.large_string())

    def vectors(self, rows: np.ndarray | slice) -> np.ndarray:
        """float32 (rows, width)."""
        rows = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        found = np.empty((len(rows), self._width), np.float32)
        owners = np.searchsorted(self._firsts, rows, "right") - 1
        for n in np.unique(owners).tolist():
            found[owners == n] = self._segments[n].vectors(rows[owners == n] - self._firsts[n])
        return found

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """All live rows and their float16 vectors, in runs that need no copy."""
        for segment, first in zip(self._segments, self._firsts.tolist(), strict=False):
            is_live = self.is_live[first : first + len(segment)]
            edges = np.flatnonzero(np.diff(is_live, prepend=False, append=False))
            for start, stop in edges.reshape(-1, 2).tolist():
                yield np.arange(start, stop) + first, segment.all_vectors[start:stop]

    def candidates(
        self,
        queries: np.ndarray,
        count: int,
        allowed: np.ndarray,
        least: float = -np.inf,
        cells: int | None = None,
    ) -> np.ndarray:
        """(2, pairs): a query, and an allowed row whose inner product with it may reach `least`.

        Each segment gives a query its best `count`, roughly, from that many `cells` or from all.
        """
        pairs = [np.zeros((2, 0), int)]
        for segment, first in zip(self._segments, self._firsts.tolist(), strict=False):
            if (among := allowed[first : first + len(segment)]).any():
                rough, found = segment.nearest(queries, count, among, cells)
                is_kept = (found >= 0) & (rough >= least - _ROUGHNESS)
                pairs.append(np.array([np.nonzero(is_kept)[0], found[is_kept] + first]))
        return np.concatenate(pairs, axis=1)

    def with_added(self, entries: Iterable[Indexed]) -> VectorIndex:
        """Safe beside any other reader or writer."""
        return self._of([*self._segments, *self._written(entries)])

    def tidied(self) -> VectorIndex:
        """Joins segments of like size, and drops unused rows. Only for the tables' one writer."""
        edges = np.cumsum([0, *(len(segment.videos) for segment in self._segments)])
        spans = dict(zip(self._segments, map(slice, edges[:-1], edges[1:]), strict=True))
        used = {s: int((s.counts + 1) @ self._is_used[span]) for s, span in spans.items()}
        worn = {s for s in spans if used[s] < _LEAST_IN_USE * (s.counts + 1).sum()}
        small = sorted((s for s in spans if used[s] < SEGMENT_ROWS / 2), key=used.__getitem__)
        # A segment is joined with all the smaller ones once they have half of its size.
        below = np.cumsum([0, *(used[segment] for segment in small)])
        due = [n + 1 for n, segment in enumerate(small) if n and used[segment] <= 2 * below[n]]
        redone = [s for s in spans if s in worn or s in small[: max(due, default=0)]]
        kept = [segment for segment in spans if segment not in redone]
        names = {segment.name for segment in kept}
        unused = [f.location for f in self._folders[-1].files() if _stem(f.location) not in names]
        kept += self._written(
            entry
            for segment in redone
            if used[segment]
            for entry in segment.entries(np.flatnonzero(self._is_used[spans[segment]]).tolist())
        )
        for_each(Location.remove, unused)
        return self._of(kept)

    def _of(self, segments: list[Segment]) -> VectorIndex:
        is_same = segments == self._segments
        return self if is_same else VectorIndex(self._folders, self._width, self.bases, segments)

    def _written(self, entries: Iterable[Indexed]) -> Iterator[Segment]:
        held: list[Indexed] = []
        size = 0
        for entry in entries:
            if size >= SEGMENT_ROWS:
                yield write_segment(self._folders[-1], held, self._width)
                held, size = [], 0
            held.append(entry)
            size += len(entry.rows) + 1
        if held:
            yield write_segment(self._folders[-1], held, self._width)

    def _owners(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._offsets, rows, "right") - 1

    def _times(self, name: str) -> np.ndarray:
        return np.concatenate([np.zeros(0), *(as_array(s.column(name)) for s in self._segments)])


def _stem(file: Location) -> str:
    return file.name.partition(".")[0]
