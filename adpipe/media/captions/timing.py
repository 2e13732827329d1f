"""Gives each word its own time."""

import re
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from adpipe.media.captions.cues import Cue, clock_seconds
from adpipe.media.captions.spoken import INLINE_TIME

# A word with its own start has no stated end, and a pause may follow it.
_LONGEST_WORD_S = 2.0
# For a cue whose end is missing, or before its start.
_LETTER_S = 0.07
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana, Chinese characters
_HAS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_PHRASE = re.compile(r"(?:[A-Za-z0-9]+|[^\s，。！？、；]){1,12}[，。！？、；]*")


def timed_words(cues: list[Cue]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Starts, ends and words of ordered cues. Words never overlap."""
    starts, ends, words = [], [], []
    for cue in _one_at_a_time(cues):
        for start_s, end_s, run in _runs(*cue):
            letter_s = (end_s - start_s) / sum(map(len, run))
            for word in run:
                starts.append(start_s)
                start_s += letter_s * len(word)
                ends.append(start_s)
            words += run
    return np.round(starts, 3), np.round(ends, 3), words


def _one_at_a_time(cues: list[Cue]) -> Iterator[Cue]:
    """Cues that start together are joined. A cue may stay on screen after the next one begins,
    but its speech is over by then."""
    groups = [(t, list(group)) for t, group in groupby(cues, key=lambda cue: max(cue[0], 0.0))]
    for index, (start_s, group) in enumerate(groups, 1):
        text = " ".join(cue[2] for cue in group)
        end_s = max(cue[1] for cue in group)
        if end_s <= start_s:
            end_s = start_s + _LETTER_S * len(text)
        yield start_s, min(end_s, groups[index][0]) if index < len(groups) else end_s, text


def _runs(start_s: float, end_s: float, text: str) -> Iterator[tuple[float, float, list[str]]]:
    """The stretches of words between a cue's inline times."""
    parts = INLINE_TIME.split(text)
    longest_s = _LONGEST_WORD_S if len(parts) > 1 else np.inf
    for part, until_s in zip(parts[::2], [*map(clock_seconds, parts[1::2]), end_s], strict=True):
        until_s = min(max(until_s, start_s), end_s)
        if run := _PHRASE.findall(part) if _HAS_UNSPACED.search(part) else part.split():
            yield start_s, min(until_s, start_s + longest_s * len(run)), run
        start_s = until_s
