"""The model `sponsors`: SponsorNet, and how an ensemble of them finds the breaks of one video."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import nn
from torch.nn import functional as F

from adpipe.media.sentences import sentence_ends
from adpipe.models.model import (
    Model,
    ModelKind,
    RecipeSettings,
    SponsorPrediction,
    unprefixed,
    with_weights,
)
from adpipe.models.sponsors.spans import EVIDENCE, as_breaks, candidates
from adpipe.models.sponsors.steps import DILATIONS, Scale, Steps, input_widths
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.tables import LOWEST_SCORE

_RARE = (-2.0, -4.0, -4.0, -0.1, -3.0, -3.0)  # the outputs that it starts from

# How many candidates' worth of trust the earlier calibration gets: few videos barely move it.
_PRIOR_STRENGTH = 5.0
_FEWEST_READS = 30  # to choose a threshold from
# F1 is flat near its peak, and a false span skips real content: take the strict end of the plateau.
_F1_SLACK = 0.01
_HIGHEST_THRESHOLD = 0.45  # breaks of produced commercials have unsure edges, and score about 0.5

SENTENCE_SNAP_S = 2.5
CUT_SNAP_S = 1.0


class SponsorSettings(RecipeSettings):
    epochs: PositiveInt = 16
    validation_share: float = Field(0, ge=0, lt=1)  # the members hold out videos for each other
    features: tuple[Literal["text", "siglip", "mel"], ...] = Field(("text",), min_length=1)
    members: int = Field(5, ge=1, le=20)
    hidden: int = Field(64, ge=4, le=1024)
    rate: PositiveFloat = 0.004
    written: bool = True  # also learn from the model-written passages


class SponsorNet(nn.Module):
    """Says of each second whether it is in a sponsor read, starts one, or ends one.

    Dilated convolutions, so it knows no position and no length, only what is near.

    inputs   for each name in `widths`, (batch, steps, width); all zeros where it is missing
    present  (batch, steps), false for padding
    returns  (batch, steps, 2, 3): for inside, starts with this step and ends with this step,
             first the step's own logits, then what it adds to the score of a span
    """

    def __init__(self, widths: Mapping[str, int], hidden: int) -> None:
        super().__init__()
        self.inputs = nn.ModuleDict({name: _Input(width, hidden) for name, width in widths.items()})
        self.blocks = nn.ModuleList(_Block(hidden, dilation) for dilation in DILATIONS)
        self.heads = nn.Linear(hidden, 6)
        self.heads.weight.data[3:] *= 0.1  # a span adds up many of these
        self.heads.bias.data = torch.tensor(_RARE)

    def forward(self, inputs: Mapping[str, torch.Tensor], present: torch.Tensor) -> torch.Tensor:
        states = F.gelu(sum(layer(inputs[name]) for name, layer in self.inputs.items()))  # type: ignore[arg-type]
        for block in self.blocks:
            states = states + block(_normalised(states) * present[..., None])
        return self.heads(_normalised(states)).unflatten(-1, (2, 3))


class _Input(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, hidden, bias=False)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        # Whole channels and whole steps are dropped: neighbours would give away single values.
        channels = F.dropout(torch.ones_like(values[:, :1]).float(), 0.25, self.training)
        return F.dropout1d(self.project(values * channels), 0.1, self.training)


class _Block(nn.Module):
    """A convolution of width 3 as one matrix product, which a CPU runs faster than Conv1d."""

    def __init__(self, hidden: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.mix = nn.Linear(3 * hidden, hidden)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        states = states * F.dropout(torch.ones_like(states[:, :1]), 0.15, self.training)
        padded = F.pad(states, (0, 0, self.dilation, self.dilation))
        before, after = padded[:, : -2 * self.dilation], padded[:, 2 * self.dilation :]
        return F.gelu(self.mix(torch.cat([before, states, after], -1)))


def _normalised(states: torch.Tensor) -> torch.Tensor:
    return F.layer_norm(states, states.shape[-1:])


@dataclass(frozen=True)
class Calibration:
    """A logistic regression from a candidate's evidence to the chance that it is right.

    The defaults are roughly what YouTube's sponsor reads give.
    """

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


def predictor(model: Model[SponsorSettings], device: Device) -> Finder:
    """On the CPU whatever the device: the networks are too small to gain from a card."""
    settings = model.settings
    networks = [
        with_weights(
            SponsorNet(input_widths(settings.features), settings.hidden),
            unprefixed(f"member/{member}", model.weights),
        )
        for member in range(settings.members)
    ]
    return Finder(networks, stored_scales(model), Calibration(**model.learned))


def stored_scales(model: Model[SponsorSettings]) -> dict[str, Scale]:
    names = model.settings.features
    return {name: Scale(**unprefixed(f"scale/{name}", model.weights)) for name in names}


SPONSORS = ModelKind(SponsorSettings, predictor)
