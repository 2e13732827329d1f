"""Facts about each second of speech that its vector does not hold. None depends on the language.

A read starts after a pause, has a subject of its own, and repeats a name that is said nowhere else.
Each cue is scaled to a spread of about 1.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from adpipe.encoders.text import plain
from adpipe.store.feature_rows import FeatureRows

_BANDS = ((2, 8), (8, 30), (30, 90))  # distances, in steps
_REACH = _BANDS[-1][1]
_ECHO = slice(4, 60)  # distances at which the most alike step is sought
_BLOCK = 256
_SAME_BURST, _LONGEST_BURST = 45, 240  # steps

COUNT = 3 + 2 * len(_BANDS) + 2 + 3


def speech_cues(transcript: FeatureRows, vectors: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(steps, COUNT). `vectors` has a row a step, which is zeros where nothing is said."""
    step = (np.searchsorted(seconds, transcript.start_s, "right") - 1).clip(0)
    pace = _pace(transcript, step, len(seconds))
    return np.hstack([pace, _likeness(vectors), _repetition(transcript.text, step, len(seconds))])


def _pace(transcript: FeatureRows, step: np.ndarray, steps: int) -> np.ndarray:
    """The number of words, the longest wait for the next word, and when that wait begins."""
    waits_s = np.diff(transcript.start_s, append=transcript.end_s[-1]).clip(0, 2)
    cues = np.zeros((steps, 3))
    cues[:, 0] = np.bincount(step, minlength=steps).clip(0, 8) / 3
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


def _repetition(words: Sequence[str], step: np.ndarray, steps: int) -> np.ndarray:
    """Of terms that are said mostly here: those said just before, just after, and on both sides."""
    cues = np.zeros((steps, 3))
    for said in _repeated_terms(words, step):
        for burst in np.split(said, np.flatnonzero(np.diff(said) > _SAME_BURST) + 1):
            if 2 * len(burst) > len(said) and 2 < burst[-1] - burst[0] < _LONGEST_BURST:
                weight = np.log2(len(burst)) * len(burst) / len(said)
                cues[burst[1:], 0] += weight
                cues[burst[:-1], 1] += weight
                cues[burst[0] : burst[-1] + 1, 2] += weight / 4
    return 1.5 * np.log1p(cues)


def _repeated_terms(words: Sequence[str], step: np.ndarray) -> Iterator[np.ndarray]:
    """The steps of each word, or pair of words ("square space"), that is said more than once."""
    places = defaultdict(list)
    bare = list(map(plain, words))
    for at, word, following in zip(step.tolist(), bare, [*bare[1:], ""], strict=True):
        if len(word) > 3:
            places[word].append(at)
        if min(len(word), len(following)) > 2:
            places[word + following].append(at)
    return (np.array(said) for said in places.values() if len(said) > 1)
