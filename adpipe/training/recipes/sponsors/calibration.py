"""Turns a candidate's evidence into the chance that it is right, and chooses the threshold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from adpipe.models.sponsor_spans import EVIDENCE

# How many candidates' worth of trust the earlier calibration gets: few videos barely move it.
_PRIOR_STRENGTH = 5.0
_FEWEST_READS = 30  # to choose a threshold from
# F1 is flat near its peak, and a false span skips real content: take the strict end of the plateau.
_F1_SLACK = 0.01
_HIGHEST_THRESHOLD = 0.45  # breaks of produced commercials have unsure edges, and score about 0.5


@dataclass(frozen=True)
class Calibration:
    """A logistic regression. The defaults are roughly what YouTube's sponsor reads give."""

    weights: tuple[float, ...] = (0.5, 0.15, 0.15, 0.05, -0.3)  # the last is the bias
    threshold: float = 0.4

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
        chances = fitted.chances(evidence)
        order = np.argsort(-chances)
        f1 = 2 * right[order].cumsum() / (np.arange(1, len(order) + 1) + reads)
        strictest = chances[order][np.argmax(f1 >= f1.max() - _F1_SLACK)]
        return Calibration(fitted.weights, round(min(float(strictest), _HIGHEST_THRESHOLD), 3))


def _with_bias(evidence: np.ndarray) -> np.ndarray:
    return np.column_stack([evidence.reshape(-1, EVIDENCE), np.ones(len(evidence))])
