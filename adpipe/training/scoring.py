"""A model's accuracy on videos with truth, by the measures of `adpipe evaluate`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from adpipe.encoders.feature import Device
from adpipe.metrics.scenes import score_scenes
from adpipe.metrics.sponsors import score_sponsors
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.rows import LOWEST_SCORE, SceneRows, Segment, Sponsor, Tag
from adpipe.training.example import Example
from adpipe.training.recipe import Model, ScenePrediction, SponsorPrediction, get_recipe
from adpipe.training.trainer import Trainer

VIDEOS_A_TASK = 128


@dataclass(frozen=True)
class Predicted:
    example: Example
    prediction: Any  # a ScenePrediction or a SponsorPrediction
    duration_s: float


def predict(
    recipe: str, model: Model[Any], examples: Sequence[Example], trainer: Trainer
) -> list[Predicted]:
    parts = [examples[n : n + VIDEOS_A_TASK] for n in range(0, len(examples), VIDEOS_A_TASK)]
    return [one for part in trainer.map(partial(_predict, recipe, model), parts) for one in part]


def _predict(
    recipe: str, model: Model[Any], examples: Sequence[Example], device: Device
) -> list[Predicted]:
    predictor, predicted = get_recipe(recipe).predictor(model, device), []
    absent = dict.fromkeys(get_recipe(recipe).features(model.settings), FeatureRows())
    for example in examples:
        features = absent | example.features()
        predicted.append(Predicted(example, predictor(features), _duration_s(features)))
    return predicted


def _duration_s(features: Mapping[str, FeatureRows]) -> float:
    stated = features.get("probe", FeatureRows()).notes.get("duration_s")
    return stated or max(float(rows.end_s.max(initial=0)) for rows in features.values())


def measure(task: str, predicted: Sequence[Predicted], tags: Sequence[str]) -> dict[str, Any]:
    """The keys of `evaluate --json`, pooled over the videos, and for scenes `by_tag`."""
    videos = {one.example.video_id: one for one in predicted}
    if task == "sponsors":
        scores = score_sponsors(
            {name: one.example.truth.sponsors for name, one in videos.items()},
            {name: _sponsor_rows(one.prediction) for name, one in videos.items()},
            {name: one.duration_s for name, one in videos.items()},
        )
        return {"videos": len(videos), **scores.headline()}
    scenes = score_scenes(
        {name: one.example.truth.scenes for name, one in videos.items()},
        {name: _scene_rows(one.prediction, tags) for name, one in videos.items()},
        tags,
    )
    by_tag = {tag: asdict(score) for tag, score in scenes.by_tag.items()}
    return {"videos": len(videos), **scenes.headline(), "by_tag": by_tag}


def measure_folds(
    task: str, folds: Sequence[Sequence[Predicted]], tags: Sequence[str]
) -> dict[str, Any]:
    """As `measure`, on all folds' predictions together, with each fold's figures and their spread.

    A fold's average mAP is lower than the pooled one where it lacks a rare tag, which counts 0.
    """
    each = [headline(measure(task, fold, tags)) for fold in folds]
    spread = {
        name: float(np.std(values, ddof=1))
        for name in each[0]
        if len(values := [fold[name] for fold in each if name in fold]) > 1
    }
    pooled = measure(task, [one for fold in folds for one in fold], tags)
    return {**pooled, "folds": each, "spread": spread}


def headline(measured: Mapping[str, Any]) -> dict[str, float]:
    """The figures alone, without counts and tables."""
    return {name: value for name, value in measured.items() if isinstance(value, float)}


def _sponsor_rows(spans: SponsorPrediction) -> list[Sponsor]:
    columns = (spans.start_s, spans.end_s, spans.score, spans.selected)
    rows = (Sponsor(*row) for row in zip(*(column.tolist() for column in columns), strict=True))
    return [row for row in rows if row.selected or row.score >= LOWEST_SCORE]


def _scene_rows(scenes: ScenePrediction, tags: Sequence[str]) -> SceneRows:
    scores, selected = scenes.tag_scores, scenes.selected
    spans: list[tuple[float, float]] = list(
        zip(scenes.start_s.tolist(), scenes.end_s.tolist(), strict=True)
    )
    kept: list[list[int]] = np.argwhere(selected | (scores >= LOWEST_SCORE)).tolist()
    return SceneRows(
        segments=[Segment(n, *span, float(scenes.score[n])) for n, span in enumerate(spans)],
        tags=[
            Tag(n, *spans[n], tags[t], scores.item(n, t), selected.item(n, t), "trained")
            for n, t in kept
        ],
    )
