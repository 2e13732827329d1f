"""Facts about each second of speech that its vector does not hold. None depends on the language.

A read starts after a pause, has a subject of its own, and repeats a name that is said nowhere else.
It also has a wording, which wording.toml lists in many languages. Cues have sizes of about 1.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from adpipe.encoders.text import plain
from adpipe.store.feature_rows import FeatureRows

_BANDS = ((2, 8), (8, 30), (30, 90))  # distances, in steps
_REACH = _BANDS[-1][1]
_ECHO = slice(4, 60)  # distances at which the most alike step is sought
_BLOCK = 256
_SAME_BURST, _LONGEST_BURST = 45, 240  # steps

_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")  # Thai, kana and Han
_PIECE = re.compile(f"{_UNSPACED.pattern}|(?:(?!{_UNSPACED.pattern})\\S)+")
_LETTERS_A_WORD = 1.7  # of those scripts, in the time that an English word takes

_GROUPS = tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8"))
_NAMING = [list(_GROUPS).index(name) for name in ("paid", "address")]
_NAMED_WITHIN = 2  # steps

PACE_CUES = 3
SPEECH_CUES = PACE_CUES + 2 * len(_BANDS) + 2 + 3
WORDING_CUES = len(_GROUPS) + 1


def plain_words(transcript: FeatureRows, by_letter: bool) -> FeatureRows:
    """`by_letter` parts the scripts that have no spaces, whose "words" are whole clauses."""
    words = list(map(plain, transcript.text))
    if not by_letter or not _UNSPACED.search("".join(words)):
        return FeatureRows(transcript.start_s, transcript.end_s, text=words)
    pieces = [_PIECE.findall(word) or [""] for word in words]
    counts = np.array([len(part) for part in pieces])
    word = np.repeat(np.arange(len(words)), counts)
    length_s = ((transcript.end_s - transcript.start_s) / counts)[word]
    start_s = transcript.start_s[word] + (np.arange(len(word)) - word.searchsorted(word)) * length_s
    return FeatureRows(start_s, start_s + length_s, text=[one for part in pieces for one in part])


def speech_cues(
    words: FeatureRows, step: np.ndarray, vectors: np.ndarray, by_letter: bool
) -> np.ndarray:
    """(steps, SPEECH_CUES). `vectors` has a row a step, which is zeros where nothing is said."""
    pace = _pace(words, step, len(vectors), by_letter)
    terms = _repeated_terms(words.text, step, by_letter)
    return np.hstack([pace, _likeness(vectors), _repetition(terms, len(vectors))])


def _pace(transcript: FeatureRows, step: np.ndarray, steps: int, by_letter: bool) -> np.ndarray:
    """The number of words, the longest wait for the next word, and when that wait begins."""
    waits_s = np.diff(transcript.start_s, append=transcript.end_s[-1]).clip(0, 2)
    cues = np.zeros((steps, 3))
    letters = [by_letter and bool(_UNSPACED.match(word)) for word in transcript.text]
    cues[:, 0] = np.bincount(step, np.where(letters, 1 / _LETTERS_A_WORD, 1), steps).clip(0, 8) / 3
    order = np.argsort(waits_s, kind="stable")  # the last to be written stays
    cues[step[order], 1] = waits_s[order]
    cues[step[order], 2] = (2 * (transcript.start_s % 1) - 1)[order] * waits_s[order]
    return cues


def _likeness(vectors: np.ndarray) -> np.ndarray:
    """The mean cosine to each band of steps before and after, and the highest on each side."""
    padded = np.pad(vectors, ((_REACH, _REACH), (0, 0)))
    blocks = []
    for first in range(0, len(vectors), _BLOCK):
        units = padded[first : first + _BLOCK + 2 * _REACH].astype(np.float32)
        spoken = units.any(1, keepdims=True)
        # Less the speaker's and the language's mean, as far as there are steps to tell it from.
        units = (units - units.sum(0) / np.float32(spoken.sum() + 30)) * spoken
        units /= np.linalg.norm(units, axis=1, keepdims=True) + 1e-6
        cosines = units[_REACH:-_REACH] @ units.T
        steps = np.arange(len(cosines))[:, None]
        sides = [cosines[steps, steps + _REACH + way * np.arange(_REACH)] for way in (-1, 1)]
        means = [20 * side[:, near:far].mean(1) for near, far in _BANDS for side in sides]
        blocks.append(np.stack([*means, *(3 * side[:, _ECHO].max(1) for side in sides)], 1))
    return np.concatenate(blocks)


def _repetition(terms: Iterator[np.ndarray], steps: int) -> np.ndarray:
    """Of terms that are said mostly here: those said just before, just after, and on both sides."""
    cues = np.zeros((steps, 3))
    for said in terms:
        for burst in np.split(said, np.flatnonzero(np.diff(said) > _SAME_BURST) + 1):
            if 2 * len(burst) > len(said) and 2 < burst[-1] - burst[0] < _LONGEST_BURST:
                weight = np.log2(len(burst)) * len(burst) / len(said)
                cues[burst[1:], 0] += weight
                cues[burst[:-1], 1] += weight
                cues[burst[0] : burst[-1] + 1, 2] += weight / 4
    return 1.5 * np.log1p(cues)


def _repeated_terms(
    words: Sequence[str], step: np.ndarray, by_letter: bool
) -> Iterator[np.ndarray]:
    """The steps of each word, or pair of words ("square space"), that is said more than once."""
    places = defaultdict(list)
    padded = [*words, "", ""]
    for at, word, following, third in zip(
        step.tolist(), words, padded[1:], padded[2:], strict=False
    ):
        if by_letter and _UNSPACED.match(word):
            places[word + following + third].append(at)
        if len(word) > 3:
            places[word].append(at)
        if min(len(word), len(following)) > 2:
            places[word + following].append(at)
    return (np.array(said) for said in places.values() if len(said) > 1)


def wording_cues(words: Sequence[str], step: np.ndarray, steps: int) -> np.ndarray:
    """(steps, WORDING_CUES), from plain words and the step of each."""
    cues = np.zeros((steps, WORDING_CUES))
    # Scripts with no spaces come a letter at a time, and are put together again.
    pieces = [word if _UNSPACED.fullmatch(word) else f" {word} " for word in words]
    pieces = [
        piece.removeprefix(" ") if before.endswith(" ") else piece
        for before, piece in zip(["", *pieces], pieces, strict=False)
    ]
    ends = np.cumsum([len(piece) for piece in pieces])
    pattern, groups = _phrases()
    for found in pattern.finditer("".join(pieces)):
        first, last = step[np.searchsorted(ends, [found.start(), found.end() - 1], "right")]
        cues[first : last + 1, groups[found[0]]] = 2
    # A term that is said beside "sponsored by" or in an address marks its other uses too.
    naming = cues[:, _NAMING].any(1)
    near = np.convolve(naming, np.ones(2 * _NAMED_WITHIN + 1))[_NAMED_WITHIN:] > 0
    for said in _repeated_terms(words, step, by_letter=True):
        if count := near[said].sum():
            np.maximum.at(cues[:, -1], said, 3 * (count - near[said]) / len(said))
    return cues


@cache
def _phrases() -> tuple[re.Pattern[str], dict[str, list[int]]]:
    groups, patterns = defaultdict(list), set()
    for number, phrases in enumerate(_GROUPS.values()):
        for phrase in re.split(r"[|\n]", phrases):
            groups[phrase.removesuffix("_")].append(number)
            start = r"(?<!\w.)" if phrase[0].isalpha() and not _UNSPACED.match(phrase) else ""
            rest = re.escape(phrase[1:]).replace("_", r"\b")
            patterns.add((len(phrase), re.escape(phrase[0]) + start + rest))
    return re.compile("|".join(pattern for _, pattern in sorted(patterns, reverse=True))), groups
