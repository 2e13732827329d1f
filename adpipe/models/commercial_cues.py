"""What tells a commercial from its programme, for every run of shots that could be one.

A grid is (shots, reach): `[s, k]` is about the run of k + 1 shots that begins with shot s.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from adpipe.models.commercial_seams import run_seams
from adpipe.store.feature_rows import FeatureRows, unit

FEATURES = ("siglip", "dino")
OPTIONAL_FEATURES = ("colours", "loudness")
SHORTEST_S, LONGEST_S = 4.5, 125.0
REACH = 128  # the most shots in a spot, and those on each side that a shot is compared with
WHOLE = "whole: "  # begins the name of each cue of a run that is the whole video

# Each length's share of commercials, roughly.
_USUAL_S = {6: 0.04, 10: 0.05, 15: 0.25, 20: 0.06, 30: 0.4, 45: 0.04, 60: 0.14, 90: 0.01, 120: 0.01}
_MINUTE_S = 62.0  # few ads are longer
_CLOSING_S = 6.0  # a last joke may follow the card
_SOFTNESS = 1.5  # a picture's match with a group of phrases lies between the mean and the best


class Kinds(NamedTuple):
    """What phrases alone say of each shot."""

    look: np.ndarray  # how much more it is like an ad than like anything else
    footage: np.ndarray  # than like a programme, lettering aside
    card_odds: np.ndarray  # how much more like a logo, an offer or a pack shot
    blank: np.ndarray

    @property
    def card(self) -> np.ndarray:
        """From 0 to 1."""
        return np.tanh(self.card_odds.clip(0) / 3)

    @staticmethod
    def of(siglip: np.ndarray, phrases: Mapping[str, np.ndarray]) -> Kinds:
        odds = {name: np.exp(siglip @ (100 / _SOFTNESS * rows.T)) for name, rows in phrases.items()}

        def match(*names: str) -> np.ndarray:
            return _SOFTNESS * np.log(np.hstack([odds[name] for name in names]).mean(axis=1))

        other = match("programme", "title", "blank", "plain")
        return Kinds(
            (match("ad", "card") - other).clip(-2, 3),
            (match("ad") - match("programme")).clip(-3, 4),
            (match("card") - other).clip(-3, 6),
            match("blank") > np.maximum(match("ad", "card"), match("programme", "title")) + 2,
        )


def run_cues(
    features: Mapping[str, FeatureRows], phrases: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A grid of the runs that are possible, and each cue's value for those.

    A run that is the whole video has nothing to be compared with, so it has cues of its own.
    """
    shots = features["siglip"]
    siglip, lengths_s = shots.values.astype(np.float32), shots.end_s - shots.start_s
    count, steps = len(shots), np.arange(min(len(shots), REACH))
    ahead, behind = np.arange(count)[:, None] + steps, np.arange(count)[:, None] - steps
    possible, ahead, behind = ahead < count, ahead.clip(max=count - 1), behind.clip(0)
    runs_s = shots.end_s[ahead] - shots.start_s[:, None]
    kinds = Kinds.of(siglip, phrases)
    if shots.end_s[-1] <= _MINUTE_S and (last_frames := features.get("closing")):
        # A short ad's card may fade in at the very end, with no cut.
        last_frame = Kinds.of(last_frames.values[-1:].astype(np.float32), phrases)
        kinds.card_odds[-1:] = np.maximum(kinds.card_odds[-1:], last_frame.card_odds)
    look, card, blank = kinds.look, kinds.card, kinds.blank
    shown_s = lengths_s * ~blank
    runs_shown_s = shown_s[ahead].cumsum(axis=1)
    possible &= (runs_s >= SHORTEST_S) & (runs_s <= LONGEST_S) & (runs_shown_s > runs_s / 3)
    first, further = np.nonzero(possible)
    last, run_s, run_shown_s = first + further, runs_s[possible], runs_shown_s[possible]

    def mean(of_shots: np.ndarray) -> np.ndarray:
        return (of_shots * shown_s)[ahead].cumsum(axis=1)[possible] / run_shown_s

    backward, forward = _likeness(siglip, features["dino"].values, lengths_s, blank)
    # Each shot's best match among the few before it in the run.
    within = _most_so_far(np.pad(backward[:, :8], [(0, 0), (1, 0)]))[ahead, steps.clip(max=8)]
    mean_look, closing = mean(look), shots.end_s[:, None] - shots.end_s[behind] < _CLOSING_S
    own = {
        "bias": np.ones(len(first)),
        "look": mean_look,
        "footage": mean(kinds.footage),
        "last card": card[last],
        "closing card": card[behind].max(axis=1, where=closing, initial=0)[last],
        "closing odds": kinds.card_odds[behind].max(axis=1, where=closing, initial=-3)[last],
        "pace": np.log((further + 1) / run_s).clip(-2.5, 0),
        "longest shot": np.log(_most_so_far(lengths_s[ahead])[possible].clip(4, 30)),
        "usual length": _usual_length(run_s),
        "coherence": (within.cumsum(axis=1)[possible] + 0.3) / (further + 1),
        "best look": _most_so_far(look[ahead])[possible],
        "log length": np.log(run_s),
    }

    # Each shot's best match before the run that it is in, and after it.
    before = _most_so_far(backward[:, ::-1])[:, ::-1][ahead, steps]
    after = _most_so_far(forward[:, ::-1])[:, ::-1][behind, steps]
    like_before = (before * shown_s[ahead]).cumsum(axis=1)[possible] / run_shown_s
    like_after = (after * shown_s[behind]).cumsum(axis=1)[last, further] / run_shown_s
    shot_across, scene_across = _across_cuts(forward, 1), _across_cuts(forward, 4)
    colours, loudness = (features.get(name, FeatureRows()) for name in OPTIONAL_FEATURES)
    seams = run_seams(colours, loudness, np.append(shots.start_s, shots.end_s[-1]), first, last + 1)
    placed = seams.cues | {
        "usual but for black": (_usual_length(run_s - seams.black_s) - own["usual length"]).clip(0),
        "length": run_s / 30,
        "look by length": mean_look * run_s / 30,
        "like one side": np.maximum(like_before, like_after),
        "like both sides": np.minimum(like_before, like_after),
        "best matches": _most_so_far(before)[possible] + _most_so_far(after)[last, further],
        "shots across": shot_across[first] + shot_across[last + 1],
        "scenes across": scene_across[first] + scene_across[last + 1],
        "next card": np.append(card, 0)[last + 1],
        "at an end": (first == 0) | (last == count - 1),
        "card share": mean(card),
        "brief": np.log(14 / run_s).clip(0),
        "card at a usual length": own["closing card"] * own["usual length"] / 4,
        "video's usual length": _usual_length(lengths_s.sum(keepdims=True)),
    }
    whole = further == count - 1
    cues = {name: cue * ~whole for name, cue in (own | placed).items()}
    own["overlong"] = (run_s - _MINUTE_S).clip(0) / 20
    return possible, cues | {WHOLE + name: cue * whole for name, cue in own.items()}


def _most_so_far(grid: np.ndarray) -> np.ndarray:
    return np.maximum.accumulate(grid, axis=1)


def _likeness(
    siglip: np.ndarray, dino: np.ndarray, lengths_s: np.ndarray, blank: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`[s, k]` compares shot s with the one k + 1 before it; and with the one k + 1 after.

    Unrelated shots get 0, and those of one place up to 0.6.
    """
    looks = unit(dino.sum(axis=1, dtype=np.float32))
    backward, forward = np.zeros((2, len(siglip), REACH), np.float32)
    gaps, alike, repeated = range(1, min(REACH + 1, len(siglip))), [], np.zeros(len(siglip), bool)
    for gap in gaps:
        subject = np.vecdot(siglip[gap:], siglip[:-gap])
        likeness = subject + np.vecdot(looks[gap:], looks[:-gap]) / 2 - 0.7
        # The same shot at the same length is a commercial shown again, not a return to a place.
        again = (likeness > 0.7) & (np.abs(lengths_s[gap:] - lengths_s[:-gap]) < 0.1) & (gap > 3)
        # A camera may return for as long by chance, but not three shots running.
        thrice = np.flatnonzero(again[:-2] & again[1:-1] & again[2:])
        repeated[np.add.outer(thrice, [0, 1, 2, gap, gap + 1, gap + 2])] = True
        alike.append(likeness.clip(0, 0.6) * ~(again | blank[gap:] | blank[:-gap]))
    showing = np.cumsum(~repeated)
    for gap, likeness in zip(gaps, alike, strict=True):
        # Nor is any other shot of its other showing.
        apart = repeated[gap:] & repeated[:-gap] & (showing[gap:] - showing[:-gap] > 3)
        backward[gap:, gap - 1] = forward[:-gap, gap - 1] = likeness * ~apart
    return backward, forward


def _across_cuts(forward: np.ndarray, size: int) -> np.ndarray:
    """(shots + 1,): the best match between the `size` shots on either side of each cut."""
    padded, cuts = np.pad(forward[:, : 2 * size], [(size, 0), (0, 0)]), len(forward) + 1
    return np.max([padded[size - 1 - k :][:cuts, k : k + size] for k in range(size)], axis=(0, 2))


def _usual_length(run_s: np.ndarray) -> np.ndarray:
    """Log odds. A length is exact, or out by a fade or some black frames, or of no usual kind."""
    density = np.zeros(len(run_s))
    for usual_s, share in _USUAL_S.items():
        for spread_s, part in ((0.12, 0.5), (0.7, 0.35)):
            miss = ((run_s - usual_s - spread_s / 3) / spread_s).clip(-9, 9)
            density += share * part * np.exp(-(miss**2) / 2) / (2.5 * spread_s)
    return np.log1p(density / 0.002)
