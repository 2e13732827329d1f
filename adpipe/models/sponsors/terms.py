"""The very words of each second, and their pairs, which a vector of meaning blurs.

A term is known by its hash. A model lists the terms that many of its videos said, and learns a few
numbers for each; a rarer one would only let it learn a video by heart.
"""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from adpipe.models.sponsors.cues import plain_words
from adpipe.store.feature_rows import FeatureRows

TERMS = "terms"  # the name of this input
WORDS_A_STEP = 6
FEWEST_VIDEOS = 4
MOST_TERMS = np.iinfo(np.int16).max


def common_terms(transcripts: Iterable[FeatureRows]) -> np.ndarray:
    """Their hashes, sorted."""
    said = [np.unique(_hashes(plain_words(one, by_letter=True).text)) for one in transcripts]
    terms, videos = np.unique(np.concatenate([_hashes([]).ravel(), *said]), return_counts=True)
    commonest = np.argsort(-videos, kind="stable")[:MOST_TERMS]
    return np.sort(terms[commonest[videos[commonest] >= FEWEST_VIDEOS]])


def term_numbers(
    words: Sequence[str], step: np.ndarray, steps: int, known: np.ndarray
) -> np.ndarray:
    """(steps, 2 * WORDS_A_STEP): places in `known`, counted from 1, and 0 for no known term."""
    hashes = _hashes(words)
    at = known.searchsorted(hashes).clip(max=len(known) - 1)
    place = np.arange(len(step)) - step.searchsorted(step)
    fits = place < WORDS_A_STEP
    numbers = np.zeros((steps, WORDS_A_STEP, 2), np.int16)
    numbers[step[fits], place[fits]] = np.where(known[at] == hashes, at + 1, 0)[fits]
    return numbers.reshape(steps, 2 * WORDS_A_STEP)


def _hashes(words: Sequence[str]) -> np.ndarray:
    """(words, 2): of each word, and of the pair that it ends."""
    pairs = (f"{before} {word}" for before, word in zip(["", *words], words, strict=False))
    hashes = [[zlib.crc32(term.encode()) for term in terms] for terms in (words, pairs)]
    return np.array(hashes, np.uint32).T
