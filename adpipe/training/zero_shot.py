"""Scores tags that a model was not trained on, with SigLIP2 alone."""

import numpy as np

from adpipe.models.scenes.concepts import MATCH_SPREAD, Concepts, pooled_matches
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.models import ModelFolder
from adpipe.training.recipe import ScenePrediction

# From a match to log odds: fitted to the bare names of the tags that are on under a quarter of the
# starter's scenes, since most of a vocabulary is rare.
_SLOPE, _BIAS = 1.45, -3.0
_CONTRAST = 0.5  # a bare name is nearer to the usual phrase than a description is
_LEAST_CHANCE = 0.4  # of a selected tag, given its scene


class ZeroShotTagger:
    """`phrases` are embedded tags. It serves any recipe: the starter says what is usual."""

    def __init__(self, phrases: np.ndarray) -> None:
        weights = ModelFolder.starter("scenes").weights()
        concepts = Concepts(weights["concepts/places"], weights["concepts/kinds"])
        self._phrases = phrases - _CONTRAST * concepts.usual_phrase
        # Some phrases match every picture better than others do.
        self._usual = self._phrases @ weights["tagger/inputs.centre"][: phrases.shape[1]]

    def __call__(self, siglip: FeatureRows, scenes: ScenePrediction) -> tuple[np.ndarray, ...]:
        """Scores and answers, each (scenes, tags)."""
        matches = siglip.values.astype(np.float32) @ self._phrases.T - self._usual
        pooled = []
        for start_s, end_s in zip(scenes.start_s, scenes.end_s, strict=True):
            first = np.searchsorted(siglip.end_s[:-1], start_s, "right")
            shots = slice(first, max(np.searchsorted(siglip.start_s, end_s), first + 1))
            shown_s = siglip.end_s[shots].clip(max=end_s) - siglip.start_s[shots].clip(start_s)
            pooled.append(pooled_matches(matches[shots], np.sqrt(shown_s.clip(1e-6))))
        chances = 1 / (1 + np.exp(-_SLOPE * np.array(pooled) / MATCH_SPREAD - _BIAS))
        return scenes.score[:, None] * chances, chances >= _LEAST_CHANCE
