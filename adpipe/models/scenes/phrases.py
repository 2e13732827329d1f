"""What SigLIP2 says of a picture from phrases alone: its place, its kind, and a model's tags."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from adpipe.encoders.siglip import WIDTH
from adpipe.encoders.siglip_phrases import embed_phrases, prepare_text_tower
from adpipe.inputs.vocabulary import english_name, same_tag_key
from adpipe.store.feature_rows import unit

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
    # The mean of the training pictures. Version 1 has none.
    usual_picture: np.ndarray = field(default_factory=lambda: np.zeros(WIDTH, np.float32))

    def place_profiles(self, siglip: np.ndarray) -> np.ndarray:
        """Of length 1. Unlike chances, they agree where two angles suggest neighbouring places."""
        return unit((siglip - self.usual_picture / 2) @ (self.places - self.places.mean(axis=0)).T)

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


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def embed_concepts() -> Concepts:
    places = [[f"a scene in a {place}"] for place in _phrases()["places"]]
    embedded = embed_groups([*places, *(_phrases()["kinds"][kind] for kind in KINDS)])
    return Concepts(*np.split(embedded, [len(places)]))


def phrases_of(tags: Sequence[str]) -> list[list[str]]:
    """Tencent's tags are put in English, which works better."""
    written = {same_tag_key(tag): phrases for tag, phrases in _phrases()["tags"].items()}
    return [written.get(same_tag_key(tag)) or name_phrases(english_name(tag)) for tag in tags]


def embed_tags(tags: Sequence[str]) -> np.ndarray:
    """(tags, width), each of length 1."""
    return embed_groups(phrases_of(tags))


def name_phrases(name: str) -> list[str]:
    return [name, f"a video frame: {name}"]


def embed_groups(groups: Sequence[Sequence[str]]) -> np.ndarray:
    embedded = embed_phrases([phrase for group in groups for phrase in group])
    starts = np.cumsum([0, *map(len, groups)])[:-1]
    return unit(np.add.reduceat(embedded, starts))


@cache
def _phrases() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def prepare_zero_shot() -> None:
    """Fetches the text tower, and embeds the phrases that training a new model needs."""
    prepare_text_tower()
    embed_concepts()
