"""Finds the stretches of a video that copy footage which the catalog had before it.

The index proposes shots that look the same, and their prints decide. A shot that proves to be a
copy is not proposed in turn, so a thousand airings make a thousand matches, not half a million.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from math import ceil
from typing import NamedTuple

import numpy as np

from adpipe.media.chunks import PRINTS_A_CHUNK, PRINTS_A_SECOND
from adpipe.store.feature_rows import unit
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.vector_index import VectorIndex
from adpipe.store.vector_segments import exactly_nearest
from adpipe.tasks.repeats.aligning import Footage, Pair, Piece, best_fit

SHORTEST_S = 2.8  # three seconds, less what the edges may be out by
LONGEST_AD_S = 125.0

_NEAR, _NEAR_IN_ONE_VIDEO = 0.78, 0.88  # cosines of SigLIP vectors
_CANDIDATES, _CELLS, _QUERIES = 3, 8, 512
# A large catalog has look-alikes for every shot, so only the likeliest are tried.
_TRIES_A_SHOT, _FAILURES, _FAILURES_A_MINUTE = 3, 4, 4
_LARGE_SHOTS = 1_000_000  # a smaller catalog can afford more failures, in proportion
# In steps of the prints.
_WINDOW, _CONTEXT, _NEXT_WINDOW, _SHORTEST_PIECE = 50, 8, 8, 5
_RHYTHM = 150  # a dance or a light show comes round again this soon, and nearly the same
_LEAST_FIT, _LEAST_NEXT_FIT = 0.5, 1.2
_LEAST_CHANGES = 12  # three cuts, or over a second of movement
_LIKELY, _SURE = 0.6, 0.95  # scores of a piece
_LEAST_SCORE = (3.0, 12.0), (0.82, 0.65)  # by seconds: a brief likeness may be chance
_COPIED = 0.8  # of a shot
_SIDE_S = 12.0  # on each side of a seam
_CACHED_PARTS = 256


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

    def admit(self, video_id: str, matches: Sequence[Match]) -> None:
        """Lets later videos match this one."""
        rows = self._index.rows_of(video_id)
        if not matches:
            self._is_origin[rows] = True
            return
        start_s, end_s = self._index.start_s[rows], self._index.end_s[rows]
        edges_s = np.ravel([match[:2] for match in matches])
        copied_until = np.append(0, np.diff(edges_s) * (np.arange(1, len(edges_s)) % 2)).cumsum()
        copied_s = np.diff(np.interp([start_s, end_s], edges_s, copied_until), axis=0)[0]
        self._is_origin[rows] = copied_s < _COPIED * (end_s - start_s)

    def matches(self, video_id: str) -> list[Match]:
        """In order, and apart. Raises LostObject."""
        rows = self._index.rows_of(video_id)
        proposed = self._proposals(video_id, rows) if rows.stop > rows.start else []
        if not proposed:
            return []
        copy, found = self._footage(video_id), []
        is_taken, tries = np.zeros(copy.steps, bool), Counter[int]()
        failures = _FAILURES + _FAILURES_A_MINUTE * copy.steps / PRINTS_A_SECOND / 60
        failures *= max(_LARGE_SHOTS / len(self._is_origin), 1)
        for row, other, origin in proposed:
            shot = self._steps(row)
            free = shot.start + np.flatnonzero(~is_taken[shot.start : shot.stop])
            if len(free) < _SHORTEST_PIECE or tries[row] == _TRIES_A_SHOT:
                continue
            tries[row] += 1
            longest = max(np.split(free, np.flatnonzero(np.diff(free) > 1) + 1), key=len)
            shot = range(int(longest[0]), int(longest[-1]) + 1)
            pair = Pair(copy, self._footage(origin))
            pieces = _chain(pair, shot, self._steps(other), is_taken, origin == video_id)
            if (failures := failures - (not pieces)) < 1:
                break
            for piece in pieces:
                is_taken[piece.first : piece.after] = True
                found.append(self._match(video_id, origin, piece))
        return sorted(found)

    def _proposals(self, video_id: str, rows: slice) -> list[_Proposal]:
        """The likeliest first. Shots whose best matches have one shift back each other up."""
        vectors = self._index.vectors(rows)
        found: list[tuple[int, int, float]] = []
        for first in range(0, len(vectors), _QUERIES):
            queries = vectors[first : first + _QUERIES]
            asked, others = self._index.candidates(
                queries, _CANDIDATES, self._is_origin, _NEAR, _CELLS
            )
            likeness = np.vecdot(queries[asked], self._index.vectors(others))
            pairs = zip(asked + first + rows.start, others, likeness, strict=True)
            found += (pair for pair in pairs if pair[2] >= _NEAR)
            is_earlier = np.arange(len(vectors)) < np.arange(first, first + len(queries))[:, None]
            likeness, own = exactly_nearest(queries, vectors, _CANDIDATES, is_earlier)
            asked = np.nonzero(is_near := likeness >= _NEAR_IN_ONE_VIDEO)[0] + first + rows.start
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

    def _footage(self, video_id: str) -> Footage:
        end_s = self._index.end_s[self._index.rows_of(video_id).stop - 1]
        steps = max(ceil(end_s * PRINTS_A_SECOND - 1e-3), 1)
        return Footage(steps, partial(self._part, self._prints(video_id), steps))

    def _read_part(self, ref: FeatureRef, steps: int, number: int) -> np.ndarray:
        return self._store.read_part(ref, number, (number + 1) * PRINTS_A_CHUNK >= steps).values


def _chain(
    pair: Pair, shot: range, other: range, is_taken: np.ndarray, is_own: bool
) -> list[Piece]:
    """The piece that two shots are in, and any next to it from nearby in the origin, as those of
    a cut-down are. None unless together they prove a repeat."""

    def grown(step: int, shift: int) -> Piece | None:
        if not 0 <= step < len(is_taken) or is_taken[step] or (is_own and shift >= 0):
            return None
        before, after = np.flatnonzero(is_taken[:step]), np.flatnonzero(is_taken[step:])
        first = int(before[-1]) + 1 if len(before) else 0
        stop = step + int(after[0]) if len(after) else len(is_taken)
        piece = pair.grown(step, shift, range(first, stop))
        if piece and is_own:  # a stretch cannot copy itself
            piece = piece._replace(after=min(piece.after, piece.first - shift))
        return piece if piece and piece.after - piece.first >= _SHORTEST_PIECE else None

    def onwards(piece: Piece, way: int) -> Iterator[Piece]:
        reach, unproved = round(LONGEST_AD_S * PRINTS_A_SECOND), 0
        while unproved < 2:
            edge = piece.after + 1 if way > 0 else piece.first - 1 - _NEXT_WINDOW
            window, middle = range(edge, edge + _NEXT_WINDOW), edge + _NEXT_WINDOW // 2
            if not 0 <= middle < len(is_taken) or is_taken[middle]:
                return
            there, end = edge + piece.shift, edge - _WINDOW if is_own else pair.origin.steps
            over = range(max(there - reach, 0), min(there + reach, end))
            fit, shift = pair.slide(window, over) if over else (0.0, 0)
            if fit < _LEAST_NEXT_FIT or not (following := grown(middle, shift)):
                return
            if way > 0:
                following = following._replace(first=max(following.first, piece.after))
            else:
                following = following._replace(after=min(following.after, piece.first))
            if following.after - following.first < _SHORTEST_PIECE or following.score < _LIKELY:
                return
            yield (piece := following)
            unproved = 0 if piece.changes else unproved + 1

    step, shift, fit, pair = _placed(pair, shot, other)
    if fit < _LEAST_FIT:
        return []
    if not (seed := grown(step, shift)):
        return []
    if seed.score < _SURE:  # bars were judged by one shot, and roughly
        pair = pair.refined(_middle(range(seed.first, seed.after), 2 * _WINDOW), shift)
        seed = grown(step, shift)
    if not seed or not seed.changes or seed.score < _LIKELY:
        return []
    if is_own and -shift < _RHYTHM and seed.score < _SURE:
        return []
    pieces = [seed, *onwards(seed, -1), *onwards(seed, 1)]
    best = max(pieces, key=lambda piece: piece.changes)
    if best.score > seed.score + _SURE - _LIKELY:  # a look-alike has led to the real thing
        best = grown((best.first + best.after) // 2, best.shift) or best
        pieces = [best, *onwards(best, -1), *onwards(best, 1)]
    return pieces if _is_proof(pieces) else []


def _is_proof(pieces: Sequence[Piece]) -> bool:
    lengths_s = [(piece.after - piece.first) / PRINTS_A_SECOND for piece in pieces]
    score = np.average([piece.score for piece in pieces], weights=lengths_s)
    return bool(
        sum(lengths_s) >= SHORTEST_S
        and sum(piece.changes for piece in pieces) >= _LEAST_CHANGES
        and score >= np.interp(sum(lengths_s), *_LEAST_SCORE)
    )


def _placed(pair: Pair, shot: range, other: range) -> tuple[int, int, float, Pair]:
    """Slides the middle of the shorter shot along the longer. Gives a step of the copy that is in
    both, the shift, the fit, and the framing that has it."""
    pairs = pair.framings(_middle(shot, _CONTEXT), _middle(other, _CONTEXT))
    is_shorter = len(shot) <= len(other)
    middle = _middle(shot if is_shorter else other, _WINDOW)
    window, step = range(middle.start - _CONTEXT, middle.stop + _CONTEXT), middle[len(middle) // 2]
    if is_shorter:
        fit, shift, pair = best_fit(pairs, window, other)
        return step, shift, fit, pair
    fit, shift, pair = best_fit((Pair(*pair[::-1]) for pair in pairs), window, shot)
    return step + shift, -shift, fit, Pair(*pair[::-1])


def _middle(steps: range, most: int) -> range:
    first = max(len(steps) - most, 0) // 2
    return steps[first : first + most]
