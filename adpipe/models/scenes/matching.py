"""Whether a picture shows what a phrase names, by SigLIP2 alone: for own tags and for search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from adpipe.encoders.siglip import WEIGHTS, WIDTH
from adpipe.encoders.siglip_phrases import embed_phrases
from adpipe.inputs.vocabulary import english_name

REFERENCE_FILE = Path(__file__).with_suffix(".safetensors")
TEMPLATES = ("{}", "a video frame: {}")
_SLOPE, _BIAS = 80.0, -3.5
_CONTRAST = 0.5


@dataclass(frozen=True)
class Queries:
    """`vectors` is (phrases, WIDTH). Inner products with `siglip` vectors rank pictures roughly."""

    vectors: np.ndarray

    def chances(self, pictures: np.ndarray) -> np.ndarray:
        """(pictures, WIDTH) to (pictures, phrases). Each depends on its own pair alone."""
        matches = (pictures.astype(np.float32) - _reference()["picture"]) @ self.vectors.T
        return (1 + np.tanh((_SLOPE * matches + _BIAS) / 2)) / 2


def embed_queries(
    phrases: Sequence[str], embed: Callable[[Sequence[str]], np.ndarray] = embed_phrases
) -> Queries:
    """Loads the text tower only for a phrase that this machine has not embedded."""
    embedded = embed(_worded(phrases)).reshape(-1, len(TEMPLATES), WIDTH).sum(axis=1)
    embedded /= np.linalg.norm(embedded, axis=1, keepdims=True)
    return Queries(embedded - _CONTRAST * _reference()["phrase"])


def zero_shot_method(tags: Sequence[str]) -> list[object]:
    """All that the scores of these tags depend on."""
    return [_worded(tags), WEIGHTS, _SLOPE, _BIAS]


def _worded(phrases: Sequence[str]) -> list[str]:
    """Tencent's tags are put in English, which works better."""
    return [template.format(english_name(phrase)) for phrase in phrases for template in TEMPLATES]


@cache
def _reference() -> dict[str, np.ndarray]:
    return load_file(REFERENCE_FILE)
