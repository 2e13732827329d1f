"""A video's words as passages, and how well a phrase matches each: by letter, or by meaning.

A passage's text is its mark, and then its plain words, each between spaces.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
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
from adpipe.store.tables import Row, Tables, shard_of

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


def spoken_lines(tables: Tables, video_ids: list[str]) -> dict[str, list[Row]]:
    """Of videos that share a shard."""
    columns, lines = ["video_id", "start_s", "end_s", "text"], defaultdict(list)
    table = tables.read_shard("transcripts", shard_of(video_ids[0]), columns)
    for line in table.filter(pc.is_in(table["video_id"], pa.array(video_ids))).to_pylist():
        lines[line["video_id"]].append(line)
    return lines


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
        self._encode = TextEncoder(load_network(NETWORK, device))

        def save(folder: Path) -> None:
            np.save(folder / "common.npy", self._as_if_said(ordinary_talk()))

        name = f"talk--{digest(NETWORK.definition, ordinary_talk())[:12]}"
        self._common = np.load(prepared(name, save) / "common.npy")
        self("a")  # the tokenizer is slow to load

    def __call__(self, phrase: str) -> Meaning:
        vector = self._as_if_said(phrase)
        return Meaning(unit(vector - vector @ self._common * self._common), self._common)

    def _as_if_said(self, text: str) -> np.ndarray:
        words = text.encode(errors="replace").decode().split()
        [rows] = self._encode([FeatureRows(np.zeros(len(words)), np.zeros(len(words)), text=words)])
        return unit(rows.values.reshape(len(rows), WIDTH).sum(axis=0, dtype=np.float32))


def literal_matches(texts: pa.ChunkedArray, words: Sequence[str]) -> np.ndarray:
    """Each passage's score: the phrase's sureness if it is there, and less for all of its words."""
    if not words:
        return np.zeros(len(texts))
    shares = [_literal_shares(chunk, words) for chunk in texts.chunks if len(chunk)]
    return sureness(words) * np.concatenate([np.zeros(0), *shares])


def _literal_shares(texts: pa.LargeStringArray, words: Sequence[str]) -> np.ndarray:
    """On the bytes of all the texts at once, which is many times as fast as Arrow's own search."""
    offsets = np.frombuffer(texts.buffers()[1], np.int64)[texts.offset :][: len(texts) + 1]
    data = np.frombuffer(texts.buffers()[2], np.uint8)[offsets[0] : offsets[-1]]

    def rows(places: np.ndarray) -> np.ndarray:
        return np.searchsorted(offsets, places + offsets[0], "right") - 1

    @cache
    def places_of(word: str) -> np.ndarray:
        pattern = f" {word} ".encode()
        size, room = len(pattern), max(len(data) - len(pattern) + 1, 0)
        may_begin = np.ones(room, bool)
        for offset in (0, 1, size - 2, size - 1):
            may_begin &= data[offset : offset + room] == pattern[offset]
        places = np.flatnonzero(may_begin)
        for offset, byte in enumerate(pattern[2:-2], 2):
            places = places[data[places + offset] == byte]
        return places

    has_all = np.ones(len(texts), bool)
    for word in sorted(dict.fromkeys(words), key=len, reverse=True):
        has_all &= np.bincount(rows(places_of(word)), minlength=len(texts)) > 0
        if not has_all.any():
            return np.zeros(len(texts))
    starts = places_of(words[0])
    at = starts + len(words[0].encode()) + 2
    for word in words[1:]:
        at += 2 * (data.take(at, mode="clip") == ord("|"))
        for byte in f"{word} ".encode():
            goes_on = data.take(at, mode="clip") == byte
            starts, at = starts[goes_on], at[goes_on] + 1
    leads, bars = np.full(len(texts), len(data)), np.flatnonzero(data == ord("|"))
    leads[rows(bars)] = bars
    shares, owners = _SCATTERED * has_all, rows(starts)
    shares[owners] = 0  # if it begins in the lead, the next passage has it
    shares[owners[starts < leads[owners]]] = 1
    return shares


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
