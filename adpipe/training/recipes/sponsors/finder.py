"""Finds the sponsor breaks of one video."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from adpipe.media.sentences import sentence_ends
from adpipe.models.sponsor_net import SponsorNet
from adpipe.models.sponsor_spans import candidates
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.rows import LOWEST_SCORE
from adpipe.training.recipe import SponsorPrediction
from adpipe.training.recipes.sponsors.calibration import Calibration
from adpipe.training.recipes.sponsors.steps import Scale, Steps

SAME_BREAK_S = 20.0  # selected spans that are closer than this are one break
SENTENCE_SNAP_S = 2.5
CUT_SNAP_S = 1.0


@dataclass(frozen=True)
class Finder:
    networks: Sequence[SponsorNet]
    scales: Mapping[str, Scale]
    calibration: Calibration

    def __call__(self, features: Mapping[str, FeatureRows]) -> SponsorPrediction:
        spans_s, evidence = self.candidates(features)
        scores = self.calibration.chances(evidence)
        kept = scores >= LOWEST_SCORE
        spans_s, scores = as_breaks(spans_s[kept], scores[kept], self.calibration.threshold)
        start_s, end_s = snapped(spans_s, features).T
        return SponsorPrediction(start_s, end_s, scores, scores >= self.calibration.threshold)

    def candidates(self, features: Mapping[str, FeatureRows]) -> tuple[np.ndarray, np.ndarray]:
        """Starts and ends (candidates, 2) in order of time, and their evidence (candidates, 4)."""
        steps = Steps.of(features, self.scales)
        found = candidates(self.outputs(steps)) if len(steps.seconds) else []
        spans = np.array([(one.start, one.end) for one in found]).reshape(-1, 2)
        return steps.time_s(spans), np.array([one.evidence for one in found]).reshape(-1, 4)

    @torch.inference_mode()
    def outputs(self, steps: Steps) -> np.ndarray:
        inputs = {name: torch.from_numpy(a)[None].float() for name, a in steps.inputs.items()}
        present = torch.ones(1, len(steps.seconds), dtype=torch.bool)
        return torch.cat([network(inputs, present) for network in self.networks]).mean(0).numpy()


def as_breaks(
    spans_s: np.ndarray, scores: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """Joins reads that follow each other. A break scores as its best read."""
    breaks: list[list[float]] = []
    found = np.column_stack([spans_s, scores])
    for start_s, end_s, score in found[scores >= threshold]:
        if breaks and start_s - breaks[-1][1] < SAME_BREAK_S:
            breaks[-1][1:] = max(end_s, breaks[-1][1]), max(score, breaks[-1][2])
        else:
            breaks.append([start_s, end_s, score])
    rows = np.concatenate([np.reshape(breaks, (-1, 3)), found[scores < threshold]])
    return rows[:, :2], rows[:, 2]


def snapped(spans_s: np.ndarray, features: Mapping[str, FeatureRows]) -> np.ndarray:
    """Moves edges to the nearest sentence's edge, and from there to the nearest cut."""
    start_s, end_s = spans_s.T
    words = features.get("transcript", FeatureRows())
    if (ends := sentence_ends(words.text)).any():
        start_s = _nearest(start_s, words.start_s[np.append(True, ends[:-1])], SENTENCE_SNAP_S)
        end_s = _nearest(end_s, words.end_s[np.append(ends[:-1], True)], SENTENCE_SNAP_S)
    if shots := features.get("shots"):
        start_s = _nearest(start_s, shots.start_s, CUT_SNAP_S)
        end_s = _nearest(end_s, shots.end_s, CUT_SNAP_S)
    return np.where((end_s > start_s)[:, None], np.column_stack([start_s, end_s]), spans_s)


def _nearest(times_s: np.ndarray, marks_s: np.ndarray, within_s: float) -> np.ndarray:
    nearest_s = marks_s[np.searchsorted((marks_s[1:] + marks_s[:-1]) / 2, times_s)]
    return np.where(abs(nearest_s - times_s) <= within_s, nearest_s, times_s)
