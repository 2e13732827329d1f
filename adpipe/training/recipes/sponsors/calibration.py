"""Turns a candidate's evidence into the chance that it is right, and chooses the threshold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from adpipe.models.sponsor_spans import EVIDENCE

# How many candidates' worth of trust the earlier calibration gets: few videos barely move it.
_PRIOR_STRENGTH = 5.0
_FEWEST_READS = 30  # to choose a threshold from


@dataclass(frozen=True)
class Calibration:
    """A logistic regression. The defaults are roughly what YouTube's sponsor reads give."""

    weights: tuple[float, ...] = (0.5, 0.15, 0.15, 0.05, -0.3)  # the last is the bias
    threshold: float = 0.35

    def chances(self, evidence: np.ndarray) -> np.ndarray:
        """From (candidates, EVIDENCE)."""
        return 1 / (1 + np.exp(-(_with_bias(evidence) @ np.array(self.weights))))

    def refitted(self, evidence: np.ndarray, right: np.ndarray, reads: int) -> Calibration:
        """From candidates in held-out videos, which have `reads` true spans in all."""
        inputs, prior = _with_bias(evidence), np.array(self.weights)
        # A bound on the curvature in place of Newton's own: slower, but it cannot overshoot.
        step = np.linalg.inv(inputs.T @ inputs / 4 + _PRIOR_STRENGTH * np.eye(len(prior)))
        weights = prior.copy()
        for _ in range(300):
            errors = Calibration(tuple(weights)).chances(evidence) - right
            weights -= step @ (inputs.T @ errors + _PRIOR_STRENGTH * (weights - prior))
        fitted = Calibration(tuple(weights.round(4).tolist()), self.threshold)
        if reads < _FEWEST_READS or not right.any():
            return fitted
        # With calibrated chances, F1 is highest where the threshold is half of it.
        found = right[np.argsort(-fitted.chances(evidence))].cumsum()
        best_f1 = (2 * found / (np.arange(1, len(found) + 1) + reads)).max()
        return Calibration(fitted.weights, round(float(best_f1) / 2, 3))


def _with_bias(evidence: np.ndarray) -> np.ndarray:
    return np.column_stack([evidence.reshape(-1, EVIDENCE), np.ones(len(evidence))])
