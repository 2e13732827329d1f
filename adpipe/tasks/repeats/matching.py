"""Finds the stretches of a video that copy footage which the catalog had before it.

The index proposes shots that look the same, and their prints decide. A shot that proves to be a
copy is not proposed in turn, so a thousand airings make a thousand matches, not half a million.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from math import ceil
from typing import NamedTuple

import numpy as np

from adpipe.errors import LostObject
from adpipe.media.chunks import PRINTS_A_CHUNK, PRINTS_A_SECOND
from adpipe.store.feature_rows import unit
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.overlap import for_each
from adpipe.store.vector_index import VectorIndex
from adpipe.store.vector_segments import exactly_nearest
from adpipe.tasks.repeats.aligning import Footage, Pair, Piece
from adpipe.tasks.repeats.chaining import SHORTEST_PIECE, chain

_NEAR, _NEAR_IN_ONE_VIDEO = 0.78, 0.88  # cosines of SigLIP vectors
_CANDIDATES, _CELLS, _QUERIES = 3, 8, 512
# A large catalog has look-alikes for every shot, so only the likeliest are tried.
_TRIES_A_SHOT, _FAILURES, _FAILURES_A_MINUTE = 3, 4, 4
_LARGE_SHOTS = 1_000_000  # a smaller catalog can afford more failures, in proportion
_COPIED = 0.8  # of a shot
_SIDE_S = 12.0  # on each side of a seam
_CACHED_PARTS = 256

Interval = tuple[float, float]


class Match(NamedTuple):
    """A stretch of the video that copies one of `origin`."""

    start_s: float
    end_s: float
    origin: str
    origin_start_s: float
    score: float
    # How alike the two sides look: at its start and end, and then at those in the origin.
    seams: Sequence[float]


class _Proposal(NamedTuple):
    """A row of the index, and a row of `origin` that looks like it."""

    row: int
    other: int
    origin: str


class Matcher:
    def __init__(
        self, index: VectorIndex, store: FeatureStore, prints: Callable[[str], FeatureRef]
    ) -> None:
        self._index, self._store, self._prints = index, store, prints
        self._is_origin = np.zeros(len(index.is_live), bool)
        self._part = lru_cache(_CACHED_PARTS)(self._read_part)
        self._footage = lru_cache(_CACHED_PARTS)(self._open_footage)

    def admit(self, video_id: str, copied: Sequence[Interval]) -> None:
        """Lets later videos match this one, but not where it is itself a copy."""
        rows = self._index.rows_of(video_id)
        self._is_origin[rows] = self._shares(rows, copied) < _COPIED

    def matches(
        self, video_id: str, spans: Sequence[Interval], known: Sequence[Match]
    ) -> tuple[list[Match], bool]:
        """The `known` ones and any that shots in `spans` lead to, in order and apart; and whether
        all the prints that it wanted could be read."""
        rows, found, lost = self._index.rows_of(video_id), list(known), set()
        self._is_origin[rows] = False
        proposed = self._proposals(video_id, rows, np.flatnonzero(self._shares(rows, spans)))
        if not proposed:
            return found, True
        if not self._store.root.is_local:  # the first few are nearly always tried
            for_each(self._fetch, {video_id, *(origin for *_, origin in proposed[:_FAILURES])})
        copy, tries = self._footage(video_id), Counter[int]()
        is_taken = np.zeros(copy.steps, bool)
        for match in known:
            is_taken[slice(*(round(at_s * PRINTS_A_SECOND) for at_s in match[:2]))] = True
        failures = _FAILURES + _FAILURES_A_MINUTE * copy.steps / PRINTS_A_SECOND / 60
        failures *= max(_LARGE_SHOTS / len(self._is_origin), 1)
        for row, other, origin in proposed:
            shot = self._steps(row)
            free = shot.start + np.flatnonzero(~is_taken[shot.start : shot.stop])
            if len(free) < SHORTEST_PIECE or tries[row] == _TRIES_A_SHOT or origin in lost:
                continue
            tries[row] += 1
            longest = max(np.split(free, np.flatnonzero(np.diff(free) > 1) + 1), key=len)
            shot = range(int(longest[0]), int(longest[-1]) + 1)
            pair = Pair(copy, self._footage(origin))
            try:
                pieces = chain(pair, shot, self._steps(other), is_taken, origin == video_id)
            except LostObject:
                lost.add(origin)
                continue
            if (failures := failures - (not pieces)) < 1:
                break
            for piece in pieces:
                is_taken[piece.first : piece.after] = True
                found.append(self._match(video_id, origin, piece))
        return sorted(found), not lost

    def _shares(self, rows: slice, spans: Sequence[Interval]) -> np.ndarray:
        """Of each shot, that lie in spans which do not overlap."""
        start_s, end_s = self._index.start_s[rows], self._index.end_s[rows]
        if not spans:
            return np.zeros(len(start_s))
        edges_s = np.ravel(sorted(spans))
        inside_s = np.append(0, np.diff(edges_s) * (np.arange(1, len(edges_s)) % 2)).cumsum()
        before_s, until_s = np.interp([start_s, end_s], edges_s, inside_s)
        return (until_s - before_s) / (end_s - start_s).clip(1e-3)

    def _proposals(self, video_id: str, rows: slice, shots: np.ndarray) -> list[_Proposal]:
        """The likeliest first. Shots whose best matches have one shift back each other up."""
        vectors = self._index.vectors(rows)
        found: list[tuple[int, int, float]] = []
        for first in range(0, len(shots), _QUERIES):
            batch = shots[first : first + _QUERIES]
            queries = vectors[batch]
            asked, others = self._index.candidates(
                queries, _CANDIDATES, self._is_origin, _NEAR, _CELLS
            )
            likeness = np.vecdot(queries[asked], self._index.vectors(others))
            pairs = zip(batch[asked] + rows.start, others, likeness, strict=True)
            found += (pair for pair in pairs if pair[2] >= _NEAR)
            is_earlier = np.arange(len(vectors)) < batch[:, None]
            likeness, own = exactly_nearest(queries, vectors, _CANDIDATES, is_earlier)
            asked = batch[np.nonzero(is_near := likeness >= _NEAR_IN_ONE_VIDEO)[0]] + rows.start
            found += zip(asked, own[is_near] + rows.start, likeness[is_near], strict=True)
        origins = self._index.videos_of(np.array([other for _, other, _ in found], int))
        start_s, end_s = self._index.start_s, self._index.end_s
        lines = [
            (origin, round((start_s[other] - start_s[row]) / 2))
            for (row, other, _), origin in zip(found, origins, strict=True)
        ]
        best = {found[n][0]: lines[n] for n in np.argsort([likeness for *_, likeness in found])}
        in_line, ranked = Counter(best.values()), []
        for (row, other, likeness), (origin, shift) in zip(found, lines, strict=True):
            length_s = min(end_s[row] - start_s[row], end_s[other] - start_s[other], 5)
            promise = likeness + 0.01 * (min(in_line[origin, shift], 5) + length_s)
            promise -= 0.03 * (origin == video_id)  # a video is full of its own look-alikes
            ranked.append((-round(promise, 4), origin, _Proposal(int(row), int(other), origin)))
        return [proposal for *_, proposal in sorted(ranked)]

    def _match(self, video_id: str, origin: str, piece: Piece) -> Match:
        steps = np.array([piece.first, piece.after]) + np.array([[0], [piece.shift]])
        ours_s, theirs_s = (steps / PRINTS_A_SECOND).tolist()
        seams = [self._likeness_across(video_id, at_s) for at_s in ours_s]
        seams += [self._likeness_across(origin, at_s) for at_s in theirs_s]
        return Match(ours_s[0], ours_s[1], origin, theirs_s[0], round(piece.score, 3), seams)

    def _likeness_across(self, video_id: str, at_s: float) -> float:
        """Of the shots before and after a moment; 0 at the video's ends."""
        rows = self._index.rows_of(video_id)
        start_s, end_s = self._index.start_s[rows], self._index.end_s[rows]
        before = np.flatnonzero((start_s < at_s - 0.4) & (end_s > at_s - _SIDE_S)) + rows.start
        after = np.flatnonzero((end_s > at_s + 0.4) & (start_s < at_s + _SIDE_S)) + rows.start
        if not len(before) or not len(after):
            return 0.0
        left, right = (unit(self._index.vectors(side).sum(axis=0)) for side in (before, after))
        return round(float(left @ right), 2)

    def _steps(self, row: int) -> range:
        times_s = self._index.start_s[row], self._index.end_s[row]
        first, after = (ceil(time_s * PRINTS_A_SECOND - 1e-3) for time_s in times_s)
        return range(first, max(after, first + 1))

    def _fetch(self, video_id: str) -> None:
        with suppress(LostObject):  # it is met again
            if (footage := self._footage(video_id)).parts == 1:
                footage.part(0)

    def _open_footage(self, video_id: str) -> Footage:
        end_s = self._index.end_s[self._index.rows_of(video_id).stop - 1]
        steps = max(ceil(end_s * PRINTS_A_SECOND - 1e-3), 1)
        ref = self._prints(video_id)
        parts = self._store.finished(ref.source).get(ref.label, 1) if steps > PRINTS_A_CHUNK else 1
        return Footage(steps, parts, partial(self._part, ref, parts))

    def _read_part(self, ref: FeatureRef, parts: int, number: int) -> np.ndarray:
        return self._store.read_part(ref, number, number == parts - 1).values
