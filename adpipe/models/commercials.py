"""Finds commercials from pictures and sound: a semi-Markov model of programme and spots.

Every run of shots gets a score, a weighted sum of its cues. A way to part the video is as likely
as the exponential of its spots' scores, and summing over all ways gives each run its chance.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from adpipe.models.commercial_cues import FEATURES, run_cues
from adpipe.models.commercial_seams import SOUND
from adpipe.store.feature_rows import FeatureRows

WEIGHTS_FILE = Path(__file__).with_suffix(".safetensors")
BREAK_COST = 2.0  # of leaving the programme: one spot after another costs nothing
_LEAST_CHANCE = 0.02  # of a candidate's exact edges
_WORDS_WEIGHT = 1.5  # not fitted: too little to make a spot of what does not look like one
_SOUND_COUNTS, _WORDS_COUNT = (
    1.0,
    0.25,
)  # as evidence: what it adds to a score; their share of a spot

Spoken = Sequence[tuple[float, float, float]]  # start, end and score: in order, and apart


@dataclass(frozen=True, slots=True)
class Spot:
    start_s: float
    end_s: float
    score: float
    selected: bool
    evidence: tuple[str, ...]


@dataclass(frozen=True)
class SpotModel:
    phrases: Mapping[str, np.ndarray]  # embedded by SigLIP2, (phrases, width) for each group
    weights: Mapping[str, float]  # by cue

    def save(self, path: Path) -> None:
        phrases = {name: v.astype(np.float16) for name, v in self.phrases.items()}
        weights = {name: np.array([v], np.float32) for name, v in self.weights.items()}
        safetensors.numpy.save_file(phrases | weights, path)

    @staticmethod
    @cache
    def shipped() -> SpotModel:
        stored = safetensors.numpy.load_file(WEIGHTS_FILE)
        return SpotModel(
            {name: rows.astype(np.float32) for name, rows in stored.items() if rows.ndim == 2},
            {name: weight.item() for name, weight in stored.items() if weight.ndim == 1},
        )


def find_commercials(
    features: Mapping[str, FeatureRows],
    spoken: Spoken | None = None,
    model: SpotModel | None = None,
) -> list[Spot]:
    """In order of time, and never overlapping. A score is the chance that it is advertising.

    `spoken` has the spans whose words sound like a produced spot's.
    """
    if not all(features.get(name) for name in FEATURES):
        return []
    model, shots = model or SpotModel.shipped(), features["siglip"]
    possible, cues = run_cues(features, model.phrases)
    firsts, further = np.nonzero(possible)
    scores, heard, sound = np.full(possible.shape, -np.inf), *np.zeros((2, *possible.shape))
    heard[possible] = _heard(spoken, shots.start_s[firsts], shots.end_s[firsts + further])
    terms = {name: weight * cues[name] for name, weight in model.weights.items()}
    sound[possible] = sum(term for name, term in terms.items() if name.startswith(SOUND))
    scores[possible] = sum(terms.values()) + _WORDS_WEIGHT * heard[possible]
    spots = []
    for first, last, score in sorted(_likeliest(run_chances(scores)[0], shots)):
        run, edges_s = (
            (first, last - first),
            (float(shots.start_s[first]), float(shots.end_s[last])),
        )
        counted = {
            "speech": heard[run] > _WORDS_COUNT,
            "picture": True,
            "sound": sound[run] > _SOUND_COUNTS,
        }
        spots.append(Spot(*edges_s, score, score >= 0.5, tuple(filter(counted.get, counted))))
    return spots


def run_chances(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each run's chance of being exactly one spot, and the log of the sum over all partings.

    `scores` is a grid of runs, and may have a further axis of videos.
    """
    count, reach, *videos = scores.shape
    # The partings of all that precedes a cut, by what ends there.
    spot = np.full((count + reach + 1, *videos), -np.inf)
    ready = np.empty((count, *videos))
    programme = np.zeros(videos)
    for cut in range(count):
        ready[cut] = np.logaddexp(programme - BREAK_COST, spot[cut])
        programme = np.logaddexp(programme, spot[cut])
        ends = slice(cut + 1, cut + 1 + reach)
        spot[ends] = np.logaddexp(spot[ends], ready[cut] + scores[cut])
    total = np.logaddexp(programme, spot[count])
    # The partings of all that follows it.
    spot, programme, chances = np.zeros_like(spot), np.zeros(videos), np.empty(scores.shape)
    for cut in reversed(range(count)):
        onward = scores[cut] + spot[cut + 1 : cut + 1 + reach]
        chances[cut] = np.exp(ready[cut] + onward - total)
        begun = np.logaddexp.reduce(onward)
        spot[cut] = np.logaddexp(programme, begun)
        programme = np.logaddexp(programme, begun - BREAK_COST)
    return chances, total


def _likeliest(chances: np.ndarray, shots: FeatureRows) -> Iterator[tuple[int, int, float]]:
    """Each spot's first shot, last shot and score. Doubt about its edges does not lower that."""
    firsts, further = np.nonzero(chances > 1e-4)
    afters, likely = firsts + further + 1, chances[firsts, further]
    begun, ended = (np.bincount(cuts, likely, len(shots) + 1) for cuts in (firsts, afters))
    in_a_spot, lengths_s = (begun - ended).cumsum().clip(0, 1), shots.end_s - shots.start_s
    taken = np.zeros(len(shots), bool)
    for run in np.argsort(-likely, kind="stable")[: np.sum(likely >= _LEAST_CHANCE)]:
        held = slice(firsts[run], afters[run])
        if not taken[held].any():
            taken[held] = True
            score = float(np.average(in_a_spot[held], weights=lengths_s[held]))
            yield held.start, held.stop - 1, score


def _heard(spoken: Spoken | None, start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
    """The share of each span that `spoken` covers, weighted by its score."""
    if not spoken:
        return np.zeros(len(start_s))
    edges_s, scores = np.hsplit(np.array(spoken), [2])
    heard_s = (np.diff(edges_s) * scores * [0, 1]).cumsum()
    until_start_s, until_end_s = np.interp([start_s, end_s], edges_s.ravel(), heard_s)
    return (until_end_s - until_start_s) / (end_s - start_s)
