"""Where a scene may begin: at cuts, and at the dissolves and wipes that shot detection misses."""

from itertools import pairwise

import numpy as np

from adpipe.models.scenes.palettes import Bins, colour_bins, shares
from adpipe.store.feature_rows import FeatureRows

SLIVER_S = 0.4  # a shorter shot joins its neighbour
SHORTEST_PIECE_S = 0.9  # of a split shot. Nearer a cut, a change is mostly a flash of another shot.
LEAST_CHANGE = 0.25  # one less the overlap of the colours before and after
_NEAR_S, _FAR_S = 0.2, 0.8  # colours are compared between these distances from a moment
_BLOCK_STEPS = 2000  # bounds memory in a long shot


def piece_edges(shots: FeatureRows, colours: FeatureRows) -> np.ndarray:
    """Rising times from the picture's start to its end. Between each two lies a piece."""
    edges_s = [shots.start_s[0]]
    for start_s, end_s in zip(shots.start_s, shots.end_s, strict=True):
        steps = slice(*np.searchsorted(colours.start_s, [start_s, end_s]))
        if end_s - start_s >= 2 * SHORTEST_PIECE_S:
            edges_s += _transitions(colours.start_s[steps], colours.values[steps], start_s, end_s)
        if min(end_s - edges_s[-1], shots.end_s[-1] - end_s) >= SLIVER_S:
            edges_s.append(end_s)
    return np.array([*edges_s, shots.end_s[-1]])


def _transitions(
    times_s: np.ndarray, pixels: np.ndarray, start_s: float, end_s: float
) -> list[float]:
    """The moments of greatest change in one shot, none near another or near the shot's ends."""
    if len(times_s) < 2:
        return []
    bins = colour_bins(pixels)
    blocks = pairwise([*range(0, len(times_s), _BLOCK_STEPS), len(times_s)])
    change, jump = np.hstack([_changes(times_s, bins, *block) for block in blocks])
    found: list[float] = []
    free = change >= LEAST_CHANGE
    for step in np.argsort(-change, kind="stable")[: free.sum()]:
        if free[step]:
            free[_within(times_s, times_s[step], SHORTEST_PIECE_S + _FAR_S)] = False
            # The change is alike over a plateau: its middle is where the pictures move most.
            near = _within(times_s, times_s[step], _FAR_S / 2)
            moment_s = np.average(times_s[near], weights=jump[near] ** 2 + 1e-9)
            if start_s + SHORTEST_PIECE_S <= moment_s <= end_s - SHORTEST_PIECE_S:
                found.append(round(float(moment_s), 3))
    return sorted(found)


def _within(times_s: np.ndarray, moment_s: float, reach_s: float) -> slice:
    return slice(*np.searchsorted(times_s, [moment_s - reach_s, moment_s + reach_s]))


def _changes(times_s: np.ndarray, bins: Bins, first: int, after: int) -> np.ndarray:
    """(2, steps): how colours differ around each step, and from the step before it."""
    moments_s, steps = times_s[first:after], np.arange(first, after)
    far_before, near_before, near_after, far_after = (
        np.searchsorted(times_s, moments_s + offset_s - 1e-3)
        for offset_s in (-_FAR_S, -_NEAR_S, _NEAR_S, _FAR_S)
    )
    change = _difference(shares(bins, far_before, near_before), shares(bins, near_after, far_after))
    change[(far_before == near_before) | (near_after == far_after)] = 0
    before = np.maximum(steps - 1, 0)
    jump = _difference(shares(bins, before, before + 1), shares(bins, steps, steps + 1))
    return np.stack([change, jump])


def _difference(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return 1 - np.sqrt(one * other).sum(axis=1)
