"""Scores tags that a model was not trained on, from their names alone."""

from collections.abc import Sequence

import numpy as np

from adpipe.models.scenes.concepts import MATCH_SPREAD, pooled_matches
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.models import ModelFolder
from adpipe.training.phrases import embed_tags
from adpipe.training.recipe import ScenePrediction

# From a match to a chance. Fitted to the bare names of the starter's tags.
_SLOPE, _BIAS = 1.0, -2.2
_LEAST_CHANCE = 0.3  # of a selected tag, given its scene


class ZeroShotTagger:
    def __init__(self, tags: Sequence[str]) -> None:
        self._phrases = embed_tags(tags)
        # Some phrases match every picture better than others do: compare with the usual one.
        centre = ModelFolder.starter("scenes").weights()["tagger/inputs.centre"]
        self._usual = self._phrases @ centre[: self._phrases.shape[1]]

    def __call__(self, siglip: FeatureRows, scenes: ScenePrediction) -> tuple[np.ndarray, ...]:
        """Scores and answers, each (scenes, tags)."""
        matches = siglip.values.astype(np.float32) @ self._phrases.T - self._usual
        first = np.searchsorted(siglip.end_s[:-1], scenes.start_s, "right")
        after = np.maximum(np.searchsorted(siglip.start_s, scenes.end_s), first + 1)
        pooled = []
        for shots, start_s, end_s in zip(
            map(slice, first, after), scenes.start_s, scenes.end_s, strict=True
        ):
            shown_s = siglip.end_s[shots].clip(max=end_s) - siglip.start_s[shots].clip(start_s)
            pooled.append(pooled_matches(matches[shots], np.sqrt(shown_s.clip(1e-6))))
        chances = 1 / (1 + np.exp(-_SLOPE * np.array(pooled) / MATCH_SPREAD - _BIAS))
        return scenes.score[:, None] * chances, chances >= _LEAST_CHANCE
