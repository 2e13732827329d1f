"""What SigLIP2 says of a picture from phrases alone: the place that it shows, and its kind."""

from dataclasses import dataclass

import numpy as np

# The kinds of picture, in order. The first three are the forms that a closing card takes.
KINDS = (
    "card", "overlay", "text", "product", "screen", "animation", "face", "person", "people",
    "detail", "wide", "indoor", "outdoor", "night", "blank", "studio",
)  # fmt: skip
MATCH_SPREAD = 0.018  # how far a phrase's match usually varies between scenes
_SHARPNESS = 100  # about SigLIP2's own
_POOLING = 0.008  # a scene's match lies between the mean and the best of its pictures'


@dataclass(frozen=True)
class Concepts:
    """Embedded phrases, each (phrases, width). A model keeps its own."""

    places: np.ndarray
    kinds: np.ndarray

    def place_chances(self, siglip: np.ndarray) -> np.ndarray:
        return _softmax(_SHARPNESS * siglip @ self.places.T)

    def card_chance(self, siglip: np.ndarray) -> np.ndarray:
        return _softmax(_SHARPNESS * siglip @ self.kinds.T)[:, :3].sum(axis=1)

    def kind_matches(self, siglip: np.ndarray) -> np.ndarray:
        return siglip @ self.contrasted(self.kinds).T

    def contrasted(self, phrases: np.ndarray) -> np.ndarray:
        """Less the usual phrase: some pictures match all text better than others do."""
        return phrases - self.usual_phrase

    @property
    def usual_phrase(self) -> np.ndarray:
        return (self.places.mean(axis=0) + self.kinds.mean(axis=0)) / 2


def pooled_matches(matches: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(pictures, phrases) to (phrases,). A tag need hold for only a part of its scene."""
    best = matches.max(axis=0)
    return best + _POOLING * np.log(np.average(np.exp((matches - best) / _POOLING), 0, weights))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
