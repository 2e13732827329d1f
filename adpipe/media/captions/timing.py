"""Mends mistyped times of cues, and gives each word its own time."""

import math
import re
import sys
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from adpipe.media.captions.cues import Cue, check_count, clock_seconds
from adpipe.media.captions.spoken import INLINE_TIME
from adpipe.media.chunks import MAX_DURATION_S

# A word with its own start has no stated end, and a pause may follow it.
_LONGEST_WORD_S = 2.0
# For a cue whose end is missing, or before its start.
_LETTER_S = 0.07
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana, Chinese characters
_HAS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_PHRASE = re.compile(r"(?:[A-Za-z0-9]+|[^\s，。！？、；]){1,12}[，。！？、；]*")

_HOUR_S = 3600
_FAR_S, _NEAR_S = 1800, 120  # between the starts of neighbouring cues
_SLACK_S = 0.05
_LONGEST_STRAY_RUN = 3  # cues
_MOST_NAMED = 3


def mended(cues: list[Cue]) -> tuple[list[Cue], str | None]:
    """Puts cues with a mistyped hour back among their neighbours, and names them in a warning."""
    cues = [cue for cue in cues if math.isfinite(cue[0] + cue[1])]
    starts_s = [cue[0] for cue in cues]
    jumps = [i for i in range(1, len(cues)) if abs(starts_s[i] - starts_s[i - 1]) > _FAR_S]
    for first, stop in pairwise([0, *jumps, len(cues)]):
        if jumps and (home_s := _home_s(cues, starts_s, first, stop)) is not None:
            starts_s[first:stop] = [s - starts_s[first] + home_s for s in starts_s[first:stop]]
    last_s = max(starts_s, default=0)
    fixed, named = [], []
    for number, (start_s, (was_s, end_s, text)) in enumerate(zip(starts_s, cues, strict=True), 1):
        length_s = end_s - start_s
        # A title may stay on screen throughout, and one cue may hold an hour's talk.
        stays = length_s > _FAR_S + len(text)
        overlong = stays and (length_s % _HOUR_S < _NEAR_S or end_s > last_s + _HOUR_S)
        if overlong or start_s != was_s:
            named.append(f"cue {number} ({_clock(was_s)} --> {_clock(end_s)})")
            end_s = start_s + (length_s % _HOUR_S if length_s % _HOUR_S < _NEAR_S else 0)
        fixed.append((start_s, end_s, text))
    more = f" and {len(named) - _MOST_NAMED} more" if len(named) > _MOST_NAMED else ""
    warning = f"mended a mistyped time in {', '.join(named[:_MOST_NAMED])}{more}"
    return fixed, warning if named else None


def _home_s(cues: list[Cue], starts_s: list[float], first: int, stop: int) -> float | None:
    """Where a few cues that are far from their neighbours belong. None if they may be right."""
    start_s, is_last = starts_s[first], stop == len(cues)
    if stop - first > (_LONGEST_STRAY_RUN if first and not is_last else 1):
        return None
    if not first:
        from_s, until_s = max(starts_s[stop] - _NEAR_S, 0), starts_s[stop]
        if start_s < until_s:
            return None
    elif is_last:
        from_s, until_s = starts_s[first - 1], starts_s[first - 1] + _NEAR_S
        if first < 2 or abs(from_s - starts_s[first - 2]) > _FAR_S:  # every gap here is long
            return None
    else:
        from_s, until_s = starts_s[first - 1], starts_s[stop]
    if abs(start_s - from_s) <= _FAR_S or not 0 <= until_s - from_s <= _FAR_S:
        return None
    if (home_s := from_s + (start_s - from_s) % _HOUR_S) <= until_s:
        return home_s
    if is_last:  # sorting, as a container does, took it from its place and left a gap
        length_s = (cues[first][1] - start_s) % _HOUR_S
        for before, after in pairwise([(0.0, 0.0, ""), *cues[:first]]):
            home_s = before[1] + (start_s - before[1]) % _HOUR_S
            if home_s + length_s - _SLACK_S < after[0] < before[1] + _NEAR_S:
                return home_s
    if start_s <= MAX_DURATION_S:
        return None
    return min(max(from_s, cues[first - 1][1]), until_s) if first else from_s


def _clock(time_s: float) -> str:
    return f"{time_s // _HOUR_S:02.0f}:{time_s // 60 % 60:02.0f}:{time_s // 1 % 60:02.0f}"


def timed_words(
    cues: list[Cue], most_words: int = sys.maxsize
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Starts, ends and words of ordered cues. Words never overlap."""
    starts, ends = [], []
    words: list[str] = []
    for cue in _one_at_a_time(cues):
        for start_s, end_s, run in _runs(*cue):
            check_count(len(words) + len(run), most_words, "words")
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
