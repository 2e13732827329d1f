"""Cuts a programme into scenes of any length, and tells programmes from the ads among them.

A way to cut is as likely as the exponential of its score: the weighted cues of each opening that
it takes, less a cost for each short scene. Long scenes all cost the same, so sums over every way
take linear time.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from adpipe.models.commercials import find_commercials
from adpipe.models.scenes.pieces import SLIVER_S
from adpipe.models.scenes.programme_cues import Openings
from adpipe.models.scenes.tiling import IMPOSSIBLE
from adpipe.store.feature_rows import FeatureRows

# `python -m benchmarks.programmes` prints these. A model trained on programmes has its own.
WEIGHTS = {
    "bias": -4.85, "short": -0.65, "cut": 1.47, "apart": 0.39, "stands out": 0.43, "held": 1.46,
    "drift": 1.24, "heading": 5.39, "pause": 1.71, "beside a title": 1.86, "slide": 6.48,
    "subject": 3.78,
}  # fmt: skip
LEARNED = "programme_weights"  # their name in such a model's card
_LONG_S = 30.0  # a scene that is shorter has a cost
_BOLDNESS = 0.85  # a guess raises F1 when its chance is over half of that F1: about 0.3
_REAL_DOUBT = 0.1  # smaller chances would add up, and leave no long scene with any score
_RIVALS = 16  # of each of a scene's ends, that count towards its score
SHORT_VIDEO_S, _NEARLY_ALL = 65.0, 0.8  # either makes a whole video an ad
_BLACK_GAP_S = 1.0  # less than this beside a commercial is no programme


class Stretch(NamedTuple):
    start_s: float
    end_s: float
    is_ad: bool


def stretches(features: Mapping[str, FeatureRows]) -> list[Stretch]:
    """A video as its commercials and the programme between them, in order."""
    start_s, end_s = float(features["siglip"].start_s[0]), float(features["siglip"].end_s[-1])
    if end_s <= SHORT_VIDEO_S:
        return [Stretch(start_s, end_s, is_ad=True)]
    spots = [spot for spot in find_commercials(features) if spot.selected]
    if any(spot.end_s - spot.start_s > _NEARLY_ALL * end_s for spot in spots):
        return [Stretch(start_s, end_s, is_ad=True)]
    found = []
    for spot in spots:
        if spot.start_s - start_s >= _BLACK_GAP_S:
            found.append(Stretch(start_s, spot.start_s, is_ad=False))
            start_s = spot.start_s
        found.append(Stretch(start_s, spot.end_s, is_ad=True))
        start_s = spot.end_s
    if end_s - start_s < _BLACK_GAP_S:
        return [*found[:-1], found[-1]._replace(end_s=end_s)]
    return [*found, Stretch(start_s, end_s, is_ad=False)]


def excerpt(features: Mapping[str, FeatureRows], stretch: Stretch) -> dict[str, FeatureRows]:
    """The rows that begin in the stretch, as a video of their own."""

    def part(rows: FeatureRows) -> FeatureRows:
        kept = slice(*np.searchsorted(rows.start_s, stretch[:2]))
        start_s, end_s = (times_s[kept] - stretch.start_s for times_s in (rows.start_s, rows.end_s))
        return FeatureRows(start_s, end_s, rows.values[kept], rows.text[kept], rows.notes)

    return {name: part(rows) for name, rows in features.items()}


class Cuttings:
    """Every way to cut at some of `edges_s`. `gains` has a score for each but the outer two."""

    def __init__(self, edges_s: np.ndarray, gains: np.ndarray, short: float) -> None:
        self.edges_s, self.gains, self.short = edges_s, np.pad(gains, 1), short
        self._before = self._sums(edges_s, self.gains, np.logaddexp)
        self._after = self._sums(-edges_s[::-1], self.gains[::-1], np.logaddexp)[::-1]
        self.log_total = self._before[-1]
        self.chances = np.exp(self._before + self._after - self.gains - self.log_total)

    @staticmethod
    def of(openings: Openings, weights: Mapping[str, float]) -> "Cuttings":
        gains = np.sum([weights[name] * cue for name, cue in openings.cues.items()], axis=0)
        return Cuttings(openings.edges_s, gains, weights["short"])

    def scenes(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges of the best scenes, and their scores."""
        kept = np.union1d(best := self.best(), np.flatnonzero(self.chances >= _REAL_DOUBT))
        doubted = Cuttings(self.edges_s[kept], self.gains[kept[1:-1]], self.short)
        spans = pairwise(np.searchsorted(kept, best))
        return self.edges_s[best], np.array([doubted.match_chance(*span) for span in spans])

    def best(self) -> np.ndarray:
        """The edges to cut at, with the first and the last."""
        totals = self._sums(self.edges_s, self.gains + _BOLDNESS, np.maximum)
        chosen = [len(totals) - 1]
        leads = totals == np.maximum.accumulate(totals)
        leaders = np.maximum.accumulate(np.arange(len(totals)) * leads)  # the best edge so far
        while edge := chosen[-1]:
            near = np.searchsorted(self.edges_s, self.edges_s[edge] - _LONG_S).clip(max=edge - 1)
            rivals = np.append(leaders[max(near - 1, 0)], np.arange(near, edge))
            costs = self._length_scores(self.edges_s[edge] - self.edges_s[rivals])
            chosen.append(rivals[np.argmax(totals[rivals] + costs)])
        return np.array(chosen[::-1])

    def match_chance(self, first: int, last: int) -> float:
        """That a scene matches the span between two edges, averaged over IoUs from 0.5 to 1."""
        start_s, end_s = self.edges_s[[first, last]]
        length_s, middle_s = end_s - start_s, (start_s + end_s) / 2
        starts = self._likeliest(start_s - length_s, middle_s)[:, None]
        ends = self._likeliest(middle_s, end_s + length_s)
        starts_s, ends_s = self.edges_s[starts], self.edges_s[ends]
        scores = self._before[starts] + self._length_scores(ends_s - starts_s) + self._after[ends]
        shared_s = np.minimum(ends_s, end_s) - np.maximum(starts_s, start_s)
        iou = shared_s / (np.maximum(ends_s, end_s) - np.minimum(starts_s, start_s))
        return min(1.0, float((np.exp(scores - self.log_total) * (2 * iou - 1).clip(0)).sum()))

    def shortness(self) -> float:
        """The expected sum over scenes: the slope of `log_total` by `short`."""
        total = 0.0
        for edge, near in enumerate(np.searchsorted(self.edges_s, self.edges_s - _LONG_S)):
            lengths_s = self.edges_s[edge] - self.edges_s[near:edge]
            scores = self._before[near:edge] + self._length_scores(lengths_s) + self._after[edge]
            total += np.exp(scores - self.log_total) @ _shortness(lengths_s)
        return total

    def _likeliest(self, from_s: float, to_s: float) -> np.ndarray:
        edges = np.arange(*np.searchsorted(self.edges_s, [from_s, to_s]))
        return edges[np.argsort(-self.chances[edges])[:_RIVALS]]

    def _length_scores(self, lengths_s: np.ndarray) -> np.ndarray:
        return self.short * _shortness(lengths_s) + IMPOSSIBLE * (lengths_s < SLIVER_S)

    def _sums(self, edges_s: np.ndarray, gains: np.ndarray, add: np.ufunc) -> np.ndarray:
        """For each edge, the log sum or the best of the ways to cut up to it, and at it."""
        nears = np.searchsorted(edges_s, edges_s - _LONG_S).tolist()
        totals, earlier = np.zeros(len(edges_s)), np.full(len(edges_s) + 1, -np.inf)
        for edge, near in enumerate(nears[1:], 1):
            earlier[edge] = add(earlier[edge - 1], totals[edge - 1])
            short = totals[near:edge] + self._length_scores(edges_s[edge] - edges_s[near:edge])
            totals[edge] = gains[edge] + add.reduce(short, initial=earlier[near])
        return totals


def _shortness(lengths_s: np.ndarray) -> np.ndarray:
    return np.log(_LONG_S / lengths_s.clip(SLIVER_S, _LONG_S))
