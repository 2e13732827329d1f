"""What shows that two things were joined at a cut: black frames, other bars, a hush, another level.

None of it is needed to find a commercial: a broadcast may have no sound and no black frames.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from adpipe.store.feature_rows import FeatureRows

SOUND = "sound: "  # begins the name of each cue that listens

_LIT = 24  # of 255
_AUDIBLE_DB = -60.0
_HUSH_S, _BLACK_S, _SIDE_S, _AROUND_S = 0.3, 0.7, 6.0, 300.0  # each way from a cut

OverSpans = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from starts and ends; NaN if unknown


class Seams(NamedTuple):
    cues: dict[str, np.ndarray]  # for each run
    black_s: np.ndarray  # that it opens and closes with


def run_seams(
    colours: FeatureRows,
    loudness: FeatureRows,
    cuts_s: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
) -> Seams:
    """Of the runs from the cuts `first` to the cuts `stop`. Either feature may have no rows."""
    lit = _lit(colours)
    shown = np.count_nonzero(lit, axis=(1, 2)) > 3  # a channel's logo may stay
    dark = _means(colours, ~shown)
    # Black frames are too short to be a shot, so they may have gone to either neighbour.
    before, after = np.nan_to_num(
        [dark(cuts_s - _BLACK_S, cuts_s), dark(cuts_s, cuts_s + _BLACK_S)]
    )
    bars = [
        _means(colours, np.count_nonzero(edges, axis=(1, 2)) == 0, shown)
        for edges in (lit[:, [0, -1]], lit[:, :, [0, -1]])
    ]
    level = _levels(loudness)
    levels = _sides(level, cuts_s)
    near = np.searchsorted(loudness.end_s, cuts_s[:, None] + np.linspace(-_HUSH_S, _HUSH_S, 7))
    dips = levels.min(axis=0)[:, None] - np.append(loudness.values, 0.0)[near]
    at_cuts = {  # from 0 to 1
        "black": (before + after > 0) & (before + after < 1.3),
        "other bars": np.max([np.ptp(_sides(one, cuts_s), axis=0) for one in bars], axis=0) ** 2,
        f"{SOUND}audible": np.isfinite(levels).all(axis=0),
        f"{SOUND}hush": (dips / 20).clip(0, 1).mean(axis=1),
        f"{SOUND}other level": (np.ptp(levels, axis=0) / 10).clip(0, 1),
    }
    start_s, end_s = cuts_s[first], cuts_s[stop]
    louder = level(start_s, end_s) - level(start_s - _AROUND_S, end_s + _AROUND_S)
    cues = {f"{SOUND}louder": np.nan_to_num(louder / 6).clip(-1, 1)}
    for name, seam in zip(at_cuts, np.nan_to_num([*at_cuts.values()]), strict=True):
        cues[f"{name} at each edge"] = seam[first] + seam[stop]
        cues[f"{name} at both edges"] = np.minimum(seam[first], seam[stop])
    return Seams(cues, _BLACK_S * (after[first] + before[stop]))


def _lit(colours: FeatureRows) -> np.ndarray:
    """(steps, rows, columns)"""
    red, green, blue = np.moveaxis(colours.values, -1, 0) if colours else np.zeros((3, 0, 1, 1))
    return (red > _LIT) | (green > _LIT) | (blue > _LIT)


def _sides(measure: OverSpans, cuts_s: np.ndarray) -> np.ndarray:
    return np.array([measure(cuts_s - _SIDE_S, cuts_s), measure(cuts_s, cuts_s + _SIDE_S)])


def _levels(loudness: FeatureRows) -> OverSpans:
    """The decibels of what is audible, so that pauses do not lower them."""
    decibels = loudness.values.astype(float)
    power = _means(loudness, 10 ** (decibels / 10), decibels > _AUDIBLE_DB)
    return lambda start_s, end_s: 10 * np.log10(power(start_s, end_s).clip(1e-9))


def _means(steps: FeatureRows, values: np.ndarray, counted: np.ndarray | bool = True) -> OverSpans:
    weights = np.broadcast_to(counted, len(steps))
    sums, counts = (np.append(0, np.cumsum(each)) for each in (values * weights, weights))

    def mean(start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
        first, stop = np.searchsorted(steps.start_s, [start_s, end_s])
        count = counts[stop] - counts[first]
        return (sums[stop] - sums[first]) / np.where(count, count, np.nan)

    return mean
