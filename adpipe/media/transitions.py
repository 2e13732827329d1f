"""The chance of a cut, and of a gradual transition, at each twelfth of a second.

Cues compare tiny pictures over several spans of time, and a small network of dilated
convolutions reads them. `benchmarks/train_transitions.py` makes its weights.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise, product, starmap
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view

from adpipe.media.frames import Frame

GLANCE_SIZE = (96, 54)  # sampled from a frame, then averaged to half this size
STEPS_A_SECOND = 12
DILATIONS = (1, 2, 4, 8, 1)
WEIGHTS_FILE = Path(__file__).with_suffix(".safetensors")

_SPANS = np.array([1, 2, 4, 6, 10, 16, 26])  # in steps
_MOST_REPEATS = 6  # a frame that is held for longer costs no more
_NEIGHBOURS = 5  # frames on each side, against which a jump stands out
_CHANGED, _LEAST_CHANGE, _PLAIN_JUMP = 16, 3, 15  # of 255
_PLAIN_RATIO = 4  # of a jump to any near it
_ALIKE = 0.85  # a correlation
_SWING, _STEADY = 3, 8  # steps to each side of a swing: its ends, and the views beyond them
_LEAST_SWING = 0.45  # by which the ends overlap less in colour than each does with its view
_FLASH = 4  # a picture that is back within this many steps never left


class Step(NamedTuple):
    start_s: float
    picture: np.ndarray
    # How much each frame since the last step differs from the one before it, and its time.
    jumps: list[tuple[float, float]]
    frame: Frame | None


class Cues(NamedTuple):
    """A row a step."""

    inputs: np.ndarray  # the network's, float32
    palettes: np.ndarray
    jumps: np.ndarray


class Stepper:
    """Turns frames of any rate into steps."""

    def __init__(self) -> None:
        self._last: Step | None = None
        self._jumps: list[tuple[float, float]] = []

    def push(self, start_s: float, glance: np.ndarray, frame: Frame | None) -> list[Step]:
        picture = cv2.resize(glance, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        last, self._last = self._last, Step(start_s, picture, [], frame)
        if last is None:
            return [self._last]
        self._jumps.append((cv2.norm(last.picture, picture, cv2.NORM_L1) / picture.size, start_s))
        passed = int(start_s * STEPS_A_SECOND + 1e-3) - int(last.start_s * STEPS_A_SECOND + 1e-3)
        if passed < 1:
            return []
        jumps, self._jumps = self._jumps, []
        return [*[last] * min(passed - 1, _MOST_REPEATS), Step(start_s, picture, jumps, frame)]


def transition_chances(steps: Sequence[Step]) -> np.ndarray:
    """(steps, 2): that a cut lies among each step's jumps, and that its picture is a blend."""
    weights, cues = _weights(), find_cues(steps)
    hidden = np.maximum(cues.inputs @ weights["in.weight"][..., 0].T + weights["in.bias"], 0)
    for layer, dilation in enumerate(DILATIONS):
        padded = np.zeros((len(steps) + 2 * dilation, hidden.shape[1]), np.float32)
        padded[dilation:-dilation] = hidden
        taps = np.stack([padded[k * dilation :][: len(steps)] for k in range(3)], axis=2)
        kernel = weights[f"{layer}.weight"].reshape(hidden.shape[1], -1)
        hidden += np.maximum(taps.reshape(len(steps), -1) @ kernel.T + weights[f"{layer}.bias"], 0)
    logits = hidden @ weights["out.weight"][..., 0].T + weights["out.bias"]
    chances = (1 + np.tanh(logits / 2)) / 2
    cut, blend = chances.T
    # Unsure which of the two a lone step is, the network may be sure that it is one of them.
    is_lone = (cut > 0.2) & (np.maximum(np.roll(blend, 1), np.roll(blend, -1)) < 0.3)
    cut[is_lone], blend[is_lone] = (cut + blend)[is_lone].clip(max=1), 0
    _overrule_cuts(steps, cues.jumps, cut)
    _add_swings(steps, cues.palettes, cut, blend)
    return chances


def _add_swings(
    steps: Sequence[Step], palettes: np.ndarray, cut: np.ndarray, blend: np.ndarray
) -> None:
    """A whip pan, a zoom or a graphic that leads from one steady view to quite another."""
    now = np.arange(_STEADY, len(steps) - _STEADY)
    views = [palettes[now + offset] for offset in (-_STEADY, -_SWING, _SWING, _STEADY)]
    before, across, after = (np.vecdot(*pair) for pair in pairwise(views))
    swing = np.minimum(before, after) - across
    for n in now[np.argsort(-swing)[: np.sum(swing > _LEAST_SWING)]]:
        near, first = slice(n - 2 * _SWING, n + 2 * _SWING + 1), n - _SWING
        is_found = cut[near].max() >= 0.5 or blend[near].max() >= 0.9
        if not is_found and not are_alike(steps[first], steps[n + _SWING]):
            moves = np.array(
                [sum(size for size, _ in s.jumps) for s in steps[first:][: 2 * _SWING + 1]]
            )
            fast = first + np.flatnonzero(moves >= moves.max() / 2)
            (cut if len(fast) == 1 else blend)[fast[0] : fast[-1] + 1] = 1


def are_alike(one: Step, other: Step) -> bool:
    """Nearly the same picture, in any light."""
    if cv2.norm(one.picture, other.picture, cv2.NORM_L1) < _LEAST_CHANGE * one.picture.size:
        return True
    first, second = ((s.picture - cv2.mean(s.picture)[:3]).ravel() for s in (one, other))
    return first @ second > _ALIKE * np.linalg.norm(first) * np.linalg.norm(second)


def _overrule_cuts(steps: Sequence[Step], jumps: np.ndarray, chances: np.ndarray) -> None:
    """Plain cases are not left to the network, which may never have seen such pictures."""
    size, _, rival = jumps.T[:3]
    is_plain = size > np.maximum(_PLAIN_JUMP, _PLAIN_RATIO * rival)
    for n in np.flatnonzero((size > 0) & (is_plain | (chances > 0.1))):
        if size[n] < _PLAIN_JUMP and are_alike(steps[n - 1], steps[n]):
            chances[n] = 0
        elif is_plain[n] and chances[n] < 0.5:
            pairs = product(steps[max(n - _FLASH, 0) : n], steps[n : n + _FLASH])
            chances[n] = max(chances[n], not any(starmap(are_alike, pairs)))


@cache
def _weights() -> Mapping[str, np.ndarray]:
    stored = safetensors.numpy.load_file(WEIGHTS_FILE)
    return {name: values.astype(np.float32) for name, values in stored.items()}


def find_cues(steps: Sequence[Step]) -> Cues:
    """Each span of time is centred on its step."""
    pictures = np.array([step.picture for step in steps])
    count, height, width, _ = pictures.shape
    strip = pictures.reshape(-1, width, 3)  # OpenCV takes all the steps as one tall picture
    grey = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY).reshape(count, height, width)
    now = np.arange(count)[:, None]
    before, after = (now - (_SPANS + 1) // 2).clip(0), (now + _SPANS // 2).clip(0, count - 1)

    light = grey.reshape(count, -1).astype(np.float32)
    brightness = light.mean(axis=1, keepdims=True)
    light -= brightness
    edges = light[:, width + 1 :] - light[:, : -width - 1] / 2 - light[:, 1:-width] / 2
    cues = [brightness / 64 - 2, np.log(brightness + 4) - 4]
    for rows in (light, edges):
        products = rows @ rows.T / rows.shape[1]
        cues += _blending(products, before, now, after)
    palettes, jumps = _palettes(strip, count), _largest_jumps(steps)
    for rows in palettes:
        cues.append(np.log(1.01 - (rows @ rows.T)[before, after]) / 2 + 1)
    against = np.column_stack([jumps[:, 1:], np.full(count, 6)])
    cues += [*_replacing(grey, before, after), np.log((jumps[:, :1] + 1) / (against + 1))]
    return Cues(np.hstack(cues, dtype=np.float32), palettes[1], jumps)


def _blending(
    products: np.ndarray, before: np.ndarray, now: np.ndarray, after: np.ndarray
) -> list[np.ndarray]:
    """Whether a span's ends are unlike, whatever their light, and its middle is their mean."""
    first, middle, last = products[before, before], products[now, now], products[after, after]
    across, to_ends = products[before, after], products[before, now] + products[now, after]
    apart = (first + last - 2 * across).clip(0)
    off_the_line = (middle - to_ends + (first + last + 2 * across) / 4).clip(0)
    unlike = 1 - (across + 1) / np.sqrt((first + 1) * (last + 1))
    return [
        np.log(middle + 1) / 2 - 3,
        np.log(unlike + 0.02) / 2 + 1,
        np.log((off_the_line + 0.5) / (apart + 2))[:, 1:] + 1,
        np.log((middle + 2) / ((first + last) / 2 + 2))[:, 1:].clip(-2, 2) * 2,
    ]


def _palettes(strip: np.ndarray, count: int) -> list[np.ndarray]:
    """Roots of colour histograms, which motion changes little: the whole, and nine parts."""
    light, red, blue = cv2.split(cv2.cvtColor(strip, cv2.COLOR_RGB2YCrCb))
    tints = np.digitize(np.arange(256), [112, 124, 133, 145]).astype(np.uint8)
    bins = np.right_shift(light, 5) * 25 + cv2.LUT(red, tints) * 5 + cv2.LUT(blue, tints)
    parts = (
        np.arange(3 * count, dtype=np.int32)[:, None, None, None] * 3 + np.arange(3)[:, None]
    ) * 200
    places = bins.reshape(3 * count, -1, 3, strip.shape[1] // 3) + parts
    counts = np.bincount(places.ravel(), minlength=count * 1800).astype(np.float32)
    shares = counts.reshape(count, 9, -1) * (count / bins.size)
    return [np.sqrt(shares.sum(axis=1)), np.sqrt(shares.reshape(count, -1))]


def _replacing(grey: np.ndarray, before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
    """How much changes over each span, how much of that is not small motion, and whether each
    pixel goes straight from one end to the other, as in a wipe."""

    def mean(values: np.ndarray) -> np.ndarray:
        return values.sum(axis=1, dtype=np.uint32).reshape(before.shape) / values.shape[1]

    strip, nearby = grey.reshape(-1, grey.shape[2]), np.ones((5, 5), np.uint8)
    pixels, darkest, lightest = (
        values.reshape(len(grey), -1)
        for values in (grey, cv2.erode(strip, nearby), cv2.dilate(strip, nearby))
    )
    firsts, lasts = before.ravel(), after.ravel()
    first, middle, last = pixels[firsts], pixels.repeat(len(_SPANS), axis=0), pixels[lasts]
    change, to_first, to_last = map(cv2.absdiff, (first, first, last), (last, middle, middle))
    new = cv2.max(cv2.subtract(darkest[firsts], last), cv2.subtract(last, lightest[firsts]))
    distance = mean(change) + 1
    return [
        np.log(distance) - 2,
        np.log(mean(new) + 0.2),
        mean((change > _CHANGED).view(np.uint8)) * 4 - 1,
        np.log((mean(to_first) + mean(to_last) + 1) / distance)[:, 1:] * 3,
        (mean(cv2.min(to_first, to_last)) / distance)[:, 1:].clip(0, 1.5) * 4 - 1,
    ]


def _largest_jumps(steps: Sequence[Step]) -> np.ndarray:
    """(steps, 6): each step's largest jump, the larger beside it, the first, second and fifth
    largest around it, and the sum of the step's jumps."""
    sizes = np.array([0, *(size for step in steps for size, _ in step.jumps)])
    around = sliding_window_view(np.pad(sizes, _NEIGHBOURS), 2 * _NEIGHBOURS + 1)
    beside = np.maximum(around[:, _NEIGHBOURS - 1], around[:, _NEIGHBOURS + 1])
    rivals = np.sort(np.delete(around, _NEIGHBOURS, axis=1))[:, [-1, -2, -5]]
    chosen, totals, first = [], [], 1
    for step in steps:
        own = [size for size, _ in step.jumps]
        chosen.append(first + own.index(max(own)) if own else 0)
        totals.append(sum(own))
        first += len(own)
    return np.column_stack([sizes[chosen], beside[chosen], rivals[chosen], totals])
