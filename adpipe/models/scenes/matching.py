"""Whether a picture shows what a phrase names, by SigLIP2 alone: for own tags and for search.

A bare cosine is no answer: `animal` may match a horse less than `ice hockey` matches a pair of
boots. So a match is judged beside what is usual for pictures, and for a thousand other phrases.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from adpipe.encoders.siglip import WEIGHTS, WIDTH
from adpipe.encoders.siglip_phrases import embed_phrases
from adpipe.inputs.vocabulary import english_name
from adpipe.store.feature_rows import FeatureRows, unit

REFERENCE_FILE = Path(__file__).with_suffix(".safetensors")
TEMPLATES = ("a video frame: {}", "a person and {}")  # most things are seen beside people
LEAST_CHANCE = 0.4  # of a selected tag, given its scene

# Of a logistic regression. Printed by `python -m benchmarks.tags DATA --fit`.
FITTED: Mapping[str, float] = {
    "bias": -5.88,
    "breadth": 285.2,
    "usual": 63.0,
    "usual_alone": -46.22,
    "match": 15.37,
    "sharp_match": 15.01,
}

# That was fitted on ads. A longer video has more shots to be wrong about, so each is doubted.
_USUAL_SHOTS, _LENGTH_DOUBT = 60, 0.7

Embed = Callable[[Sequence[str]], np.ndarray]


class Reference(NamedTuple):
    """What is usual. Its phrases name things that videos show. `--fit` makes it too."""

    picture: np.ndarray  # (WIDTH,): the mean of many videos' shots
    phrase: np.ndarray  # (TEMPLATES, WIDTH): the mean of the phrases
    breadth: np.ndarray  # (WIDTH,): their mean direction from there, in which broad words lie
    sharpen: np.ndarray  # (WIDTH, WIDTH): shrinks what many of them have in common


@cache
def shipped_reference() -> Reference:
    arrays = load_file(REFERENCE_FILE)
    return Reference(**{name: array.astype(np.float32) for name, array in arrays.items()})


@dataclass(frozen=True)
class Queries:
    """`embedded` is (phrases, TEMPLATES, WIDTH). No phrase's chances depend on the others."""

    embedded: np.ndarray
    reference: Reference = field(default_factory=shipped_reference)

    @cached_property
    def vectors(self) -> np.ndarray:
        """(phrases, WIDTH), whose inner products with `siglip` rank pictures much as `chances`."""
        return unit(self._plain + self._sharp)

    def chances(self, pictures: np.ndarray) -> np.ndarray:
        """(pictures, WIDTH) to (pictures, phrases). Each picture is judged alone."""
        return chance(self.log_odds(pictures))

    def scene_chances(
        self, siglip: FeatureRows, start_s: np.ndarray, end_s: np.ndarray
    ) -> np.ndarray:
        """(scenes, phrases) of one video. What one shot of a scene shows is in that scene."""
        odds = self.log_odds(siglip.values)
        odds -= _LENGTH_DOUBT * np.log(max(len(siglip) / _USUAL_SHOTS, 1))
        firsts = np.searchsorted(siglip.end_s[:-1], start_s, "right")
        stops = np.maximum(np.searchsorted(siglip.start_s, end_s), firsts + 1)
        return chance(np.array([odds[a:b].max(axis=0) for a, b in zip(firsts, stops, strict=True)]))

    def cues(self, pictures: np.ndarray) -> dict[str, np.ndarray]:
        """Each broadcasts to (pictures, phrases). Four say only how often the phrase is true."""
        usual = self.reference
        centred = pictures.astype(np.float32) - usual.picture
        return {
            "bias": np.ones(len(self.embedded)),
            "breadth": self._plain @ usual.breadth,
            "usual": self._plain @ usual.picture,
            "usual_alone": unit(self.embedded[:, 0] - usual.phrase[0]) @ usual.picture,
            "match": centred @ self._plain.T,
            "sharp_match": unit(centred) @ self._sharp.T,
        }

    def log_odds(self, pictures: np.ndarray) -> np.ndarray:
        return np.asarray(sum(FITTED[name] * cue for name, cue in self.cues(pictures).items()))

    @cached_property
    def _plain(self) -> np.ndarray:
        return unit((self.embedded - self.reference.phrase).sum(axis=1))

    @cached_property
    def _sharp(self) -> np.ndarray:
        return unit(self._plain @ self.reference.sharpen)


def chance(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2


def embed_queries(phrases: Sequence[str], embed: Embed = embed_phrases) -> Queries:
    """Loads the text tower only for a phrase that this machine has not embedded."""
    return Queries(embed_things(phrases, embed))


def embed_things(phrases: Sequence[str], embed: Embed = embed_phrases) -> np.ndarray:
    return embed(_worded(phrases)).reshape(-1, len(TEMPLATES), WIDTH)


def zero_shot_method(tags: Sequence[str]) -> list[object]:
    """All that the scores of these tags depend on."""
    reference = hashlib.sha256(REFERENCE_FILE.read_bytes()).hexdigest()
    return [_worded(tags), WEIGHTS, reference, FITTED, LEAST_CHANCE, _USUAL_SHOTS, _LENGTH_DOUBT]


def _worded(phrases: Sequence[str]) -> list[str]:
    """Tencent's tags are put in English, which works better."""
    return [template.format(english_name(phrase)) for phrase in phrases for template in TEMPLATES]
