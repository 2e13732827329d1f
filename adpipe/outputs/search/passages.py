"""A video's words as passages, and how well a phrase matches each: by letter, or by meaning.

A passage's text is its mark, and then its plain words, each between spaces.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adpipe.encoders.text import NETWORK, WIDTH, TextEncoder, ordinary_talk
from adpipe.runtimes import load_network
from adpipe.runtimes.network import Device
from adpipe.runtimes.weights import prepared
from adpipe.store.feature_rows import FeatureRows, unit
from adpipe.store.formats import digest
from adpipe.store.tables import Row

LONGEST_S = 30.0  # of any result
MARKS = {"speech": "S", "screen": "T"}  # capitals, which plain words lack
_PASSAGE_S, _PAUSE_S = 12.0, 5.0
_LEAD_WORDS = 8  # of the next passage, so that a phrase may run on into it
_SCATTERED = 0.7

# Scripts that have no spaces: each character is a word.
_UNSPACED = re.compile(r"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff])")
_DROPPED = re.compile(r"[\u0300-\u036f'’]")  # accents, and what lies inside a word


def plain_words(text: str) -> list[str]:
    folded = _DROPPED.sub("", unicodedata.normalize("NFKD", text).casefold())
    spaced = _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFC", folded))
    return spaced.translate(_SEPARATORS).split()


class _Separators(dict[int, int]):
    """For `str.translate`: all but letters, their marks and digits become spaces."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else ord(" ")
        return self[code]


_SEPARATORS = _Separators()


def spoken_passages(lines: Sequence[Row], seconds: FeatureRows) -> FeatureRows:
    """`seconds` is the feature `text`. A passage's vector is its seconds' mean, of length 1."""
    groups = list(_grouped(lines))
    start_s, end_s = np.array([(group[0]["start_s"], group[-1]["end_s"]) for group in groups]).T
    words = [plain_words(" ".join(line["text"] for line in group)) for group in groups]
    runs_on = [*(start_s[1:] - end_s[:-1] < _PAUSE_S), False]
    texts = [
        _text("speech", [*said, *(["|", *words[n + 1][:_LEAD_WORDS]] if runs_on[n] else [])])
        for n, said in enumerate(words)
    ]
    vectors = np.zeros((len(groups), WIDTH), np.float32)
    if len(seconds):
        spans = np.searchsorted(seconds.start_s, [np.floor(start_s), end_s]).T
        vectors[:] = [seconds.values[slice(*span)].sum(axis=0, dtype=np.float32) for span in spans]
    return FeatureRows(start_s, np.minimum(end_s, start_s + LONGEST_S), unit(vectors), texts)


def screen_passages(ocr: FeatureRows) -> FeatureRows:
    """A row for each run of shots with the same text. They have no vectors."""
    spans, texts = [], []
    for words, run in groupby(range(len(ocr.text)), lambda shot: plain_words(ocr.text[shot])):
        if words:
            first, *others = run
            spans.append((ocr.start_s[first], ocr.end_s[max(others, default=first)]))
            texts.append(_text("screen", words))
    start_s, end_s = np.reshape(spans, (-1, 2)).T
    vectors = np.zeros((len(texts), WIDTH), np.float32)
    return FeatureRows(start_s, np.minimum(end_s, start_s + LONGEST_S), vectors, texts)


class Meaning(NamedTuple):
    """A phrase's vector, less the direction that all talk has in common, which varies in strength
    from language to language."""

    vector: np.ndarray
    common: np.ndarray

    def cosines(self, passages: np.ndarray) -> np.ndarray:
        return unit(passages - np.outer(passages @ self.common, self.common)) @ self.vector


class MeaningEmbedder:
    def __init__(self, device: Device) -> None:
        self._encode = TextEncoder(load_network(NETWORK, device, precompiled=True))

        def save(folder: Path) -> None:
            np.save(folder / "common.npy", self._as_if_said(ordinary_talk()))

        name = f"talk--{digest(NETWORK.definition, ordinary_talk())[:12]}"
        self._common = np.load(prepared(name, save) / "common.npy")

    def __call__(self, phrase: str) -> Meaning:
        vector = self._as_if_said(phrase)
        return Meaning(unit(vector - vector @ self._common * self._common), self._common)

    def _as_if_said(self, text: str) -> np.ndarray:
        words = text.encode(errors="replace").decode().split()
        [rows] = self._encode([FeatureRows(np.zeros(len(words)), np.zeros(len(words)), text=words)])
        return unit(rows.values.reshape(len(rows), WIDTH).sum(axis=0, dtype=np.float32))


def literal_matches(texts: pa.ChunkedArray, words: Sequence[str]) -> np.ndarray:
    """Each passage's score: the phrase's sureness if it is there, and less for all of its words."""
    scores, rows = np.zeros(len(texts)), np.arange(len(texts) if words else 0)
    for word in sorted(set(words), key=len, reverse=True):
        has_it = pc.match_substring(texts, f" {word} ")
        texts, rows = texts.filter(has_it), rows[has_it.to_numpy()]
    if len(rows):
        lead = pc.find_substring(texts, " |").to_numpy()
        joined = pc.replace_substring(texts, " |", "")
        place = pc.find_substring(joined, f" {' '.join(words)} ").to_numpy()
        is_next = (lead >= 0) & (place >= lead)  # the next passage has it
        scores[rows] = sureness(words) * np.select([is_next, place < 0], [0, _SCATTERED], 1)
    return scores


def sureness(words: Sequence[str]) -> float:
    """That a passage which has the phrase is what was meant. One word may be meant as a picture."""
    telling = sum(0.5 if _UNSPACED.match(word) else min(len(word) / 3, 1) for word in words)
    return 0.98 - 0.38 * 0.25 ** max(telling - 1, 0)


def _text(source: str, words: Sequence[str]) -> str:
    return " ".join([MARKS[source], *words, ""])


def _grouped(lines: Sequence[Row]) -> Iterator[list[Row]]:
    group: list[Row] = []
    for line in lines:
        is_far = group and line["start_s"] - group[-1]["end_s"] > _PAUSE_S
        if is_far or (group and line["end_s"] - group[0]["start_s"] > _PASSAGE_S):
            yield group
            group = []
        group.append(line)
    yield group
