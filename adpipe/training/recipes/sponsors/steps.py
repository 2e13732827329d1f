"""Lays a video's text, pictures and sound on one grid of seconds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from adpipe.encoders import text
from adpipe.metrics.records import Span
from adpipe.models.sponsor_net import REACH
from adpipe.store.feature_rows import FeatureRows

# One vector a row: `mel` is reduced to each band's mean and spread.
VECTOR_WIDTHS = {"text": text.WIDTH, "siglip": 768, "mel": 128}
CUE_WIDTH = 4  # after each vector: that the row exists, and three facts about its timing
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
        rows = {name: features.get(name, FeatureRows()) for name in scales}
        seconds = _seconds(rows.values())
        inputs = {name: _on_grid(name, rows[name], scales[name], seconds) for name in scales}
        if rows.get("text"):
            inputs["text"][:, 1 - CUE_WIDTH :] = _pace(features["transcript"], seconds)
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
    return {name: VECTOR_WIDTHS[name] + CUE_WIDTH for name in names}


def has_rows(inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """For each step, whether any feature has something to say of it."""
    return np.any([values[:, -CUE_WIDTH] > 0 for values in inputs.values()], 0)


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


def _on_grid(name: str, rows: FeatureRows, scale: Scale, seconds: np.ndarray) -> np.ndarray:
    grid = np.zeros((len(seconds), VECTOR_WIDTHS[name] + CUE_WIDTH), np.float16)
    if not rows:
        return grid
    row = np.searchsorted(rows.start_s, seconds + 0.5, "right") - 1
    covered = (row >= 0) & (seconds < rows.end_s[row])
    vectors = ((_vectors(name, rows) - scale.mean) / scale.spread).astype(np.float16)
    grid[covered, :-CUE_WIDTH] = vectors[row[covered]]
    grid[covered, -CUE_WIDTH] = _CUE_SCALE
    if name != "text":  # a row is a shot: its first step, its last, and how long it is
        first, last = np.diff(row, prepend=-1) > 0, np.diff(row, append=len(rows)) > 0
        length = np.log1p(rows.end_s - rows.start_s)[row] / 3
        grid[covered, 1 - CUE_WIDTH :] = _CUE_SCALE * np.stack([first, last, length], 1)[covered]
    return grid


def _pace(transcript: FeatureRows, seconds: np.ndarray) -> np.ndarray:
    """For each step: its words, the longest wait for the next word, and when that wait begins."""
    step = (np.searchsorted(seconds, transcript.start_s, "right") - 1).clip(0)
    waits_s = np.diff(transcript.start_s, append=transcript.end_s[-1]).clip(0, 2)
    pace = np.zeros((len(seconds), 3))
    pace[:, 0] = np.bincount(step, minlength=len(seconds)).clip(0, 8) / 3
    order = np.argsort(waits_s, kind="stable")  # the last to be written stays
    pace[step[order], 1] = waits_s[order]
    pace[step[order], 2] = (2 * (transcript.start_s % 1) - 1)[order] * waits_s[order]
    return _CUE_SCALE * pace
