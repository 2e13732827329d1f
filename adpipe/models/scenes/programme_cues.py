"""Where a programme's scene could end, and the signs that it does.

A scene gives way to another place, another slide or another subject. Each sign is 0 in the middle
of an unbroken shot, and looks only a bounded way to each side.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from adpipe.models.scenes.pieces import Pieces
from adpipe.models.scenes.subjects import new_subjects
from adpipe.store.feature_rows import FeatureRows

_REACH, _FADING = 10, 3.0  # shots on each side that can link across a cut; each counts for less
_NEARBY = 8  # cuts on each side that say what is usual there
_USUAL_LIKENESS, _SAME_PLACE, _SAME_SHOT = (-0.6, 0.4), 1.0, (1.5, 2.1)  # see `_likeness_across`
_LONGEST_CUTAWAY_S = 30.0
_PACES_S = 3.0, 10.0  # a shot is held if it outlasts those nearby, taken to be within these

_BLACK, _SAME_COLOUR, _CHANGED = 24, 8, 12  # of 255
_PLAIN, _LONGEST_TITLE_S = 0.85, 12.0  # a title has that share of one colour
_STILL, _FLICKER = 0.9, 2  # that share of a slide stays as it is: the rest may be its speaker
_OLD_STEPS, _NEW_STEPS = 100, 30  # of `colours`: a slide that is shown briefly is no subject


class Openings(NamedTuple):
    """The times at which a scene could open, in order, with the start and end around them."""

    edges_s: np.ndarray  # (openings + 2,)
    cues: dict[str, np.ndarray]  # each (openings,)


def find_openings(pieces: Pieces, features: Mapping[str, FeatureRows]) -> Openings:
    """`text` and `transcript` are used if they are there."""
    colours = features["colours"]
    cuts_s, (start_s, end_s) = pieces.edges_s[1:-1], pieces.edges_s[[0, -1]]
    slides_s = _slide_turns(colours, cuts_s)
    times_s = np.union1d(cuts_s, slides_s)
    subjects_s, changes = new_subjects(features, times_s)
    times_s = np.union1d(times_s, subjects_s)
    times_s = times_s[(times_s > start_s) & (times_s < end_s)]

    def placed(at_s: np.ndarray, values: np.ndarray | float) -> np.ndarray:
        cue, inside = np.zeros(len(times_s)), np.isin(at_s, times_s)
        cue[np.searchsorted(times_s, at_s[inside])] = np.broadcast_to(values, len(at_s))[inside]
        return cue

    cues = {name: placed(cuts_s, cue) for name, cue in _at_cuts(pieces, colours).items()}
    cues |= {"slide": placed(slides_s, 1), "subject": placed(subjects_s, changes)}
    return Openings(np.hstack([start_s, times_s, end_s]), cues | {"bias": np.ones(len(times_s))})


def _at_cuts(pieces: Pieces, colours: FeatureRows) -> dict[str, np.ndarray]:
    """Titles and black say nothing of a place: the shots around them are compared instead."""
    shown = np.flatnonzero(~_titles(pieces, colours))
    across = _likeness_across(pieces, shown)
    # A heading opens its part of a talk. Any other title closes the scene before it.
    has_title, resumes = np.diff(shown) > 1, across[:, 0, 0] > _SAME_PLACE
    cut = np.where(resumes, shown[:-1], shown[1:] - 1)
    found = _new_place(across, pieces.dino[shown], pieces.lengths_s[shown]) | {
        "heading": has_title & resumes,
        "pause": ~resumes & (has_title | _dips_to_black(colours, pieces.edges_s[cut + 1])),
    }
    count = len(pieces) - 1
    cues = {name: np.bincount(cut, cue, count) for name, cue in found.items()}
    return cues | {"beside a title": np.bincount(cut, minlength=count) == 0}


def _new_place(
    across: np.ndarray, looks: np.ndarray, lengths_s: np.ndarray
) -> dict[str, np.ndarray]:
    cuts, steps = np.arange(1, len(looks))[:, None], np.arange(_REACH)
    sides, fading = (cuts - 1 - steps, cuts + steps), np.exp(-steps / _FADING)
    weights = np.pad(np.sqrt(lengths_s.clip(max=20)), _REACH)
    before, after = (weights[side + _REACH] for side in sides)

    def mean(values: np.ndarray, by_step: np.ndarray | float) -> np.ndarray:
        pairs = (before * by_step)[:, :, None] * (after * by_step)[:, None]
        return (pairs * values).sum(axis=(1, 2)) / pairs.sum(axis=(1, 2))

    # Where the very same shot comes back, what lies between is a cutaway, however unlike it is.
    side_s = [lengths_s.take(side, mode="clip") for side in sides]
    since_s, until_s = (shots_s.cumsum(axis=1) - shots_s for shots_s in side_s)
    is_soon = since_s[:, :, None] + until_s[:, None] <= _LONGEST_CUTAWAY_S
    comes_back = np.interp((across * is_soon).max(axis=(1, 2)), _SAME_SHOT, [0, 1])
    # One cast and one style make all of a film's shots alike.
    across = across - _nearby_mean(mean(across, 1), 15).clip(*_USUAL_LIKENESS)[:, None, None]
    # Near the best match: one shot that comes back holds a scene together.
    apart = (1.3 - np.log(mean(np.exp(4 * across), fading)) / 4).clip(0, 2)
    pace_s = np.exp(_nearby_mean(np.log(lengths_s), _NEARBY)[1:]).clip(*_PACES_S)
    cues = {
        "cut": (0.8 - across[:, 0, 0]).clip(0, 2.5) * (0.4 + apart).clip(max=1),
        "apart": apart,
        "stands out": (apart - _nearby_mean(apart, _NEARBY)).clip(0),
        "held": apart * np.log(np.maximum(lengths_s[:-1], lengths_s[1:]) / pace_s).clip(0, 2.3),
        "drift": _drift(looks, sides, (before * fading, after * fading)),
    }
    return {name: cue * (1 - comes_back) for name, cue in cues.items()}


def _drift(
    looks: np.ndarray, sides: Sequence[np.ndarray], weights: Sequence[np.ndarray]
) -> np.ndarray:
    """How much more the shots on each side of a cut are like one another than like the others."""
    shares = [side / side.sum(axis=1, keepdims=True) for side in weights]
    before, after = (
        sum(share[:, [n]] * looks.take(side[:, n], 0, mode="clip") for n in range(_REACH))
        for side, share in zip(sides, shares, strict=True)
    )
    alone = sum(np.vecdot(share, share) for share in shares)  # of pairs that are one shot twice
    within = np.vecdot(before, before) + np.vecdot(after, after) - alone
    return (4.5 * (within - (2 - alone) * np.vecdot(before, after))).clip(0, 2)


def _likeness_across(pieces: Pieces, shown: np.ndarray) -> np.ndarray:
    """`[c, i, j]` compares the shot i before cut c with the one j after it, by look, tint and
    subject alike. Two angles on one place are at about 0.5, and a shot that comes back over 2."""
    views = [rows[shown] for rows in (pieces.dino, pieces.tint, pieces.siglip)]
    band = np.zeros((len(shown) + _REACH, 2 * _REACH))
    for gap in range(1, min(2 * _REACH, len(shown))):
        look, tint, subject = (np.vecdot(rows[gap:], rows[:-gap]) for rows in views)
        band[gap : len(shown), gap] = (
            np.log(0.2 + look.clip(0)) - np.log(1.05 - tint) * 2 / 3 + 4 * subject - 3.27
        )
    before, after = np.ogrid[:_REACH, :_REACH]
    return band[np.arange(1, len(shown))[:, None, None] + after, before + after + 1]


def _nearby_mean(values: np.ndarray, reach: int) -> np.ndarray:
    at, totals = np.arange(len(values)), np.cumsum([0, *values])
    first, after = (at - reach).clip(0), (at + reach + 1).clip(max=len(values))
    return (totals[after] - totals[first]) / (after - first)


def _pictures_at(colours: FeatureRows, times_s: np.ndarray) -> np.ndarray:
    """(*times, pixels, 3)"""
    steps = np.searchsorted(colours.end_s[:-1], times_s, "right")
    return colours.values.reshape(len(colours), -1, 3)[steps].astype(np.int16)


def _titles(pieces: Pieces, colours: FeatureRows) -> np.ndarray:
    """Which pieces are in a brief run of plain ones. A long run is credits, or slides."""
    middles = _pictures_at(colours, pieces.edges_s[:-1] + pieces.lengths_s / 2)
    strays = np.abs(middles - np.median(middles, axis=1, keepdims=True)).max(axis=2)
    plain = (strays <= _SAME_COLOUR).mean(axis=1) >= _PLAIN
    run = np.cumsum(~plain)
    return plain & (np.bincount(run, pieces.lengths_s * plain)[run] <= _LONGEST_TITLE_S)


def _dips_to_black(colours: FeatureRows, cuts_s: np.ndarray) -> np.ndarray:
    """Black at the cut, and well lit on both sides of it."""

    def brightest(offsets_s: np.ndarray) -> np.ndarray:
        return _pictures_at(colours, cuts_s[:, None] + offsets_s).max(axis=(2, 3))

    is_lit = brightest(np.array([-2, 2])).min(axis=1) > 3 * _BLACK
    return is_lit & (brightest(np.linspace(-0.5, 0.5, 11)).min(axis=1) <= _BLACK)


def _slide_turns(colours: FeatureRows, cuts_s: np.ndarray) -> np.ndarray:
    """When a still picture gives way to another: at a cut, or where something is wiped off."""
    grey = colours.values[..., 1].reshape(len(colours), -1)
    moves = np.maximum(grey[1:], grey[:-1]) - np.minimum(grey[1:], grey[:-1])
    sudden_s = colours.start_s[1:][(moves > _CHANGED).sum(axis=1) >= 3]
    sudden_s = sudden_s[gaps_to(cuts_s, sudden_s) > 1]

    def turns(time_s: float, slack: int) -> bool:
        step = np.searchsorted(colours.start_s, time_s)
        if not _OLD_STEPS <= step <= len(grey) - _NEW_STEPS:
            return False
        sides = grey[step - _OLD_STEPS : step - slack], grey[step + slack : step + _NEW_STEPS]
        if any((np.ptp(side, axis=0) <= _FLICKER).mean() < _STILL for side in sides):
            return False
        old, new = (np.median(side, axis=0) for side in sides)
        if slack:
            return bool(np.abs(old - new).max() > _FLICKER)
        # A line that is added wipes nothing off, and a toolbar does not go all at once.
        wiped = np.abs(old - np.median(new)) - np.abs(new - np.median(new))
        return bool(np.sum((wiped > _CHANGED) & (moves[step - 1] > 0.8 * wiped)) >= 3)

    at_cuts_s = [time_s for time_s in cuts_s if turns(time_s, slack=5)]
    return np.union1d(at_cuts_s, [time_s for time_s in sudden_s if turns(time_s, slack=0)])


def gaps_to(marks_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """From each time to the nearest of the marks, which are in order."""
    marks_s = np.hstack([-np.inf, marks_s, np.inf])
    after = np.searchsorted(marks_s, times_s)
    return np.minimum(marks_s[after] - times_s, times_s - marks_s[after - 1])
