"""The model `sponsors`: how an ensemble of networks finds the breaks of one video."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from adpipe.media.sentences import sentence_ends
from adpipe.metrics.promotions import CATEGORIES
from adpipe.models.layers import Layers
from adpipe.models.model import Model, ModelKind, SponsorPrediction, Weights, unprefixed
from adpipe.models.sponsors.network import COMMERCIAL, SPONSOR, SponsorSettings, step_outputs
from adpipe.models.sponsors.spans import EVIDENCE, as_breaks, candidates, is_spot, kept_apart
from adpipe.models.sponsors.steps import Scale, Steps, has_rows
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.tables import LOWEST_SCORE

# How many candidates' worth of trust the earlier calibration gets: few videos barely move it.
_PRIOR_STRENGTH = 5.0
_FEWEST_READS = 30  # to choose a threshold from
# F1 is flat near its peak, and a false span skips real content: take the strict end of the plateau.
_F1_SLACK = 0.01
# By head. Produced commercials and self-promotion have unsure edges, and so score low.
_HIGHEST_THRESHOLDS = (0.5, 0.4)

FEWEST_STEPS = 4  # a stray "thank you" with nothing around it can look like a mention
SENTENCE_SNAP_S = 2.5
CUT_SNAP_S = 1.0


@dataclass(frozen=True)
class Calibration:
    """A logistic regression from a candidate's evidence to the chance that it is right.

    The defaults are roughly what YouTube's sponsor reads give.
    """

    weights: tuple[float, ...] = (0.6, 0.1, 0.1, 0.15, 0.0, -0.3)  # the last is the bias
    threshold: float = 0.4

    def chances(self, evidence: np.ndarray) -> np.ndarray:
        """From (candidates, EVIDENCE)."""
        return 1 / (1 + np.exp(-(_with_bias(evidence) @ np.array(self.weights))))

    def refitted(
        self, evidence: np.ndarray, right: np.ndarray, reads: int, head: int = SPONSOR
    ) -> Calibration:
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
        return Calibration(
            fitted.weights, round(min(float(strictest), _HIGHEST_THRESHOLDS[head]), 3)
        )


def _with_bias(evidence: np.ndarray) -> np.ndarray:
    return np.column_stack([evidence.reshape(-1, EVIDENCE), np.ones(len(evidence))])


@dataclass(frozen=True)
class Finder:
    networks: Sequence[Layers]
    scales: Mapping[str, Scale]
    version: int
    calibrations: Sequence[Calibration]  # for each category that it finds
    # Where truth had no categories, the initial model's networks still answer for the other heads.
    kept: Sequence[Layers] = ()

    def __call__(self, features: Mapping[str, FeatureRows]) -> SponsorPrediction:
        steps = Steps.of(features, self.scales, self.version)
        outputs = self.outputs(steps)
        breaks = np.concatenate([self._breaks(outputs, h) for h in range(len(self.calibrations))])
        spans, scores, heads = breaks[:, :2], breaks[:, 2], breaks[:, 3].astype(int)
        spans_s = snapped(steps.time_s(spans), features)
        selected = scores >= np.array([one.threshold for one in self.calibrations])[heads]
        if self.version > 1 and has_rows(steps.inputs).sum() < FEWEST_STEPS:
            selected[:] = False
        commercial = np.zeros(len(breaks), bool)
        if len(self.calibrations) > 1:
            spans_s, selected = kept_apart(spans_s, scores, selected)
            commercial[:] = [is_spot(outputs[:, COMMERCIAL, 0, 0], *span) for span in spans]
        category = np.array(CATEGORIES)[heads]
        return SponsorPrediction(
            spans_s[:, 0],
            spans_s[:, 1],
            scores,
            selected,
            category,
            commercial & (heads == SPONSOR),
        )

    def outputs(self, steps: Steps) -> np.ndarray:
        """The members' mean, (steps, heads, 2, 3)."""
        inputs = {name: values[None].astype(np.float32) for name, values in steps.inputs.items()}
        present = np.ones((1, len(steps.seconds)), bool)

        def mean(members: Sequence[Layers]) -> np.ndarray:
            return np.mean([step_outputs(one, inputs, present)[0] for one in members], axis=0)

        outputs = mean(self.networks)
        if self.kept:
            outputs[:, 1:] = mean(self.kept)[:, 1:]
        return outputs

    def _breaks(self, outputs: np.ndarray, head: int) -> np.ndarray:
        """(breaks, 4): the start and end in steps, the score, and the head."""
        found = candidates(outputs[:, head], self.version)
        scores = self.calibrations[head].chances(np.array([one.evidence for one in found]))
        rows = [(one.start, one.end, score) for one, score in zip(found, scores, strict=True)]
        knows_spots = head == SPONSOR and len(self.calibrations) > 1
        spot_logits = outputs[:, COMMERCIAL, 0, 0] if knows_spots else None
        breaks = as_breaks(rows, outputs[:, head, 0, 0], spot_logits)
        return np.reshape([(*row, head) for row in breaks if row[2] >= LOWEST_SCORE], (-1, 4))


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


def predictor(model: Model[SponsorSettings], device: Device) -> Finder:
    """On the CPU whatever the device: the networks are too small to gain from a card."""
    members, kept = ([*map(Layers, stored_networks(model, name))] for name in ("member", "kept"))
    calibrations = stored_calibrations(model.learned)
    return Finder(members, stored_scales(model), model.settings.version, calibrations, kept)


def stored_networks(model: Model[SponsorSettings], group: str) -> list[Weights]:
    weights = unprefixed(group, model.weights)
    count = len({name.partition("/")[0] for name in weights})
    return [unprefixed(str(number), weights) for number in range(count)]


def stored_calibrations(learned: Mapping[str, Any]) -> list[Calibration]:
    """That of paid breaks stands at the top, and that of self-promotion under its name."""
    calibrations = []
    for part in filter(None, [learned, learned.get("selfpromo")]):
        *weights, bias = part["weights"]
        weights += [0.0] * (EVIDENCE - len(weights))  # earlier models do not weigh the length
        calibrations.append(Calibration((*weights, bias), part["threshold"]))
    return calibrations


def stored_scales(model: Model[SponsorSettings]) -> dict[str, Scale]:
    names = model.settings.features
    return {name: Scale(**unprefixed(f"scale/{name}", model.weights)) for name in names}


SPONSORS = ModelKind(SponsorSettings, predictor, unstated={"version": 1, "commercials": False})
