"""Says when brands are on screen, and whose an ad is from all that is seen and said in it.

Each shot's `siglip` embedding, and `closing` where it is stored, is matched with phrases about each
brand. The gazetteer's phrases ship embedded, so the text tower is loaded only for a user's brands
that it lacks.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open

from adpipe.encoders.siglip import WIDTH
from adpipe.encoders.siglip_phrases import embed_phrases
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.tables import LOWEST_SCORE
from adpipe.tasks.sponsors.brands import LIKELY, Brands, Offer
from adpipe.tasks.sponsors.shown_names import Hearing, host_name, is_part_of, shown_names

EMBEDDINGS_FILE = Path(__file__).with_name("logos.safetensors")
PHRASES = ("the {} logo", "{}", "an advertisement for {}")
CANDIDATES, RIVALS = 5, 10  # a shot's best names: that may be in it, and that it is judged among
CLOSING_S = 4.0  # what is shown this near to an ad's end is its closing card
LAST_S = 0.5  # and this near, its last picture: partners and products come before the advertiser
SURELY_SEEN = 0.7  # programmes have hundreds of shots, and no logo in most
NAMED = 0.35  # most chances are near 0 or 1, so over nine in ten of those above this are right
_SHOTS_AT_ONCE = 256

Cues = Mapping[str, float]
Said = tuple[str, float, float]  # a brand, when it is said, and its score as a mention


class Weights(NamedTuple):
    """Of two logistic regressions: a name is in a shot; a name is an ad's advertiser."""

    shot: Cues
    ad: Cues


# Printed by `python -m benchmarks.logos DATA --fit`.
FITTED = Weights(
    shot={
        "behind_best": -0.11,
        "bias": -3.06,
        "everyday": -0.19,
        "match": 0.44,
        "over_rivals": 0.81,
    },
    ad={
        "address": 2.26,
        "bias": -6.79,
        "closing_logo": 0.74,
        "closing_screen": 4.32,
        "heard": 1.98,
        "last_logo": 3.17,
        "logo": 6.44,
        "offered": 3.02,
        "said": 1.4,
        "screen": 0.7,
    },
)


class Sighting(NamedTuple):
    brand: str
    start_s: float
    end_s: float
    source: str  # "logo" or "screen"
    score: float
    selected: bool
    heard: bool = False  # something like the name is said about then


class Logos:
    """Built once. `listed` has the user's names, which `brands` was built with."""

    def __init__(self, brands: Brands, listed: Iterable[str] = (), weights: Weights = FITTED):
        self._brands = brands
        self._listed = list(listed)
        self._weights = weights

    def seen(self, features: Mapping[str, FeatureRows]) -> list[Sighting]:
        """In order of time. Those that are not selected still help to name an ad."""
        pictures, screen = pictures_of(features), features.get("ocr", FeatureRows())
        if not pictures and not screen:
            return []
        hearing = Hearing(features.get("transcript", FeatureRows()))
        logos = map(self._shot_scores, self.shot_cues(pictures))
        found = [
            *_joined(pictures, logos, "logo", SURELY_SEEN),
            *_joined(screen, shown_names(self._brands, screen, hearing), "screen", LIKELY),
        ]
        found.sort(key=lambda sighting: (sighting.start_s, -sighting.score))
        return [s._replace(heard=hearing.heard(s.brand, s.start_s, s.end_s)) for s in found]

    def advertiser(
        self,
        start_s: float,
        end_s: float,
        sightings: Iterable[Sighting],
        mentions: Iterable[Said],
        offer: Offer,
        *,
        by_words: bool,
    ) -> tuple[str | None, list[str]]:
        """One ad's brand, and what named it. Sightings and mentions outside it are ignored.

        `by_words` is for a host's read, or a spot with no pictures: there `offer` wins, and a logo
        alone may be the host's chair. A commercial's words are often a sketch that names others.
        """
        names = self.ad_cues(start_s, end_s, sightings, mentions, offer)
        if by_words and offer.brand:
            key = self._brands.brand_key
            own = next(cues for name, cues in names.items() if key(name) == key(offer.brand))
            return offer.brand, _evidence(own)
        chances = {
            name: chance(cues, self._weights.ad)
            for name, cues in names.items()
            if not by_words or _evidence(cues) != ["logo"]
        }
        best = max(chances, key=chances.__getitem__, default=None)
        return (best, _evidence(names[best])) if best and chances[best] >= NAMED else (None, [])

    def shot_cues(self, pictures: FeatureRows) -> Iterator[dict[str, Cues]]:
        """For each shot, its best names. Any lettering matches many names well, but none alone."""
        for first in range(0, len(pictures), _SHOTS_AT_ONCE):
            names, embeddings = self._embedded
            shots = pictures.values[first : first + _SHOTS_AT_ONCE].astype(np.float32)
            for matches in 100 * shots @ embeddings.T:
                best = np.argpartition(-matches, range(RIVALS))[:RIVALS]
                top = matches[best].tolist()
                yield {
                    names[at]: {
                        "bias": 1.0,
                        "match": top[rank] - 14,
                        "over_rivals": top[rank] - sum(top[1:]) / (RIVALS - 1),
                        "behind_best": top[0] - top[rank],
                        "everyday": float(self._brands.advertiser(names[at]).everyday),
                    }
                    for rank, at in enumerate(best[:CANDIDATES])
                }

    def ad_cues(
        self,
        start_s: float,
        end_s: float,
        sightings: Iterable[Sighting],
        mentions: Iterable[Said],
        offer: Offer,
    ) -> dict[str, Cues]:
        """For each name that is seen or said in the ad, the strongest of each kind of sign."""
        signs: list[tuple[str, str, float]] = []
        for seen in sightings:
            inside_s = min(seen.end_s, end_s) - max(seen.start_s, start_s)
            if 2 * inside_s > min(seen.end_s - seen.start_s, 1.0):  # not a neighbour's edge
                strength = math.sqrt(seen.score)
                closing = strength * bool(seen.end_s > end_s - CLOSING_S)
                signs.append((seen.brand, seen.source, strength))
                signs.append((seen.brand, f"closing_{seen.source}", closing))
                if seen.source == "logo" and seen.end_s > end_s - LAST_S:
                    signs.append((seen.brand, "last_logo", strength))
                signs.append((seen.brand, "heard", float(seen.heard)))
        for name, at_s, score in mentions:
            if start_s <= at_s <= end_s and self._brands.known.get(name):
                signs.append((name, "said", score))
        if offer.brand:
            signs.append((offer.brand, "offered", 1.0))
        if offer.url:
            signs.append((host_name(self._brands, offer.url, offer.brand), "address", 1.0))
        spellings: dict[str, str] = {}  # the first wins: what is seen is spelled right
        names: dict[str, dict[str, float]] = defaultdict(lambda: {"bias": 1.0})
        for name, cue, value in signs:
            cues = names[spellings.setdefault(self._brands.brand_key(name), name)]
            cues[cue] = max(cues.get(cue, 0.0), value)
        for name, cues in names.items():
            if offer.brand and is_part_of(name, offer.brand):
                cues["offered"] = 1.0
        return dict(names)

    def _shot_scores(self, names: Mapping[str, Cues]) -> dict[str, float]:
        """A runner-up is never sure: it is mostly a lookalike of the best, as eero is of eToro."""
        return {
            name: min(chance(cues, self._weights.shot), LIKELY if cues["behind_best"] else 1.0)
            for name, cues in names.items()
        }

    @cached_property
    def _embedded(self) -> tuple[list[str], np.ndarray]:
        """Made on first need: caption files never pay for it."""
        rows = {self._brands.advertiser(name).name: row for name, row in shipped_embeddings()}
        if new := [name for name in self._listed if name not in rows]:
            rows |= zip(new, embed_brands(new), strict=True)
        embeddings = np.array(list(rows.values()), np.float32)
        embeddings /= np.sqrt(np.einsum("ij,ij->i", embeddings, embeddings))[:, None]  # no copies
        return list(rows), embeddings


def pictures_of(features: Mapping[str, FeatureRows]) -> FeatureRows:
    """In order of time: a last frame follows its shot."""
    rows = FeatureRows.join([features.get(name, FeatureRows()) for name in ("siglip", "closing")])
    order = np.argsort(rows.start_s, kind="stable")
    return FeatureRows(rows.start_s[order], rows.end_s[order], rows.values[order])


def shipped_embeddings() -> Iterator[tuple[str, np.ndarray]]:
    """int8, each with a scale of its own, which is not kept: only the direction counts."""
    with safe_open(EMBEDDINGS_FILE, "numpy") as file:
        return zip(json.loads(file.metadata()["names"]), file.get_tensor("phrases"), strict=True)


def embed_brands(names: Sequence[str]) -> np.ndarray:
    phrases = [phrase.format(name) for name in names for phrase in PHRASES]
    return embed_phrases(phrases).reshape(len(names), len(PHRASES), WIDTH).mean(axis=1)


def chance(cues: Cues, weights: Cues) -> float:
    logit = sum(weights.get(cue, 0.0) * value for cue, value in cues.items())
    return (1 + math.tanh(logit / 2)) / 2


def _joined(
    shots: FeatureRows, scores: Iterable[Mapping[str, float]], source: str, sure: float
) -> Iterator[Sighting]:
    """Runs of shots. Doubtful ones are not joined to sure ones, whose lengths users add up."""
    running: dict[tuple[str, bool], Sighting] = {}
    for start_s, end_s, shot in zip(shots.start_s, shots.end_s, scores, strict=True):
        ended, running = running, {}
        for name, score in shot.items():
            if score >= LOWEST_SCORE:
                this = Sighting(name, float(start_s), float(end_s), source, score, score >= sure)
                run = ended.pop((name, this.selected), this)
                longer = run._replace(end_s=this.end_s, score=max(run.score, score))
                running[name, this.selected] = longer
        yield from ended.values()
    yield from running.values()


def _evidence(cues: Cues) -> list[str]:
    """An offer's name that is not on the screen can only have been said."""
    told = "offered" in cues or "address" in cues
    said = cues.get("said") or cues.get("heard") or (told and "screen" not in cues)
    kinds = {"speech": said, "screen": "screen" in cues, "logo": "logo" in cues}
    return [kind for kind, named in kinds.items() if named]
