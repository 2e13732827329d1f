"""Lays a video's text, pictures and sound on one grid of seconds, with cues for each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from adpipe.encoders.text import WIDTH, plain
from adpipe.metrics.timeline import Span
from adpipe.store.feature_rows import FeatureRows

_BANDS = ((2, 8), (8, 30), (30, 90))  # distances, in steps
_FARTHEST = _BANDS[-1][1]
_ECHO = slice(4, 60)  # distances at which the most alike step is sought
_BLOCK = 256
_SAME_BURST, _LONGEST_BURST = 45, 240  # steps

SPEECH_CUES = 3 + 2 * len(_BANDS) + 2 + 3

DILATIONS = (1, 2, 4, 8, 16, 32)  # of SponsorNet's convolutions
REACH = sum(DILATIONS)  # steps on either side that an output depends on

# One vector a row: `mel` is reduced to each band's mean and spread.
VECTOR_WIDTHS = {"text": WIDTH, "siglip": 768, "mel": 128}
_CUE_COUNTS = {"text": SPEECH_CUES, "siglip": 3, "mel": 3}
_CUE_SCALE = 4.0  # lets a few cues be heard beside hundreds of channels


@dataclass(frozen=True)
class Scale:
    """Brings a feature's vectors to a mean of 0 and a spread of 1."""

    mean: np.ndarray
    spread: np.ndarray

    @staticmethod
    def of(name: str, videos: Iterable[FeatureRows]) -> "Scale":
        samples = [_vectors(name, rows)[:: len(rows) // 100 + 1] for rows in videos if rows]
        sample = np.concatenate(samples or [np.zeros((1, VECTOR_WIDTHS[name]), np.float32)])
        spread = (sample - sample.mean(0)).std() or 1
        return Scale(sample.mean(0), np.array(spread, np.float32))


@dataclass(frozen=True)
class Steps:
    seconds: np.ndarray  # (steps,) each one's start. They skip most of a long silence.
    inputs: dict[str, np.ndarray]  # float16 (steps, width), zeros where the feature has nothing

    @staticmethod
    def of(features: Mapping[str, FeatureRows], scales: Mapping[str, Scale]) -> "Steps":
        seconds = _seconds(features.get(name, FeatureRows()) for name in scales)
        inputs = {name: _on_grid(name, features, scales[name], seconds) for name in scales}
        return Steps(seconds, inputs)

    def shares_in(self, spans: Iterable[Span]) -> np.ndarray:
        """How much of each step the spans cover."""
        shares = np.zeros(len(self.seconds), np.float32)
        for start_s, end_s in spans:
            shares += (np.minimum(end_s, self.seconds + 1) - self.seconds.clip(start_s)).clip(0)
        return shares.clip(0, 1)

    def time_s(self, steps: np.ndarray) -> np.ndarray:
        whole = steps.astype(int).clip(0, len(self.seconds) - 1)
        return self.seconds[whole] + steps - whole


def input_widths(names: Sequence[str]) -> dict[str, int]:
    return {name: VECTOR_WIDTHS[name] + _CUE_COUNTS[name] + 1 for name in names}


def has_rows(inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """For each step, whether any feature has something to say of it."""
    return np.any([values[:, -1] > 0 for values in inputs.values()], 0)


def _seconds(features: Iterable[FeatureRows]) -> np.ndarray:
    """Those within the network's reach of a row, so that a wrong timestamp costs nothing."""
    filled = [rows for rows in features if rows]
    last_s = max((np.ceil(rows.end_s[-1]) for rows in filled), default=0)
    runs = [np.zeros(0)]
    for rows in filled:
        breaks = np.flatnonzero(rows.start_s[1:] - rows.end_s[:-1] > REACH)
        starts_s, ends_s = rows.start_s[[0, *breaks + 1]], rows.end_s[[*breaks, -1]]
        for start_s, end_s in zip(starts_s // 1, ends_s, strict=True):
            runs.append(np.arange(max(start_s - REACH, 0), min(end_s + REACH, last_s)))
    return np.unique(np.concatenate(runs))


def _vectors(name: str, rows: FeatureRows) -> np.ndarray:
    values = rows.values.astype(np.float32)
    return np.concatenate([values.mean(2), values.std(2)], 1) if name == "mel" else values


def _on_grid(
    name: str, features: Mapping[str, FeatureRows], scale: Scale, seconds: np.ndarray
) -> np.ndarray:
    """Each step's vector, then its cues, and last whether it has a row at all."""
    grid = np.zeros((len(seconds), input_widths([name])[name]), np.float16)
    if not (rows := features.get(name)):
        return grid
    row = np.searchsorted(rows.start_s, seconds + 0.5, "right") - 1
    covered = (row >= 0) & (seconds < rows.end_s[row])
    vectors = grid[:, : VECTOR_WIDTHS[name]]
    vectors[covered] = ((_vectors(name, rows) - scale.mean) / scale.spread)[row[covered]]
    if name == "text":
        facts = speech_cues(features["transcript"], vectors, seconds)
    else:  # a row is a shot: its first step, its last, and how long it is
        first, last = np.diff(row, prepend=-1) > 0, np.diff(row, append=len(rows)) > 0
        facts = np.column_stack([first, last, np.log1p(rows.end_s - rows.start_s)[row] / 3])
    grid[:, VECTOR_WIDTHS[name] :] = _CUE_SCALE * np.column_stack([facts, covered])
    return grid


def speech_cues(transcript: FeatureRows, vectors: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(steps, SPEECH_CUES): what `vectors`, a row a step and zeros in silence, do not hold.

    A read starts after a pause, has a subject of its own, and repeats a name that is said nowhere
    else. None of these depends on the language, and each is scaled to a spread of about 1.
    """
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
    padded = np.pad(vectors, ((_FARTHEST, _FARTHEST), (0, 0)))
    blocks = []
    for first in range(0, len(vectors), _BLOCK):
        units = padded[first : first + _BLOCK + 2 * _FARTHEST].astype(np.float32)
        spoken = units.any(1, keepdims=True)
        # Less the speaker's and the language's mean, as far as there are steps to tell it from.
        units = (units - units.sum(0) / np.float32(spoken.sum() + 30)) * spoken
        units /= np.linalg.norm(units, axis=1, keepdims=True) + 1e-6
        cosines = units[_FARTHEST:-_FARTHEST] @ units.T
        steps = np.arange(len(cosines))[:, None]
        sides = [cosines[steps, steps + _FARTHEST + way * np.arange(_FARTHEST)] for way in (-1, 1)]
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
