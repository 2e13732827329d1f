"""Words as names are compared: by their letters, by their sound, and by the phrases around them."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import fuzz

_UNSPACED = "\u0e00-\u0eff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963])"
_TOKEN = re.compile(rf"[{_UNSPACED}]|{_LETTER}+(?:'{_LETTER}+)*|[&+/%]|(?<=\w)\.(?=[^\W\d])")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_UNSAID = re.compile(r"[\u0300-\u036f\u093c']")
_PAUSE = re.compile(r"[,.!?:;…。、।\"“”«»「」『』《》【】()\[\]—]")
_SENTENCE_END = re.compile(r"[.!?…。।]")
DIGITS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
_SPOKEN = {"&": "and", "+": "plus", ".": "", "dot": "", "vee": "v", "pee": "p", "dee": "d"}
_SPOKEN |= {"en": "n"} | {word: str(digit) for digit, word in enumerate(DIGITS)}
_ALIKE = {"ph": "f", "th": "d", "ee": "i", "c": "k", "q": "k", "x": "ks", "z": "s", "y": "i"}
_SPELLING = re.compile("(?!^th)(?:" + "|".join(_ALIKE) + ")")  # "the ..." starts too much
_DOUBLED = re.compile(r"([a-z])\1+")
_CONSONANTS = str.maketrans("dbgv", "tpkf", "aeiouhw")


class Token(NamedTuple):
    """A word, a part of an address, or one character of a script without spaces."""

    text: str
    low: str  # without case, accents and apostrophes
    letters: str  # what it adds to a name: "one" is "1", and "dot" nothing
    gap: str  # what is written before it; it has a space if a word starts here
    word: int  # its word's place in the transcript

    @property
    def after_pause(self) -> bool:
        return len(self.gap) > 0 and self.gap != " " and bool(_PAUSE.search(self.gap))

    @property
    def starts_sentence(self) -> bool:
        return bool(_SENTENCE_END.search(self.gap))

    @property
    def unwritten(self) -> str:
        """Automatic captions write the word "dash" as a sign."""
        return "dash" if self.gap == " - " else ""

    @property
    def unspaced(self) -> bool:
        return bool(_IS_UNSPACED.match(self.low))


def tokenise(words: Iterable[str]) -> list[Token]:
    tokens, left_over = [], ""
    for place, word in enumerate(words):
        parts, tail = _parts(word)
        left_over += " "
        for text, low, letters, gap in parts:
            tokens.append(Token(text, low, letters, left_over + gap, place))
            left_over = ""
        left_over = (left_over + tail)[-8:]
    return tokens


@lru_cache(maxsize=1 << 15)
def _parts(word: str) -> tuple[list[tuple[str, str, str, str]], str]:
    word = unicodedata.normalize("NFKC", re.sub("[™®©]", "", word)).replace("’", "'")
    parts, end = [], 0
    for match in _TOKEN.finditer(word):
        bare = _UNSAID.sub("", unicodedata.normalize("NFD", match[0].casefold()))
        low = unicodedata.normalize("NFC", bare)
        parts.append((match[0], low, _SPOKEN.get(low, low), word[end : match.start()]))
        end = match.end()
    return parts, word[end:]


def is_punctuated(tokens: Sequence[Token]) -> bool:
    """Many automatic captions are not, and their capitals then mean little."""
    return sum(token.after_pause for token in tokens) > len(tokens) / 40


@lru_cache(maxsize=1 << 15)
def letters_of(name: str) -> str:
    if name.isascii():  # as most of the gazetteer is, which every run starts by spelling
        lows = (text.replace("'", "") for text in _TOKEN.findall(name.lower()))
        return "".join([_SPOKEN.get(low, low) for low in lows])
    return "".join(part[2] for word in name.split() for part in _parts(word)[0])


@lru_cache(maxsize=1 << 15)
def sound_of(letters: str) -> str:
    return _DOUBLED.sub(lambda run: run[1], _SPELLING.sub(lambda m: _ALIKE[m[0]], letters))


def consonants_of(sound: str) -> str:
    """What is left of a name that was badly misheard: "rake on" and "Raycon" have the same."""
    return _DOUBLED.sub(lambda run: run[1], sound.translate(_CONSONANTS))


def likeness(heard: str, name: str) -> float:
    """From 0 to 1, of two runs of letters."""
    one, other = sound_of(heard), sound_of(name)
    return (fuzz.ratio(one, other) + fuzz.ratio(consonants_of(one), consonants_of(other))) / 200


class Phrases:
    def __init__(self, listed: str) -> None:
        self._phrases = {
            tuple(token.low for token in tokenise(phrase.split())) or (phrase.strip(),)
            for phrase in listed.split(",")
        }
        self._lengths = sorted({len(phrase) for phrase in self._phrases}, reverse=True)
        self._whole = {"".join(p) for p in self._phrases if len(p) == 1 or _IS_UNSPACED.match(p[0])}
        self._words = {word for phrase in self._phrases for word in phrase}

    def __contains__(self, low: str) -> bool:
        return low in self._whole

    def starting(self, lows: Sequence[str], at: int) -> int:
        """The length of the longest phrase that starts here, or 0."""
        if not 0 <= at < len(lows) or lows[at] not in self._words:
            return 0
        fit = (n for n in self._lengths if at + n <= len(lows))
        return next((n for n in fit if tuple(lows[at : at + n]) in self._phrases), 0)

    def ending(self, lows: Sequence[str], stop: int) -> int:
        """The length of the longest phrase that ends just before `stop`, or 0."""
        if stop <= 0 or lows[stop - 1] not in self._words:
            return 0
        fit = (n for n in self._lengths if n <= stop)
        return next((n for n in fit if tuple(lows[stop - n : stop]) in self._phrases), 0)


_CUES = tomllib.loads(Path(__file__).with_name("cues.toml").read_text("utf-8"))
BEFORE, AFTER, WORDS = (
    {kind: Phrases(listed) for kind, listed in _CUES[table].items()}
    for table in ("before", "after", "words")
)


def cue_before(lows: Sequence[str], at: int) -> str:
    """The strongest kind of phrase in `BEFORE` that leads to this place, fillers apart."""
    stops = [at]
    while len(stops) < 3 and stops[-1] > 0 and lows[stops[-1] - 1] in WORDS["filler"]:
        stops.append(stops[-1] - 1)
    return next((k for k, cue in BEFORE.items() if any(cue.ending(lows, s) for s in stops)), "")


def cue_after(lows: Sequence[str], stop: int) -> str:
    return next((kind for kind, cue in AFTER.items() if cue.starting(lows, stop)), "")
