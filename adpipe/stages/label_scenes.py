"""One video's features into its shots, segments and tags, with any scene recipe's model.

Planning imports this module, so nothing here imports torch until a labeller is built.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from adpipe.encoders.feature import Device
from adpipe.encoders.siglip import WEIGHTS
from adpipe.encoders.siglip_text import prepare_text_tower
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.models import ModelCard, ModelFolder
from adpipe.store.rows import LOWEST_SCORE, SceneRows, Segment, Shot, Tag
from adpipe.training.phrases import embed_concepts, embed_tags, phrases_of
from adpipe.training.recipe import ScenePrediction, load_predictor
from adpipe.training.zero_shot import ZeroShotTagger
from adpipe.truth.vocabulary import same_tag_key


def scene_inputs(card: ModelCard, tags: Sequence[str] | None) -> list[str]:
    """The features that labelling needs."""
    needs_siglip = None in _trained_columns(card, tags or ())
    return list(dict.fromkeys([*card.features, *(["siglip"] if needs_siglip else [])]))


def zero_shot_method(card: ModelCard, tags: Sequence[str] | None) -> list[object] | None:
    """What the scores of tags that the model does not know depend on."""
    columns = _trained_columns(card, tags or ())
    unknown = [tag for tag, column in zip(tags or (), columns, strict=True) if column is None]
    if not unknown:
        return None
    return [phrases_of(unknown), WEIGHTS, ModelFolder.starter("scenes").card.weights_sha256]


def prepare_zero_shot() -> None:
    """Fetches the text tower, and embeds the phrases that training a new model needs."""
    prepare_text_tower()
    embed_concepts()


class SceneLabeller:
    """`tags` is the user's vocabulary, or None for the model's own."""

    def __init__(self, model: ModelFolder, tags: Sequence[str] | None, device: Device) -> None:
        self._predict = load_predictor(model, device)
        self._tags = list(model.card.tags if tags is None else tags)
        columns = _trained_columns(model.card, self._tags)
        self._is_trained = np.array([column is not None for column in columns], bool)
        self._columns = [column for column in columns if column is not None]
        unknown = [tag for tag, column in zip(self._tags, columns, strict=True) if column is None]
        self._zero_shot = ZeroShotTagger(embed_tags(unknown)) if unknown else None

    def __call__(self, features: Mapping[str, FeatureRows]) -> SceneRows:
        if not len(features["shots"]):
            return SceneRows()
        scenes: ScenePrediction = self._predict(features)
        spans = list(zip(scenes.start_s.tolist(), scenes.end_s.tolist(), strict=True))
        scores, selected = self._tag_scores(scenes, features)
        sources = np.where(self._is_trained, "trained", "zero_shot").tolist()
        segments = [Segment(n, a, b, scenes.score.item(n)) for n, (a, b) in enumerate(spans)]
        tags = [
            Tag(n, a, b, self._tags[t], scores.item(n, t), selected.item(n, t), sources[t])
            for n, (a, b) in enumerate(spans)
            for t in np.flatnonzero(selected[n] | (scores[n] >= LOWEST_SCORE)).tolist()
        ]
        texts = features.get("ocr", FeatureRows()).text
        return SceneRows(_shot_rows(features["shots"], texts), segments, tags)

    def _tag_scores(
        self, scenes: ScenePrediction, features: Mapping[str, FeatureRows]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores and answers, each (segments, the vocabulary's tags)."""
        shape, trained = (len(scenes.score), len(self._tags)), self._is_trained
        scores, selected = np.zeros(shape), np.zeros(shape, bool)
        scores[:, trained] = scenes.tag_scores[:, self._columns]
        selected[:, trained] = scenes.selected[:, self._columns]
        if self._zero_shot:
            scores[:, ~trained], selected[:, ~trained] = self._zero_shot(features["siglip"], scenes)
        return scores, selected


def _trained_columns(card: ModelCard, tags: Sequence[str]) -> list[int | None]:
    """Each tag's place among the model's outputs: by its spelling, or else by its meaning."""
    by_spelling = {tag: column for column, tag in enumerate(card.tags)}
    by_key = {same_tag_key(tag): column for tag, column in by_spelling.items()}
    return [by_spelling.get(tag, by_key.get(same_tag_key(tag))) for tag in tags]


def _shot_rows(shots: FeatureRows, texts: Sequence[str]) -> list[Shot]:
    spans = zip(shots.start_s.tolist(), shots.end_s.tolist(), strict=True)
    return [Shot(n, *span, texts[n] if texts else None) for n, span in enumerate(spans)]
