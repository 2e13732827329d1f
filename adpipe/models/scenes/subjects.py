"""Where a talk changes its subject, from the `text` feature, in any language."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adpipe.store.feature_rows import FeatureRows, unit

_SUBJECT_S = (24, 48)  # seconds of talk that are compared, on each side
_USUAL_CHANGE, _NEW_SUBJECT = 0.08, 0.12
_TALKING = 0.6  # with a smaller share of seconds spoken, it is no talk
_SNAP_S = 3.0


def new_subjects(
    features: Mapping[str, FeatureRows], cuts_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """When a talk changes most, and how much: 1 is enough for a new subject."""
    text, reach = features.get("text", FeatureRows()), _SUBJECT_S[0]
    if len(text) <= 2 * reach:
        return np.zeros(0), np.zeros(0)
    rows = _less_wording(text.values)
    change = _change_of_talk(rows)
    highest = sliding_window_view(np.pad(change, reach), 2 * reach + 1).max(axis=1)
    peaks = np.flatnonzero((change == highest) & (change > _USUAL_CHANGE))
    spoken = np.diff(np.searchsorted(text.start_s, text.start_s[peaks, None] + [-reach, reach]))
    peaks = peaks[spoken[:, 0] >= _TALKING * 2 * reach]
    firsts = np.array([_best_split(rows, peak) for peak in peaks], int)
    gaps_s = np.column_stack([text.end_s[firsts - 1], text.start_s[firsts]])
    times_s = [_snapped(a, b, cuts_s, features["transcript"]) for a, b in gaps_s]
    strength = (change[peaks] - _USUAL_CHANGE) / (_NEW_SUBJECT - _USUAL_CHANGE)
    return np.array(times_s), strength.clip(max=2)


def _less_wording(vectors: np.ndarray) -> np.ndarray:
    """What varies from one second to the next is wording, not subject: it counts for less."""
    rows = unit(vectors.astype(np.float32))
    steps = rows[2:] - rows[:-2]
    spreads, axes = np.linalg.eigh(steps.T @ steps / len(steps))
    damping = 1 / (spreads + 4 * spreads.mean() + 1e-9)
    return (rows - rows.mean(axis=0)) @ (axes * np.sqrt(damping / (spreads @ damping + 1e-9)))


def _change_of_talk(rows: np.ndarray) -> np.ndarray:
    """Before each spoken second: the squared distance between the talk on its two sides.

    Each side is halved, and one half's difference is multiplied by the other's, so that a passing
    word adds nothing.
    """
    totals, at = np.vstack([0 * rows[0], rows]).cumsum(0), np.arange(len(rows))
    change = np.zeros(len(rows))
    for size in _SUBJECT_S:
        half = np.minimum(np.minimum(at, len(rows) - at), size).clip(2) // 2
        ends = [(at + n * half).clip(0, len(rows)) for n in range(-2, 3)]
        a, b, c, d = (totals[ends[n + 1]] - totals[ends[n]] for n in range(4))
        change += (np.vecdot(a - c, b - d) + np.vecdot(a - d, b - c)) / (2 * half**2)
    has_room = (at >= _SUBJECT_S[0]) & (at <= len(rows) - _SUBJECT_S[0])
    return has_room * change / len(_SUBJECT_S)


def _best_split(rows: np.ndarray, peak: int) -> int:
    """The second near a peak that parts the talk around it best: the peak itself is blunt."""
    first = max(peak - 40, 0)
    near = rows[first : peak + 40]
    counts = np.arange(-10, 11) + peak - first
    excess = (near - near.mean(axis=0)).cumsum(axis=0)[counts - 1]
    return first + counts[np.argmax(np.vecdot(excess, excess) / (counts * (len(near) - counts)))]


def _snapped(from_s: float, to_s: float, cuts_s: np.ndarray, words: FeatureRows) -> float:
    """A cut close by; or else the first word after a pause or a sentence's end."""
    reach_s = [from_s - _SNAP_S, to_s + _SNAP_S]
    if len(near_s := cuts_s[slice(*np.searchsorted(cuts_s, reach_s))]):
        return near_s[np.abs(near_s - to_s).argmin()]
    near = np.arange(*np.searchsorted(words.start_s, reach_s).clip(1))
    if not len(near):
        return to_s
    pause_s = (words.start_s[near] - words.end_s[near - 1]).clip(0, 2)
    stops = np.array([words.text[word - 1].endswith(tuple(".?!。？！")) for word in near])
    return words.start_s[near[np.argmax(pause_s + stops - np.abs(words.start_s[near] - to_s) / 4)]]
