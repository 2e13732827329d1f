"""Turns a catalog's matches into airings, and airings into clips.

All videos lie on one line of time, each at its own base. A stretch's *footage* is where on that
line it was first seen, so that any two airings can be compared, whichever matches led to them.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, product
from math import inf
from typing import NamedTuple

import numpy as np

from adpipe.media.chunks import MAX_DURATION_S
from adpipe.tasks.repeats.chaining import LONGEST_AD_S, SHORTEST_S
from adpipe.tasks.repeats.matching import Interval, Match

_APART_S = 2 * MAX_DURATION_S  # between bases
_SLACK_S = 0.5  # by which an edge may be out
_GAP_S, _SKIPPED_S = 1.5, 20.0  # that an airing may have: unmatched, and left out by a cut-down
_CARD_S = 7.0
_DEEPEST = 16  # copies of copies
# An airing is parted at a seam whose sides look less alike than it takes to be related. That is
# less where a short file holds both sides, by its length: the longer, the likelier to be a break.
_RELATED = 0.86
_HOLDERS_S = 35.0, 65.0, 90.0
# By how many of the two sides are shorter files, shown uncut.
_RELATED_IF_HELD = (0.0, 0.75, _RELATED), (0.0, 0.8, 0.95), (_RELATED, 0.9, 1.0)
_ACROSS_A_GAP = 0.03


class Airing(NamedTuple):
    video_id: str
    start_s: float
    end_s: float
    score: float


class _Stretch(NamedTuple):
    start: float
    end: float
    footage: list[Interval]

    @property
    def repeated_s(self) -> float:
        return sum(end - start for start, end in self.footage)


class _Shelf:
    """Spans of the line, each with an owner."""

    def __init__(self) -> None:
        self._by_minute: dict[int, list[tuple[float, float, int]]] = defaultdict(list)

    def add(self, spans: Iterable[Interval], owner: int) -> None:
        for minute, start, end in _by_minute(spans):
            self._by_minute[minute].append((start, end, owner))

    def shared_s(self, spans: Iterable[Interval]) -> dict[int, float]:
        found: dict[int, float] = defaultdict(float)
        for minute, start, end in _by_minute(spans):
            for other_start, other_end, owner in self._by_minute.get(minute, ()):
                if other_start < end and start < other_end:
                    found[owner] += min(end, other_end) - max(start, other_start)
        return found

    def owners(self, at: float) -> set[int]:
        return set(self.shared_s([(at, at + 1e-3)]))


def find_clips(
    matches: Mapping[str, Sequence[Match]], durations_s: Mapping[str, float]
) -> list[list[Airing]]:
    """Each clip's airings, the longest first."""
    line = _Line(matches, durations_s)
    stretches = sorted(line.stretches(), key=lambda one: (-round(one.repeated_s), one.start))
    shelf, clips = _Shelf(), list[list[_Stretch]]()
    for stretch in (stretch for stretch in stretches if not line.is_a_card(stretch)):
        shared_s = shelf.shared_s(stretch.footage)
        best = max(shared_s, key=shared_s.__getitem__, default=None)
        if best is not None and shared_s[best] >= stretch.repeated_s / 2:
            clips[best].append(stretch)
        else:
            shelf.add(stretch.footage, len(clips))
            line.note_card(stretch.footage, -1 - len(clips))
            clips.append([stretch])
    airings = ([line.airing(*span) for span in _whole_airings(clip)] for clip in clips)
    return [clip for clip in airings if len(clip) > 1]


def _whole_airings(clip: Sequence[_Stretch]) -> list[Interval]:
    """The bits of an ad that a cut-down used are one airing, if they are too brief to stand."""
    spans: list[Interval] = []
    was_brief = False
    for start, end, _ in sorted(clip):
        is_brief = end - start < SHORTEST_S
        if (is_brief or was_brief) and spans and start - spans[-1][1] <= _SKIPPED_S:
            start = spans.pop()[0]
        spans.append((start, end))
        was_brief = is_brief
    return sorted((s for s in spans if s[1] - s[0] >= SHORTEST_S), key=lambda s: s[0] - s[1])


class _Line:
    def __init__(
        self, matches: Mapping[str, Sequence[Match]], durations_s: Mapping[str, float]
    ) -> None:
        origins = {match.origin for found in matches.values() for match in found}
        self._ids = sorted(origins | {video_id for video_id in matches if matches[video_id]})
        self._durations_s = [durations_s[video_id] for video_id in self._ids]
        bases = {video_id: _APART_S * number for number, video_id in enumerate(self._ids)}
        self._copies: list[tuple[float, float, float, float]] = []  # start, end, shift, score
        spans: list[Interval] = []
        seams: list[tuple[float, float]] = []
        for video_id in self._ids:
            for match in matches.get(video_id, ()):
                start, end = bases[video_id] + match.start_s, bases[video_id] + match.end_s
                shift = bases[match.origin] + match.origin_start_s - start
                self._copies.append((start, end, shift, match.score))
                spans += [(start, end), (start + shift, end + shift)]
                seams += zip((*spans[-2], *spans[-1]), match.seams, strict=True)
        self._starts = [copy[0] for copy in self._copies]
        self._runs = _joined(spans, _SLACK_S / 2)
        self._likeness = {self._key(*self._sides(at, at)): alike for at, alike in seams}
        inner = (self._sides(at, at) for at, _ in seams)
        self._inner = sorted({round(a + _SLACK_S, 1) for a, b in inner if _is_next(a, b)})
        self._files, self._cards = _Shelf(), _Shelf()
        for number in sorted(range(len(self._ids)), key=lambda n: -self._durations_s[n]):
            if self._durations_s[number] <= LONGEST_AD_S:
                self._note_file(number)

    def footage(self, start: float, end: float, depth: int = _DEEPEST) -> list[tuple[float, ...]]:
        """Pieces in order, as a start, an end, and the shift to where each was first seen."""
        pieces: list[tuple[float, ...]] = []
        for first, last, shift, _ in self._copies_in(start, end) if depth else ():
            first, last = max(first, start), min(last, end)
            if first < last:
                pieces += [(start, first, 0.0)] if start < first else []
                seen = self.footage(first + shift, last + shift, depth - 1)
                pieces += [(a - shift, b - shift, shift + more) for a, b, more in seen]
                start = last
        return [*pieces, (start, end, 0.0)] if start < end else pieces

    def stretches(self) -> Iterator[_Stretch]:
        """Of repeated footage, parted where one thing ends and another begins."""
        held: list[Interval] = []
        for start, end in (part for run in self._runs for part in self._parts(*run)):
            if held and not self._continues(held, start, end):
                yield self._stretch(held)
                held = []
            held.append((start, end))
        if held:
            yield self._stretch(held)

    def is_a_card(self, stretch: _Stretch) -> bool:
        """Ads that only end alike have nothing in common worth a row."""
        length_s, number = stretch.repeated_s, _video(stretch.start)
        if 2 * length_s > self._durations_s[number] + _SLACK_S:
            return False
        holders, ends = (shelf.shared_s(stretch.footage) for shelf in (self._files, self._cards))
        holders = {file: held_s for file, held_s in holders.items() if held_s > 0.8 * length_s}
        if any(2 * length_s > self._durations_s[f] + _SLACK_S or f not in ends for f in holders):
            return False
        # Where files end with it, it may be longer than a card usually is.
        is_shared_end = len(holders) > 1 and number in holders
        return is_shared_end or max(ends.values(), default=0) > 0.8 * length_s

    def note_card(self, footage: Sequence[Interval], owner: int) -> None:
        length_s, (start, end) = sum(b - a for a, b in footage), footage[-1]
        if length_s <= LONGEST_AD_S:
            self._cards.add([(max(start, end - min(_CARD_S, length_s / 2)), end)], owner)

    def airing(self, start: float, end: float) -> Airing:
        """Footage is sure to be itself, where it was first seen."""
        number, copies = _video(start), self._copies_in(start, end)
        doubt = sum((1 - s) * max(min(b, end) - max(a, start), 0) for a, b, _, s in copies)
        start_s, end_s = (round(at - number * _APART_S, 1) for at in (start, end))
        end_s = min(end_s, self._durations_s[number])
        return Airing(self._ids[number], start_s, end_s, round(1 - doubt / (end - start), 3))

    def _copies_in(self, start: float, end: float) -> list[tuple[float, float, float, float]]:
        first = max(bisect_right(self._starts, start) - 1, 0)
        return self._copies[first : bisect_left(self._starts, end)]

    def _spans(self, start: float, end: float) -> list[Interval]:
        pieces = self.footage(start, end)
        return [(a + shift, b + shift) for a, b, shift in pieces if b - a > _SLACK_S / 2]

    def _note_file(self, number: int) -> None:
        """A short file may be an ad, which then says where that ad begins and ends."""
        start, length_s = number * _APART_S, self._durations_s[number]
        footage = self._spans(start, start + length_s)
        shared_s = self._files.shared_s(footage)
        twins = (n for n in shared_s if self._durations_s[n] < length_s + _GAP_S)
        if footage and not any(shared_s[twin] > length_s - _GAP_S for twin in twins):
            self._files.add(footage, number)
            self.note_card(footage, number)

    def _parts(self, start: float, end: float) -> Iterator[Interval]:
        """Cut at every seam, of this airing or of any other."""
        cuts = [start]
        for first, last, shift in self.footage(start, end):
            inside = (
                bisect_left(self._inner, at + shift) for at in (first + _SLACK_S, last - _SLACK_S)
            )
            for at in (*(at - shift for at in self._inner[slice(*inside)]), last):
                if cuts[-1] + _SLACK_S < at < end - _SLACK_S:
                    cuts.append(at)
        return pairwise([*cuts, end])

    def _continues(self, held: Sequence[Interval], start: float, end: float) -> bool:
        last, number = held[-1][1], _video(start)
        is_short = self._durations_s[number] <= LONGEST_AD_S
        is_parted = start > last + _GAP_S
        if _video(last) != number or (is_parted and not is_short):
            return False
        before, after = self._sides(last, start)
        if after < before and self._has_shown(held, (start + end) / 2):
            return False
        likeness = min(self._seam(*self._sides(at, at)) for at in {last, start})
        gap_in_s = self._durations_s[number] if is_parted else 0
        return likeness >= self._least_likeness(before, after, gap_in_s)

    def _least_likeness(self, before: float, after: float, gap_in_s: float) -> float:
        """`gap_in_s` is the length of the file, if the two sides have a gap between them there."""
        left, right = self._files.owners(before), self._files.owners(after)
        ending = self._cards.owners(after)
        holders = (left & right) - (self._cards.owners(before) - ending)
        if not holders:
            return inf if left or right else _RELATED
        both_s, holder = min((self._durations_s[file], file) for file in holders)
        if both_s < gap_in_s - _GAP_S:  # two airings of a shorter file
            return inf
        shorter = (file for file in left ^ right if self._durations_s[file] < both_s - _GAP_S)
        is_long = both_s > _HOLDERS_S[1]  # and so likelier to air cut-downs than to have them
        uncut = {file for file in shorter if is_long or not self._is_cut_from(file, holder)}
        sides = bool(uncut & left) + bool(uncut & right and holder not in ending)
        bound = np.interp(both_s, _HOLDERS_S, _RELATED_IF_HELD[sides])
        return float(bound) + _ACROSS_A_GAP * bool(gap_in_s)

    def _is_cut_from(self, file: int, holder: int) -> bool:
        """Whether they match in pieces, none of which is most of the file."""
        lengths_s = [
            end - start
            for one, other in ((file, holder), (holder, file))
            for start, end, shift, _ in self._copies_in(one * _APART_S, (one + 0.5) * _APART_S)
            if (_video(start), _video(start + shift)) == (one, other)
        ]
        return max(lengths_s, default=inf) < 0.8 * self._durations_s[file]

    def _has_shown(self, held: Sequence[Interval], at: float) -> bool:
        seen, recent = self._first_seen(at), max(held[0][0], at - 2 * LONGEST_AD_S)
        return any(a < seen < b for a, b in self._spans(recent, held[-1][1]))

    def _seam(self, before: float, after: float) -> float:
        """How alike two pieces of footage look where they meet."""
        left, right = self._key(before, after)
        near = product((left, left - 1, left + 1), (right, right - 1, right + 1))
        return next((self._likeness[key] for key in near if key in self._likeness), 1.0)

    def _sides(self, end: float, start: float) -> Interval:
        return self._first_seen(end - _SLACK_S), self._first_seen(start + _SLACK_S)

    def _first_seen(self, at: float) -> float:
        return at + self.footage(at, at + 1e-3)[0][2]

    def _stretch(self, parts: Sequence[Interval]) -> _Stretch:
        footage = [span for run in _joined(parts, 0) for span in self._spans(*run)]
        return _Stretch(parts[0][0], parts[-1][1], footage or list(parts))

    @staticmethod
    def _key(before: float, after: float) -> tuple[int, int]:
        return round(before / _SLACK_S), round(after / _SLACK_S)


def _video(at: float) -> int:
    return int((at + _SLACK_S) // _APART_S)


def _is_next(before: float, after: float) -> bool:
    return abs(after - before - 2 * _SLACK_S) < _SLACK_S


def _joined(spans: Iterable[Interval], gap_s: float) -> list[Interval]:
    runs: list[Interval] = []
    for start, end in sorted(spans):
        if runs and start <= runs[-1][1] + gap_s:
            runs[-1] = runs[-1][0], max(end, runs[-1][1])
        else:
            runs.append((start, end))
    return runs


def _by_minute(spans: Iterable[Interval]) -> Iterator[tuple[int, float, float]]:
    for start, end in spans:
        for minute in range(int(start // 60), int(end // 60) + 1):
            yield minute, max(start, 60 * minute), min(end, 60 * minute + 60)
