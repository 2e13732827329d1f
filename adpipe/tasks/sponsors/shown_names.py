"""Finds brands in the text that `ocr` read, and tells whether a name that is seen is also said."""

import re
from collections.abc import Iterator, Sequence
from string import capwords

import numpy as np
from rapidfuzz import fuzz, process

from adpipe.store.feature_rows import FeatureRows
from adpipe.tasks.sponsors.brands import LIKELY, Brands
from adpipe.tasks.sponsors.gazetteer import SHORT_NAME, bare_letters
from adpipe.tasks.sponsors.wording import consonants_of, letters_of, sound_of, tokenise

HEARD_WITHIN_S = 30.0
MOST_WORDS, FEWEST_LETTERS = 3, 4  # of a name that is not known beforehand
# Set by rule, not fitted. A known name, by whether it is distinctive and has its line to itself;
KNOWN = {(True, True): 0.9, (True, False): 0.6, (False, True): 0.3, (False, False): 0.05}
# and any name: as an address or a payer, as a hashtag, or as a short line that is also said.
ADDRESS, HASHTAG, SAID_LINE = 0.8, 0.3, 0.3

_HOST = re.compile(
    r"(?<![\w@-])([^\W_][\w-]+)\.(?:com|org|net|co|in|io|ai|tv|app|cn|de|fr|jp|movie|shop)\b",
    re.IGNORECASE,
)
_PAYER = re.compile(r"paid for by ([^,\n]+?)(?:,|\.?$| inc\b)", re.IGNORECASE | re.MULTILINE)
_HASHTAG = re.compile(r"#([^\W\d]\w{3,})")
_CAMEL_SEAM = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Hearing:
    """A video's words by their sound: "Sketchers" was said if Skechers is seen."""

    def __init__(self, transcript: FeatureRows) -> None:
        tokens = tokenise(transcript.text)
        self._letters = [token.letters for token in tokens]
        self._times_s = transcript.start_s[[token.word for token in tokens]]

    def heard(self, name: str, start_s: float, end_s: float) -> bool:
        edges_s = [start_s - HEARD_WITHIN_S, end_s + HEARD_WITHIN_S]
        near = self._letters[slice(*np.searchsorted(self._times_s, edges_s))]
        letters, longest = bare_letters(name), len(tokenise(name.split())) + 1
        runs = {
            "".join(near[at : at + n]) for n in range(1, longest + 1) for at in range(len(near))
        }
        if len(letters) < SHORT_NAME:
            return len(letters) >= FEWEST_LETTERS and letters in runs
        sound = sound_of(letters)
        close = process.extract(letters, runs, scorer=fuzz.ratio, score_cutoff=66)
        return any(_sounds_like(sound, sound_of(run)) for run, _, _ in close)


def is_part_of(name: str, heard: str) -> bool:
    """A heard name may be misspelled, and have a word too many: "Pringle Sky" has Pringles."""
    sound, whole = sound_of(bare_letters(name)), sound_of(letters_of(heard))
    return len(sound) >= FEWEST_LETTERS and _sounds_like(sound, whole[: len(sound)])


def host_name(brands: Brands, url: str, brand: str | None) -> str:
    """Whose an address is: `brand`'s if it has that name, or a known brand's but for a slip."""
    host = url.split("/")[0]
    if brand and bare_letters(brand) in letters_of(host):
        return brand
    label = max(host.split(".")[:-1], key=len, default=host)
    near = brands.known.likest(letters_of(label))
    return near[0].name if near and near[1] >= 0.9 else brands.advertiser(_spelled(label)).name


def _sounds_like(one: str, other: str) -> bool:
    other_vowels = len(one) == len(other) and consonants_of(one) == consonants_of(other)
    return fuzz.ratio(one, other) >= (75 if other_vowels else 88)


def shown_names(
    brands: Brands, screen: FeatureRows, hearing: Hearing
) -> Iterator[dict[str, float]]:
    """For each shot, the score of each name in its text."""
    for text, start_s, end_s in zip(screen.text, screen.start_s, screen.end_s, strict=True):
        lines = text.splitlines()
        found = [*_known(brands, lines), *_addressed(lines)]
        found += [
            (name, SAID_LINE)
            for name in map(_spelled, lines)
            if _may_be_a_name(brands, name) and hearing.heard(name, start_s, end_s)
        ]
        yield {brands.advertiser(name).name: p for name, p in sorted(found, key=lambda f: f[1])}


def _known(brands: Brands, lines: Sequence[str]) -> Iterator[tuple[str, float]]:
    """A name may be stacked on several lines. On a screen its case says nothing."""
    for name, first, stop, score in brands.video([capwords(line) for line in lines]).mentions():
        alone = brands.advertiser(" ".join(lines[first:stop])).name == name
        common = brands.model.lexicon.commonness.get(letters_of(name), 0) > 1
        if alone or stop == first + 1:
            yield name, KNOWN[score >= LIKELY and not common, alone]


def _addressed(lines: Sequence[str]) -> Iterator[tuple[str, float]]:
    """A line of the same letters shows where the name's spaces go."""
    spaced = {letters_of(line): line for line in lines if " " in line}
    for pattern, score in ((_HOST, ADDRESS), (_PAYER, ADDRESS), (_HASHTAG, HASHTAG)):
        for name in pattern.findall("\n".join(lines)):
            yield _spelled(spaced.get(letters_of(name)) or _CAMEL_SEAM.sub(" ", name)), score


def _spelled(line: str) -> str:
    name = line.strip(" .,:;!?*®™©")
    return capwords(name) if name.isupper() or name.islower() else name


def _may_be_a_name(brands: Brands, line: str) -> bool:
    """Slogans and subtitles are said too, but are made of common words."""
    tokens, commonness = tokenise(line.split()), brands.model.lexicon.commonness
    has_new_word = any(t.low.isalpha() and t.low not in commonness for t in tokens)
    return len(tokens) <= MOST_WORDS and len(letters_of(line)) >= FEWEST_LETTERS and has_new_word
