"""The brands that are known beforehand: the user's, and those of `advertisers.tsv`."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from adpipe.tasks.sponsors.wording import Token, consonants_of, letters_of, sound_of, tokenise

MOST_TOKENS = 12  # "n o r d v p n" is seven
# Most everyday words that are also brands are this short (Honey, Target), and so are most words
# that differ from a brand by one sound.
SHORT_NAME = 6
ONE_SLIP_FROM, TWO_SLIPS_FROM = 8, 13  # letters in a name

_TRIMMINGS = re.compile(r"^the\s+|(?:\.com|,?\s+(?:inc|ltd|llc|gmbh|corp)\.?)$", re.IGNORECASE)


class Advertiser(NamedTuple):
    name: str
    industry: str | None = None
    everyday: bool = False  # its name is also an ordinary word or phrase
    aliases: Sequence[str] = ()


class Match(NamedTuple):
    advertiser: Advertiser
    first: int  # tokens
    stop: int
    exact: bool


@cache
def shipped_advertisers() -> list[Advertiser]:
    lines = Path(__file__).with_name("advertisers.tsv").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [
        Advertiser(name, industry or None, everyday == "1", aliases.split("|") if aliases else ())
        for name, industry, everyday, aliases in rows
    ]


def bare_letters(name: str) -> str:
    return letters_of(_TRIMMINGS.sub("", name.strip())) or letters_of(name)


def with_listed(
    brands: Mapping[str, Sequence[str]], advertisers: Sequence[Advertiser]
) -> tuple[list[Advertiser], list[Advertiser]]:
    """The user's brands, with what `advertisers` knows of them; and the other advertisers."""
    others = {bare_letters(known.name): known for known in advertisers}
    by_alias = {bare_letters(a): known for known in advertisers for a in known.aliases} | others
    listed = []
    for name, aliases in brands.items():
        keys = [bare_letters(spelling) for spelling in (name, *aliases)]
        like = next((by_alias[key] for key in keys if key in by_alias), Advertiser(name))
        same = [others.pop(key) for key in keys if key in others]
        more = [spelling for known in same for spelling in (known.name, *known.aliases)]
        listed.append(Advertiser(name, like.industry, like.everyday, (*aliases, *more)))
    return listed, list(others.values())


class Gazetteer:
    """Where two advertisers share a spelling, a name beats an alias, and then the first wins."""

    def __init__(self, advertisers: Sequence[Advertiser]) -> None:
        spellings = [(known.name, known) for known in advertisers]
        spellings += [(alias, known) for known in advertisers for alias in known.aliases]
        self._by_letters: dict[str, Advertiser] = {}
        self._by_sound: dict[str, Advertiser] = {}
        self._short: dict[str, list[str]] = defaultdict(list)
        for spelling, known in spellings:
            if letters := letters_of(spelling):
                self._by_letters.setdefault(letters, known)
                if len(letters) >= SHORT_NAME:
                    self._by_sound.setdefault(sound_of(letters), known)
                else:
                    self._short[letters].append(spelling)
        self._sounds = sorted(self._by_sound)
        self._letters = sorted(self._by_letters)
        self._name_sounds = {sound_of(letters_of(a.name)): a for a in reversed(advertisers)}
        self._choices = list(self._name_sounds)

    def get(self, name: str) -> Advertiser | None:
        return self._by_letters.get(letters_of(name)) or self._by_letters.get(bare_letters(name))

    def matches(self, tokens: Sequence[Token]) -> Iterator[Match]:
        """Every run of tokens that is spelled or sounds like a name. They may overlap."""
        sounds: dict[str, tuple[str, bool]] = {}
        starts = [(first, "") for first in range(len(tokens))]
        starts += [(at, token.unwritten) for at, token in enumerate(tokens) if token.unwritten]
        for first, lead in starts:
            token, letters = tokens[first], lead
            for stop in range(first + 1, min(first + MOST_TOKENS, len(tokens)) + 1):
                last = tokens[stop - 1]
                if not token.letters or (stop > first + 1 and _parts_names(last)):
                    break
                letters += last.letters
                if letters not in sounds:
                    sound = sound_of(letters)
                    goes_on = _begins(self._letters, letters) or _begins(self._sounds, sound)
                    sounds[letters] = sound, goes_on
                sound, goes_on = sounds[letters]
                if last.letters and (found := self._named(tokens[first:stop], letters, sound)):
                    yield Match(found[0], first, stop, found[1])
                if not goes_on:
                    break

    def slips(self, tokens: Sequence[Token]) -> Iterator[Match]:
        """Runs that are a long name with a letter wrong. Slower than `matches`."""
        for first in range(len(tokens)):
            letters = ""
            for stop, last in enumerate(tokens[first : first + MOST_TOKENS], first + 1):
                letters += last.letters
                if len(letters) >= SHORT_NAME and tokens[first].letters:
                    sound = sound_of(letters)
                    ends = (sound[0], chr(ord(sound[0]) + 1))
                    alike = self._sounds[slice(*(bisect_left(self._sounds, end) for end in ends))]
                    near = process.extractOne(
                        sound,
                        alike,
                        scorer=Levenshtein.distance,
                        score_cutoff=2 if len(letters) >= TWO_SLIPS_FROM else 1,
                    )
                    known = self._by_sound[near[0]] if near else None
                    if known and near and _is_long(known, near[0]):
                        yield Match(known, first, stop, False)

    def likest(self, letters: str) -> tuple[Advertiser, float, bool] | None:
        """The name that this may be a mishearing of, how like it is, and if its consonants are."""
        sound = sound_of(letters)
        near = process.extract(sound, self._choices, scorer=fuzz.ratio, score_cutoff=66, limit=8)
        own = consonants_of(sound)
        rated = [(like / 100, consonants_of(other) == own, other) for other, like, _ in near]
        if not rated:
            return None
        like, same, other = max(rated, key=lambda rating: rating[0] + 0.15 * rating[1])
        return (self._name_sounds[other], like, same) if same or like >= 0.75 else None

    def _named(
        self, run: Sequence[Token], letters: str, sound: str
    ) -> tuple[Advertiser, bool] | None:
        if run[-1].text.endswith("'s") and letters not in self._by_letters:
            letters = letters[:-1]
        if known := self._by_letters.get(letters):
            # Short names arise by chance from neighbours: "go at" is not Goat, but "h p" is HP.
            if len(letters) >= SHORT_NAME or len(run) == 1:
                return known, True
            parts = [token.letters for token in run]
            written = ([t.letters for t in tokenise(s.split())] for s in self._short[letters])
            return (known, True) if min(map(len, parts[1:])) <= 1 or parts in written else None
        if len(letters) < SHORT_NAME:
            return None
        known = self._by_sound.get(sound) or self._by_sound.get(sound.removesuffix("s"))
        return (known, False) if known else None


def _parts_names(token: Token) -> bool:
    """Initials may have full stops, and titles a colon."""
    return token.after_pause and len(token.low) > 1 and ":" not in token.gap


def _is_long(known: Advertiser, sound: str) -> bool:
    spellings = map(letters_of, (known.name, *known.aliases))
    return any(len(one) >= ONE_SLIP_FROM and sound_of(one) == sound for one in spellings)


def _begins(ordered: list[str], start: str) -> bool:
    at = bisect_left(ordered, start)
    return at < len(ordered) and ordered[at].startswith(start)
