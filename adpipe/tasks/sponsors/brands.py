"""Finds which of the user's brands a read names, however speech recognition spelled it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

MOST_WORDS = 12  # "n o r d v p n" is seven
# Most everyday words that are also brands are this short (Honey, Target), and so are most words
# that differ from a brand by one sound.
SHORT_NAME = 6
ONE_SLIP_FROM, TWO_SLIPS_FROM = 8, 13  # letters in a name

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963])+|[&+]")
_UNSAID = re.compile(r"[\u0300-\u036f™®©]|['’]")
_SPOKEN = {"&": "and", "+": "plus", "dot": "", "vee": "v", "pee": "p", "en": "n", "dee": "d"} | {
    word: str(digit)
    for digit, word in enumerate("zero one two three four five six seven eight nine".split())  # noqa: SIM905
}
_ALIKE = {"ph": "f", "th": "d", "ee": "i", "c": "k", "q": "k", "x": "ks", "z": "s", "y": "i"}
_SPELLING = re.compile("(?!^th)(?:" + "|".join(_ALIKE) + ")")  # "the ..." starts too much
_DOUBLED = re.compile(r"([a-z])\1+")
_INTRODUCES = frozenset({"by", "from", "to", "at", "with", "thanks", "sponsor", "try", "visit"})


class _Mention(NamedTuple):
    brand: str
    words: int
    exact: bool


class BrandMatcher:
    def __init__(self, brands: Mapping[str, Sequence[str]]) -> None:
        """`brands` maps each name to its aliases."""
        spellings = [(name, name) for name in brands]
        spellings += [(alias, name) for name, aliases in brands.items() for alias in aliases]
        self._by_words: dict[tuple[str, ...], str] = {}
        self._by_letters: dict[str, str] = {}
        self._by_sound: dict[str, str] = {}
        self._long_sounds: dict[str, list[str]] = defaultdict(list)  # by their first letter
        for spelling, name in spellings:
            words = tuple(map(_spoken, _words(spelling)))
            letters = "".join(words)
            self._by_words.setdefault(words, name)
            self._by_letters.setdefault(letters, name)
            if len(letters) >= SHORT_NAME:
                self._by_sound.setdefault(sound := _sound(letters), name)
                if len(letters) >= ONE_SLIP_FROM:
                    self._long_sounds[sound[0]].append(sound)
        self._longest = max(map(len, self._by_letters), default=0) + 2

    def __call__(self, text: str) -> str | None:
        """The brand that is named most often; of equals, the first."""
        written = _words(text)
        words = list(map(_spoken, written))
        votes: Counter[str] = Counter()
        index = 0
        while index < len(words):
            mention = self._mention(words[index : index + MOST_WORDS])
            if mention:
                everyday = mention.words == 1 and _may_be_everyday(written, index)
                votes[mention.brand] += 1 if everyday else 4 if mention.exact else 3
            index += mention.words if mention else 1
        return next((brand for brand, count in votes.most_common(1) if count >= 3), None)

    def _mention(self, words: list[str]) -> _Mention | None:
        """The longest name that these words begin with."""
        runs = [words[:count] for count in range(len(words), 0, -1)]
        runs = [run for run in runs if run[0] and len("".join(run)) <= self._longest]
        for exact, find in ((True, self._spelled), (False, self._sounded)):
            for run in runs:
                if brand := find(run):
                    return _Mention(brand, len(run), exact)
        return None

    def _spelled(self, words: list[str]) -> str | None:
        letters = "".join(words)
        # Short names arise by chance from neighbours: "go at" is not Goat, but "h p" is HP.
        if len(letters) >= SHORT_NAME or len(words) == 1 or min(map(len, words[1:])) <= 1:
            return self._by_letters.get(letters)
        return self._by_words.get(tuple(words))

    def _sounded(self, words: list[str]) -> str | None:
        letters = "".join(words)
        if len(letters) < SHORT_NAME:
            return None
        sound = _sound(letters)
        if brand := self._by_sound.get(sound) or self._by_sound.get(sound.removesuffix("s")):
            return brand
        near = process.extractOne(
            sound,
            self._long_sounds.get(sound[0], ()),
            scorer=Levenshtein.distance,
            score_cutoff=2 if len(letters) >= TWO_SLIPS_FROM else 1,
        )
        return self._by_sound[near[0]] if near else None


def _words(text: str) -> list[str]:
    bare = _UNSAID.sub("", unicodedata.normalize("NFD", text))
    return _WORD.findall(unicodedata.normalize("NFKC", bare))


def _spoken(word: str) -> str:
    return _SPOKEN.get(word.casefold(), word.casefold())


def _sound(letters: str) -> str:
    return _DOUBLED.sub(r"\1", _SPELLING.sub(lambda match: _ALIKE[match[0]], letters))


def _may_be_everyday(words: list[str], index: int) -> bool:
    """Such a word must be said three times to count."""
    word = words[index]
    introduced = index > 0 and words[index - 1].lower() in _INTRODUCES
    return len(word) <= SHORT_NAME and word.isalpha() and word.islower() and not introduced
