"""One video's features into its shots, segments and tags, with any scene recipe's model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from adpipe.inputs.vocabulary import same_tag_key
from adpipe.models.model import ScenePrediction, load_predictor
from adpipe.models.scenes.matching import LEAST_CHANCE, embed_queries
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.models import ModelCard, ModelFolder
from adpipe.store.tables import LOWEST_SCORE


@dataclass(frozen=True, slots=True)
class Shot:
    shot_index: int
    start_s: float
    end_s: float
    text: str | None = None  # on screen, where the `ocr` feature is stored


@dataclass(frozen=True, slots=True)
class Segment:
    segment_index: int
    start_s: float
    end_s: float
    score: float


@dataclass(frozen=True, slots=True)
class Tag:
    segment_index: int
    start_s: float
    end_s: float
    tag: str
    score: float
    selected: bool
    source: str  # "trained" or "zero_shot"


@dataclass(frozen=True)
class SceneRows:
    shots: list[Shot] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)


class SceneLabeller:
    """`tags` is the user's vocabulary, or None for the model's own."""

    def __init__(self, model: ModelFolder, tags: Sequence[str] | None, device: Device) -> None:
        self._predict = load_predictor(model, device)
        self._tags = list(model.card.tags if tags is None else tags)
        columns = _trained_columns(model.card, self._tags)
        self._is_trained = np.array([column is not None for column in columns], bool)
        self._columns = [column for column in columns if column is not None]
        self._unknown = unknown_tags(model.card, self._tags)
        self._queries = embed_queries(self._unknown) if self._unknown else None

    def __call__(self, features: Mapping[str, FeatureRows]) -> SceneRows:
        if not len(shots := features["shots"]):
            return SceneRows()
        scenes = self._in_vocabulary(self._predict(features), features)
        texts = features.get("ocr", FeatureRows()).text
        spans = zip(shots.start_s.tolist(), shots.end_s.tolist(), strict=True)
        shot_rows = [Shot(n, *span, texts[n] if texts else None) for n, span in enumerate(spans)]
        return replace(scene_rows(scenes, self._tags, set(self._unknown)), shots=shot_rows)

    def _in_vocabulary(
        self, scenes: ScenePrediction, features: Mapping[str, FeatureRows]
    ) -> ScenePrediction:
        shape, trained = (len(scenes.score), len(self._tags)), self._is_trained
        scores, selected = np.zeros(shape), np.zeros(shape, bool)
        scores[:, trained] = scenes.tag_scores[:, self._columns]
        selected[:, trained] = scenes.selected[:, self._columns]
        if self._queries:
            chances = self._queries.scene_chances(features["siglip"], scenes.start_s, scenes.end_s)
            scores[:, ~trained] = chances  # the span shows it, wherever the scene really ends
            selected[:, ~trained] = chances >= LEAST_CHANCE
        return replace(scenes, tag_scores=scores, selected=selected)


def scene_rows(
    scenes: ScenePrediction, tags: Sequence[str], zero_shot: Collection[str] = ()
) -> SceneRows:
    """The segments, and every candidate tag of each."""
    scores, selected = scenes.tag_scores, scenes.selected
    spans = list(zip(scenes.start_s.tolist(), scenes.end_s.tolist(), strict=True))
    sources = ["zero_shot" if tag in zero_shot else "trained" for tag in tags]
    return SceneRows(
        segments=[Segment(n, a, b, scenes.score.item(n)) for n, (a, b) in enumerate(spans)],
        tags=[
            Tag(n, a, b, tags[t], scores.item(n, t), selected.item(n, t), sources[t])
            for n, (a, b) in enumerate(spans)
            for t in np.flatnonzero(selected[n] | (scores[n] >= LOWEST_SCORE)).tolist()
        ],
    )


def unknown_tags(card: ModelCard, tags: Sequence[str]) -> list[str]:
    columns = _trained_columns(card, tags)
    return [tag for tag, column in zip(tags, columns, strict=True) if column is None]


def _trained_columns(card: ModelCard, tags: Sequence[str]) -> list[int | None]:
    """Each tag's place among the model's outputs: by its spelling, or else by its meaning."""
    by_spelling = {tag: column for column, tag in enumerate(card.tags)}
    by_key = {same_tag_key(tag): column for tag, column in by_spelling.items()}
    return [by_spelling.get(tag, by_key.get(same_tag_key(tag))) for tag in tags]
