"""Whether two stretches of video are the same footage, and how far that goes, by their `prints`.

Look-alikes agree picture by picture too. Only the same footage also changes in the same way at
the same moments, so changes are the evidence, and a still picture proves nothing. Times are steps.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from adpipe.media.chunks import PRINT_VIEW, PRINTS_A_CHUNK

# Pictures are compared on a grid over the middle of what lies between their bars, less the corners,
# where channels put their logos.
_SIDE, _MIDDLE = 12, 0.86
_CELLS = np.flatnonzero(np.add.outer(*[np.abs(np.arange(_SIDE) - 5.5)] * 2) < 8.5)
_LIT = 14  # a grey level above any bar's
_BLANK, _DULL = 1.0, 8.0  # spreads of a picture's grey levels
_UNCOVERED = 0.85  # of a picture, by a logo or a caption
_ALIKE = 0.3  # the difference between two pictures, in their own spreads
_LAG = 2  # a change is from this many steps before to as many after
_MOVING = 1.8  # grey levels
_SAME_CHANGE = 0.7  # a cosine
_BLOCK, _PATIENCE = 150, 14.0  # of growth: steps at a time, and the loss at which it ends
_LONGEST_BLANK = 50  # at an edge
_WELL_PROVED = 10  # changes, with which a piece is not blamed for those over its edges
_LEAST_SHARE = 0.6  # of a piece's changes, that agree

Box = tuple[float, float]  # the shares of a frame's height and width that lie between its bars
WHOLE: Box = 1.0, 1.0


@dataclass(frozen=True)
class Footage:
    """One video's prints, read a part at a time."""

    steps: int
    parts: int  # the last may be longer than the others
    part: Callable[[int], np.ndarray]
    box: Box = WHOLE

    def pictures(self, first: int, after: int) -> np.ndarray:
        """(steps, cells), each less its mean. Beyond an end of the video, that end is held."""
        down, across = map(_resampling, self.box, PRINT_VIEW[1::-1])
        parts = [down @ (raw @ across.T) for raw in self._raw(first, after)]
        cells = np.concatenate(parts).reshape(after - first, -1)[:, _CELLS]
        return cells - cells.mean(axis=1, keepdims=True)

    def boxed(self, first: int, after: int) -> Footage:
        """Within the bars that these steps have."""
        mean = np.concatenate(list(self._raw(first, after))).mean(axis=0)
        return replace(self, box=(_between_bars(mean), _between_bars(mean.T)))

    def _raw(self, first: int, after: int) -> Iterator[np.ndarray]:
        steps = np.arange(first, after).clip(0, self.steps - 1)
        parts = np.minimum(steps // PRINTS_A_CHUNK, self.parts - 1)
        places = steps - parts * PRINTS_A_CHUNK
        for number in range(parts[0], parts[-1] + 1):
            yield self.part(number).take(places[parts == number], 0, mode="clip").astype(np.float32)


class Piece(NamedTuple):
    """Steps of the copy, which the origin has `shift` steps later."""

    first: int
    after: int
    shift: int
    changes: int  # steps at which both change alike
    score: float


class _Verdicts(NamedTuple):
    """For each step."""

    alike: np.ndarray
    blank: np.ndarray
    moving: np.ndarray
    same_change: np.ndarray

    @property
    def worth(self) -> np.ndarray:
        change = np.where(self.moving, np.where(self.same_change, 1, -0.7), 0.3)
        return np.where(self.alike, change, np.where(self.same_change, 0.3, -2))


class Pair(NamedTuple):
    copy: Footage
    origin: Footage

    def slide(self, window: range, over: range) -> tuple[float, int]:
        """How well a window of the copy fits some steps of the origin at best, and at what shift.

        The fit is from 0 to about 4, for each step. The window may hang over by half its length.
        """
        reach = len(window) // 2
        ours = _unit(self.copy.pictures(window.start, window.stop))
        theirs = _unit(self.origin.pictures(over.start - reach, over.stop + len(window) - reach))
        closeness = np.log(0.3 / (1.005 - (ours @ theirs.T).clip(0.705, 1)))
        diagonals = np.lib.stride_tricks.sliding_window_view(closeness, len(window), axis=1)
        fits = np.einsum("isi->s", diagonals) / len(window)
        return float(fits.max()), over.start - reach + int(fits.argmax()) - window.start

    def framings(self, ours: range, theirs: range) -> list[Pair]:
        """What looks like bars may be a dark picture, so each side is tried both ways."""
        found = self.copy.boxed(ours.start, ours.stop), self.origin.boxed(theirs.start, theirs.stop)
        choices = (dict.fromkeys(sides) for sides in zip(self, found, strict=True))
        return [Pair(*sides) for sides in product(*choices)]

    def refined(self, steps: range, shift: int) -> Pair:
        """With the copy's box made a little smaller or larger, where that fits better."""

        def fit(pair: Pair) -> float:
            return float(
                np.vecdot(_unit(pair.copy.pictures(steps.start, steps.stop)), theirs).sum()
            )

        theirs, best = _unit(self.origin.pictures(steps.start + shift, steps.stop + shift)), self
        for change, axis in product((0.08, 0.04, 0.02), np.eye(2)):
            boxes = (np.round(best.copy.box * (1 + way * change * axis), 2) for way in (0, -1, 1))
            best = max((Pair(replace(best.copy, box=(*b,)), best.origin) for b in boxes), key=fit)
        return best

    def grown(self, step: int, shift: int, room: range) -> Piece | None:
        """All that agrees around a step, within `room`. None unless it changes alike."""
        lowest, highest = max(room.start, -shift), min(room.stop, self.origin.steps - shift)
        if not lowest <= step < highest:
            return None
        back = self._run(range(step - 1, lowest - 1, -1), shift)
        on = self._run(range(step, highest), shift)
        alike, blank, moving, same = (np.append(b[::-1], o) for b, o in zip(back, on, strict=True))
        shown = np.flatnonzero(alike & ~blank)
        if not len(shown) or same.sum() < _LEAST_SHARE * moving[_LAG:-_LAG].sum():
            return None
        first = step - len(back.alike)
        start, stop = max(shown[0] - _LONGEST_BLANK, 0), shown[-1] + 1 + _LONGEST_BLANK
        changes, agrees = int((same & alike)[_LAG:-_LAG].sum()), alike & (same | ~moving)
        if changes >= _WELL_PROVED:
            agrees[:_LAG], agrees[-_LAG:] = alike[:_LAG], alike[-_LAG:]
        score = float(agrees[start:stop].mean())
        return Piece(first + int(start), first + min(int(stop), len(alike)), shift, changes, score)

    def _run(self, steps: range, shift: int) -> _Verdicts:
        """Of the first of these steps, as many as are worth most."""
        blocks = [_Verdicts(*np.zeros((4, 0), bool))]
        total = peak = 0.0
        length = 0
        for done in range(0, len(steps), _BLOCK):
            block = steps[done : done + _BLOCK]
            verdicts = self._verdicts(min(block), max(block) + 1, shift)
            blocks.append(_Verdicts(*(column[:: steps.step] for column in verdicts)))
            totals = total + blocks[-1].worth.cumsum()
            is_lost = np.maximum.accumulate(np.maximum(totals, peak)) - totals > _PATIENCE
            totals = totals[: is_lost.argmax() + 1] if is_lost.any() else totals
            if totals.max() > peak:
                peak, length = totals.max(), done + int(totals.argmax()) + 1
            if is_lost.any():
                break
            total = totals[-1]
        whole = _Verdicts(*map(np.concatenate, zip(*blocks, strict=True)))
        # Changes that reach over an edge cannot agree, though the pictures do.
        length += int(whole.alike[length : length + _LAG].cumprod().sum())
        return _Verdicts(*(column[:length] for column in whole))

    def _verdicts(self, first: int, after: int, shift: int) -> _Verdicts:
        """Two files' steps fall on different frames, so the origin may be one early or late."""
        count, margin = after - first, _LAG + 1
        ours = self.copy.pictures(first - _LAG, after + _LAG)
        wider = self.origin.pictures(first + shift - margin, after + shift + margin)
        theirs = np.stack([wider[n : n + len(ours)] for n in range(3)])
        changes = [side[..., 2 * _LAG :, :] - side[..., :count, :] for side in (ours, theirs)]
        moving = np.maximum(_spread(changes[0]), _spread(changes[1]).min(axis=0)) > _MOVING
        cosine = np.vecdot(*(_unit(change, 0.3) for change in changes)).max(axis=0)
        same_change = cosine > _SAME_CHANGE
        ours, theirs = ours[_LAG:-_LAG], theirs[:, _LAG:-_LAG]
        differences = ours / _scale(ours) - theirs / _scale(theirs)
        differences -= np.median(differences, axis=-1, keepdims=True)
        kept = np.sort(np.abs(differences))[..., : int(_UNCOVERED * ours.shape[1])]
        alike = _spread(kept).min(axis=0) < _ALIKE
        return _Verdicts(alike, _spread(ours) < _BLANK, moving, moving & same_change)


def best_fit(pairs: Iterable[Pair], window: range, over: range) -> tuple[float, int, Pair]:
    return max(((*pair.slide(window, over), pair) for pair in pairs), key=lambda fit: fit[0])


def _spread(cells: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(cells, cells) / cells.shape[-1])


def _scale(cells: np.ndarray, least: float = _DULL) -> np.ndarray:
    return np.hypot(_spread(cells), least)[..., None]


def _unit(cells: np.ndarray, least: float = 0.5) -> np.ndarray:
    """Of length 1, or less where there is nothing to see."""
    return cells / (_scale(cells, least) * cells.shape[-1] ** 0.5)


def _between_bars(mean: np.ndarray) -> float:
    """The share of the rows. Bars come in pairs, and may hold a logo."""
    levels = np.sort(mean)[:, int(0.8 * mean.shape[1])]
    levels = np.maximum(levels, levels[::-1])
    bar = int((levels > _LIT).argmax())
    if not 0 < bar < 0.4 * len(levels):
        return 1.0
    unlit = max(1 - levels[bar] / max(levels[bar + 1], 1), 0)  # of the row that a bar ends in
    return round(float(1 - 2 * (bar + unlit) / len(levels)), 2)


@lru_cache(maxsize=4096)
def _resampling(share: float, pixels: int) -> np.ndarray:
    """(_SIDE, pixels): each cell is a soft mean, as blurred whatever the pixels' own size."""
    size = pixels * share * _MIDDLE / _SIDE
    centres = pixels / 2 + (np.arange(_SIDE) + 0.5 - _SIDE / 2) * size
    blur = max((0.6 * size) ** 2 - 1 / 12, 0.15) ** 0.5
    distances = (np.arange(pixels) + 0.5 - centres[:, None]) / blur
    weights = np.exp(-(distances.clip(-8, 8) ** 2) / 2)
    weights[:, np.abs(np.arange(pixels) + 0.5 - pixels / 2) > pixels * share / 2 - 0.4] = 0  # bars
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
