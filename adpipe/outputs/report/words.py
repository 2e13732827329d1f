"""The index that the report searches: for each word, every position at which it stands.

A search then loads only its own words, however long the transcripts are. `site/words.js` parts a
query as `words_of` parts the text, and `site/search.js` reads the positions.
"""

import re
import unicodedata
from array import array
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

VOLUME_WORDS = 4_000_000  # bounds the memory that indexing takes

_ACCENTS = re.compile("[\u0300-\u036f]")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")
_GAP = ""  # stands between passages, so that no phrase runs from one into the next


class _Spacing(dict[int, str]):
    """For `str.translate`. Each character of an unspaced script becomes a word."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.category(character)[0] not in "LMN":
            character = " "
        return self.setdefault(code, f" {character} " if _UNSPACED.match(character) else character)


_SPACING = _Spacing()


def words_of(text: str) -> list[str]:
    """Without letter case, accents or punctuation."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).translate(_SPACING).lower().split()


class Volume:
    """The index of a run of videos, whose words are numbered straight through."""

    def __init__(self) -> None:
        self.starts: list[int] = []  # the position of each video's first word
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._text = array("I")

    @property
    def is_full(self) -> bool:
        return len(self._text) >= VOLUME_WORDS

    def add_video(self, passages: Iterable[str]) -> None:
        self.starts.append(len(self._text))
        for passage in passages:
            self._text.extend(map(self._numbers.__getitem__, [*words_of(passage), _GAP]))

    def positions(self) -> dict[str, str]:
        """For each word, the steps from one of its positions to the next, as varints in base64."""
        return {word: b64encode(steps).decode() for word, steps in self._steps() if word != _GAP}

    def _steps(self) -> Iterator[tuple[str, bytes]]:
        text = np.asarray(self._text)
        positions = np.argsort(text, kind="stable").astype(np.int32)
        counts = np.bincount(text)
        firsts = np.cumsum(counts) - counts
        steps = np.diff(positions, prepend=np.int32(0))
        steps[firsts] = positions[firsts]
        data, sizes = _varints(steps)
        lengths = np.add.reduceat(sizes, firsts)
        for word, end, length in zip(self._numbers, np.cumsum(lengths), lengths, strict=True):
            yield word, data[end - length : end]


def _varints(numbers: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Seven bits a byte, the lowest first; the eighth says that more follow. Also each's size."""
    digits = np.stack([(numbers >> shift).astype(np.uint8) & 127 for shift in (0, 7, 14, 21)], 1)
    is_used = numbers[:, None] >= np.array([0, 1 << 7, 1 << 14, 1 << 21], np.int32)
    digits[:, :-1] |= is_used[:, 1:].view(np.uint8) << 7
    return digits[is_used].tobytes(), is_used.sum(1, np.int32)
