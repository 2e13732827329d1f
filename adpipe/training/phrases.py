"""Describes tags, places and kinds of picture to SigLIP2."""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from adpipe.encoders.siglip_text import embed_phrases
from adpipe.models.scenes.concepts import KINDS, Concepts, unit
from adpipe.truth.vocabulary import english_name, same_tag_key


def embed_concepts() -> Concepts:
    places = [[f"a scene in a {place}"] for place in _phrases()["places"]]
    embedded = _embed_groups([*places, *(_phrases()["kinds"][kind] for kind in KINDS)])
    return Concepts(*np.split(embedded, [len(places)]))


def phrases_of(tags: Sequence[str]) -> list[list[str]]:
    """Tencent's tags are put in English, which works better."""
    written = {same_tag_key(tag): phrases for tag, phrases in _phrases()["tags"].items()}
    return [written.get(same_tag_key(tag)) or _named(english_name(tag)) for tag in tags]


def embed_tags(tags: Sequence[str]) -> np.ndarray:
    """(tags, width), each of length 1."""
    return _embed_groups(phrases_of(tags))


def embed_names(names: Sequence[str]) -> np.ndarray:
    """As `embed_tags` does for tags that it knows nothing of."""
    return _embed_groups(list(map(_named, names)))


def _named(name: str) -> list[str]:
    return [name, f"a video frame: {name}"]


def _embed_groups(groups: Sequence[Sequence[str]]) -> np.ndarray:
    embedded = embed_phrases([phrase for group in groups for phrase in group])
    starts = np.cumsum([0, *map(len, groups)])[:-1]
    return unit(np.add.reduceat(embedded, starts))


@cache
def _phrases() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
