"""Spans of time: one by one, and those of many videos as arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

# Videos are laid end to end, this far apart, so that one binary search serves them all.
_VIDEO_S = 2.0**21


class Span(NamedTuple):
    start_s: float
    end_s: float


class Scene(NamedTuple):
    start_s: float
    end_s: float
    tags: tuple[str, ...]


def iou(one: Span, other: Span) -> float:
    shared = min(one.end_s, other.end_s) - max(one.start_s, other.start_s)
    whole = max(one.end_s, other.end_s) - min(one.start_s, other.start_s)
    return shared / whole if shared > 0 else 0.0


class Timed(Protocol):
    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...


@dataclass(frozen=True)
class Spans:
    video: np.ndarray  # the video's number
    start_s: np.ndarray
    end_s: np.ndarray

    @staticmethod
    def of(videos: Iterable[Sequence[Timed]]) -> Spans:
        rows = [(n, span.start_s, span.end_s) for n, spans in enumerate(videos) for span in spans]
        video, start_s, end_s = np.array(rows, dtype=float).reshape(-1, 3).T
        return Spans(video.astype(np.int64), start_s, end_s)

    def __len__(self) -> int:
        return len(self.video)

    def __getitem__(self, rows: np.ndarray) -> Spans:
        return Spans(self.video[rows], self.start_s[rows], self.end_s[rows])

    def ordered(self) -> Spans:
        return self[np.lexsort((self.end_s, self.start_s, self.video))]


def position(video: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """A place on the line of all videos. Exact enough to search by, not to measure with."""
    return video * _VIDEO_S + time_s


def covered_s(spans: Spans, truth: Spans) -> np.ndarray:
    """How much of each span lies inside true spans, which are ordered and do not overlap."""
    if not len(truth):
        return np.zeros(len(spans))
    starts, lengths = position(truth.video, truth.start_s), truth.end_s - truth.start_s
    before = np.cumsum(lengths) - lengths

    def covered_until(time_s: np.ndarray) -> np.ndarray:
        place = position(spans.video, time_s)
        row = np.maximum(np.searchsorted(starts, place, side="right") - 1, 0)
        return before[row] + np.clip(place - starts[row], 0, lengths[row])

    return covered_until(spans.end_s) - covered_until(spans.start_s)


def overlaps(guesses: Spans, truth: Spans) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(guess, true span, IoU) of every pair with IoU near 0.5 or more: by guess, best first.

    True spans are ordered and do not overlap. Such a pair's true span holds the guess's middle,
    so two candidates a guess are enough.
    """
    middles = position(guesses.video, (guesses.start_s + guesses.end_s) / 2 + 1e-4)
    last = np.searchsorted(position(truth.video, truth.start_s), middles, side="right") - 1
    guess = np.tile(np.arange(len(guesses)), 2)
    true = np.concatenate([last, last - 1])
    guess, true = guess[true >= 0], true[true >= 0]
    one, other = guesses[guess], truth[true]
    shared = np.minimum(one.end_s, other.end_s) - np.maximum(one.start_s, other.start_s)
    union = (one.end_s - one.start_s) + (other.end_s - other.start_s) - shared
    iou = shared / np.maximum(union, 1e-12)
    near = np.flatnonzero((one.video == other.video) & (iou > 0.49))
    near = near[np.lexsort((-iou[near], guess[near]))]
    return guess[near], true[near], iou[near]


def greedy_matches(guess: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The guesses that win when pairs are taken in the given order, each side at most once."""
    winners = [guess[:0]]
    while len(guess):
        # A pair that comes first for both of its sides is one that a plain loop would take.
        firsts = [np.unique(side, return_index=True)[1] for side in (guess, true)]
        taken = np.intersect1d(firsts[0], firsts[1], assume_unique=True)
        winners.append(guess[taken])
        free = ~np.isin(guess, guess[taken]) & ~np.isin(true, true[taken])
        guess, true = guess[free], true[free]
    return np.sort(np.concatenate(winners))


def f1(matched: int, guessed: int, true: int) -> float:
    """1 when there was nothing to find and nothing was guessed."""
    return 2 * matched / (guessed + true) if guessed + true else 1.0
