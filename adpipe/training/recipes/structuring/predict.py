"""How the trained submodels together answer for one video."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from adpipe.encoders.feature import Device
from adpipe.models.nms import ShotRun, suppress
from adpipe.models.segment_net import confidence
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.rows import LOWEST_SCORE
from adpipe.training.recipe import Model, ScenePrediction, Weights
from adpipe.training.recipes.structuring import inputs
from adpipe.training.recipes.structuring.objectives import ShotObjective
from adpipe.training.recipes.structuring.settings import Settings
from adpipe.training.recipes.structuring.submodels import Name, loaded, objective_of
from adpipe.training.weights import unprefixed

SHOTS_A_PASS = 16  # only so many pictures are decoded at a time

Features = Mapping[str, FeatureRows]


class LoadedSubmodel:
    def __init__(self, objective: ShotObjective, weights: Weights, device: Device) -> None:
        self._objective, self._device = objective, device.kind
        self._network = loaded(objective, weights).to(device.kind)

    @torch.inference_mode()
    def __call__(self, features: Features, runs: Sequence[range]) -> Any:
        """The logits of its head for runs of shots: the whole video, or for TagNet its scenes."""
        values = inputs.shot_values(features.__getitem__, self._objective.features)
        wanted = np.concatenate(runs)
        encoder, encoded = self._network.encoder, []
        for numbers in np.split(wanted, range(SHOTS_A_PASS, len(wanted), SHOTS_A_PASS)):
            part = {name: rows[numbers] for name, rows in values.items()}
            arrays = inputs.with_pixels(part, self._objective.picture_size)
            shots = {name: torch.tensor(rows, device=self._device) for name, rows in arrays.items()}
            encoded.append(encoder.parts(shots))
        parts = {name: torch.cat([some[name] for some in encoded]) for name in encoded[0]}
        return self._network.head(encoder.join(parts), [*map(len, runs)])


class Structurer:
    """Scenes come from BoundaryNet where the recipe has it, and else from SegmentNet and NMS.

    A tag's score is the product of SegmentNet's and TagNet's, as far as the recipe has them.
    """

    def __init__(self, names: Sequence[Name], model: Model[Settings], device: Device) -> None:
        def load(name: Name) -> LoadedSubmodel | None:
            if name not in names:
                return None
            objective = objective_of(name, model.settings, model.tags, model.learned["widths"])
            return LoadedSubmodel(objective, unprefixed(name, model.weights), device)

        self._boundary, self._tag = load("boundary"), load("tag")
        self._segment = load("segment") or load("tagged_segment")
        self._boundary_threshold = model.settings.boundary_threshold
        self._tag_threshold, self._tags = model.learned["tag_threshold"], len(model.tags)

    def __call__(self, features: Features) -> ScenePrediction:
        shots = features["shots"]
        runs, tag_scores = self._answer(features) if len(shots) else ([], np.zeros((0, self._tags)))
        return ScenePrediction(
            shots.start_s[[run.first for run in runs]],
            shots.end_s[[run.stop - 1 for run in runs]],
            np.array([run.score for run in runs]),
            tag_scores,
            tag_scores >= self._tag_threshold,
        )

    def _answer(self, features: Features) -> tuple[list[ShotRun], np.ndarray]:
        video = [range(len(features["shots"]))]
        if self._segment:
            proposals = confidence(self._segment(features, video)[0]).cpu().numpy()
        if self._boundary:
            chances = self._boundary(features, video)[0].sigmoid().cpu().numpy()
            runs = runs_between_boundaries(chances, self._boundary_threshold)
        else:
            runs = suppress(proposals.max(axis=2), LOWEST_SCORE)

        tag_scores = np.ones((len(runs), self._tags))
        if self._tag:
            scenes = [range(run.first, run.stop) for run in runs]
            tag_scores *= self._tag(features, scenes).sigmoid().cpu().numpy()
        if self._segment:
            tag_scores *= [_proposal_scores(proposals, run) * (run.score > 0) for run in runs]
        return runs, tag_scores


def runs_between_boundaries(chances: np.ndarray, threshold: float) -> list[ShotRun]:
    """A run scores as its least sure cut: one that ends it, or one inside it that does not."""
    before = np.concatenate([[1.0], chances, [1.0]])  # the chance of a boundary before each shot
    return [
        ShotRun(first, stop, min(before[first], before[stop], *(1 - before[first + 1 : stop])))
        for first, stop in pairwise(np.flatnonzero(before >= threshold).tolist())
    ]


def _proposal_scores(proposals: np.ndarray, run: ShotRun) -> np.ndarray:
    """A scene longer than every proposal takes the mean of the longest ones inside it."""
    length = min(run.stop - run.first, len(proposals))
    return proposals[length - 1, run.first : run.stop - length + 1].mean(axis=0)
