"""Sentences and readable lines of a transcript, which has a row a word."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from adpipe.store.feature_rows import FeatureRows

PAUSE_S = 1.0
SHORTEST_LINE, LONGEST_LINE = 20, 100  # characters

_SENTENCE_END = re.compile(r"[.!?…。！？।؟][\"'”’»)」]*$")
_TITLE = re.compile(r"(?:mr|mrs|ms|dr|st|vs)\.", re.IGNORECASE)


def sentence_ends(words: Sequence[str]) -> np.ndarray:
    """For each word, whether punctuation ends a sentence with it."""
    return np.array(
        [bool(_SENTENCE_END.search(w)) and not _TITLE.fullmatch(w) for w in words], bool
    )


def lines(transcript: FeatureRows, languages: Sequence[str | None] = ()) -> Iterator[slice]:
    """Runs of words that end at a pause, a sentence or a language, or that grow too long."""
    pauses = np.append(transcript.start_s[1:], np.inf) - transcript.end_s >= PAUSE_S
    pauses[[at for at, (one, other) in enumerate(pairwise(languages)) if one != other]] = True
    ends = sentence_ends(transcript.text)
    first = length = 0
    for index, word in enumerate(transcript.text):
        length += len(word) + 1
        if pauses[index] or length >= (SHORTEST_LINE if ends[index] else LONGEST_LINE):
            yield slice(first, index + 1)
            first, length = index + 1, 0


def words_between(transcript: FeatureRows, start_s: float, end_s: float) -> slice:
    """The words whose middle lies in the span."""
    first, stop = np.searchsorted(transcript.start_s, [start_s, end_s]).tolist()
    near = slice(max(first - 1, 0), stop)
    middles_s = (transcript.start_s[near] + transcript.end_s[near]) / 2
    inside = near.start + np.flatnonzero((start_s <= middles_s) & (middles_s <= end_s))
    return slice(int(inside[0]), int(inside[-1]) + 1) if len(inside) else slice(first, first)
