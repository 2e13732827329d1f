"""Finds the sponsor breaks of one video."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from adpipe.media.sentences import sentence_ends
from adpipe.models.sponsor_net import SponsorNet
from adpipe.models.sponsor_spans import as_breaks, candidates
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.rows import LOWEST_SCORE
from adpipe.training.recipe import SponsorPrediction
from adpipe.training.recipes.sponsors.calibration import Calibration
from adpipe.training.recipes.sponsors.steps import Scale, Steps

SENTENCE_SNAP_S = 2.5
CUT_SNAP_S = 1.0


@dataclass(frozen=True)
class Finder:
    networks: Sequence[SponsorNet]
    scales: Mapping[str, Scale]
    calibration: Calibration

    def __call__(self, features: Mapping[str, FeatureRows]) -> SponsorPrediction:
        steps = Steps.of(features, self.scales)
        outputs = self.outputs(steps)
        found = candidates(outputs)
        scores = self.calibration.chances(np.array([one.evidence for one in found]))
        rows = [(one.start, one.end, score) for one, score in zip(found, scores, strict=True)]
        breaks = np.reshape(as_breaks(rows, outputs[:, 0, 0]), (-1, 3))
        breaks = breaks[breaks[:, 2] >= LOWEST_SCORE]
        start_s, end_s = snapped(steps.time_s(breaks[:, :2]), features).T
        scores = breaks[:, 2]
        return SponsorPrediction(start_s, end_s, scores, scores >= self.calibration.threshold)

    @torch.inference_mode()
    def outputs(self, steps: Steps) -> np.ndarray:
        """The members' mean, (steps, 2, 3)."""
        inputs = {name: torch.from_numpy(a)[None].float() for name, a in steps.inputs.items()}
        present = torch.ones(1, len(steps.seconds), dtype=torch.bool)
        return torch.cat([network(inputs, present) for network in self.networks]).mean(0).numpy()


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
