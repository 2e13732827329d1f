"""The fitted weights that choose among an ad's candidate names, and what they know of words."""

import json
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from adpipe.tasks.sponsors.wording import AFTER, BEFORE, Token, is_punctuated, tokenise

MODEL_FILE = Path(__file__).with_name("naming.json")
PAID = frozenset({"after-sponsor", "before-sponsor", "host"})  # cues that name an advertiser

Place = tuple[int, int]  # first token and stop


class Lexicon(NamedTuple):
    commonness: Mapping[str, int]  # of English words: from 1, rare, to 4; 0 if absent
    seldom_nouns: frozenset[str]  # English words that seldom follow "the"
    generic: frozenset[str]  # words, and pairs of characters, in the ads of many advertisers
    costs: Mapping[str, int]  # of Chinese and Japanese words: minus the log of their frequency


class NamingModel(NamedTuple):
    """Fitted by `benchmarks/naming.py`."""

    weights: Mapping[str, float]
    lexicon: Lexicon


@cache
def shipped_model() -> NamingModel:
    stored = json.loads(MODEL_FILE.read_text("utf-8"))
    bands = {word: n for n, band in enumerate(stored["commonness"], 1) for word in band.split()}
    seldom_nouns, generic = (frozenset(stored[key].split()) for key in ("seldom_nouns", "generic"))
    costs = {word: int(cost) for cost, words in stored["costs"].items() for word in words.split()}
    return NamingModel(stored["weights"], Lexicon(bands, seldom_nouns, generic, costs))


@dataclass
class Candidate:
    name: str
    places: list[Place]
    cues: dict[str, float]

    def logit(self, weights: Mapping[str, float]) -> float:
        """Against there being no name, whose logit is 0."""
        return sum(weights.get(cue, 0) * value for cue, value in self.cues.items())


class Speech:
    """A video's words, with what is worked out once for all of its ads."""

    def __init__(self, words: Sequence[str], lexicon: Lexicon) -> None:
        self.tokens = tokenise(words)
        self.lows = [token.low for token in self.tokens]
        self.lexicon = lexicon
        self.words = len(words)

    def within(self, span: slice) -> range:
        first, stop, _ = span.indices(self.words)
        return range(*(bisect_left(self.tokens, at, key=lambda t: t.word) for at in (first, stop)))

    @cached_property
    def grams(self) -> Counter[tuple[str, ...]]:
        return grams_of(self.lows)

    @cached_property
    def punctuated(self) -> bool:
        return is_punctuated(self.tokens)

    @cached_property
    def introduced(self) -> dict[str, list[int]]:
        """Where the letters of each short run stand beside the wording of a sponsorship."""
        runs = defaultdict(list)
        for at in range(len(self.lows)):
            edges = [(at, at + n) for n in (1, 2, 3) if BEFORE["sponsor"].ending(self.lows, at)]
            if AFTER["sponsor"].starting(self.lows, at):
                edges += [(at - n, at) for n in (1, 2, 3) if n <= at]
            for first, stop in edges:
                runs["".join(token.letters for token in self.tokens[first:stop])].append(first)
        return dict(runs)


def grams_of(lows: Sequence[str]) -> Counter[tuple[str, ...]]:
    return Counter([*zip(lows), *pairwise(lows)])


def units_of(tokens: Sequence[Token]) -> list[str]:
    """Words; in a script without spaces, pairs of characters."""
    pairs = [a.low + b.low for a, b in pairwise(tokens) if a.unspaced and b.unspaced]
    return pairs + [token.low for token in tokens if not token.unspaced]


def likeliest(
    candidates: Sequence[Candidate], weights: Mapping[str, float]
) -> tuple[Candidate | None, float]:
    """The likeliest name, and its chance against the others and against there being none."""
    if not candidates:
        return None, 0.0
    odds = [math.exp(min(candidate.logit(weights), 50)) for candidate in candidates]
    by_name: dict[str, float] = defaultdict(float)
    for candidate, odd in zip(candidates, odds, strict=True):
        by_name[candidate.name] += odd
    best = max(range(len(odds)), key=lambda at: (by_name[candidates[at].name], odds[at]))
    return candidates[best], by_name[candidates[best].name] / (1 + sum(odds))
