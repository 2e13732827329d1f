"""What the shot detector's network reads: how tiny pictures differ over several spans of time."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adpipe.media.frames import Frame

GLANCE_SIZE = (96, 54)  # sampled from a frame, then averaged to half this size
STEPS_A_SECOND = 12
REACH = 13  # steps on each side, on which a step's cues depend
FLASH = 4  # a picture that is back within this many steps never left

_SPANS = np.array([1, 2, 4, 6, 10, 16, 2 * REACH])  # in steps
_MOST_REPEATS = 6  # a frame that is held for longer costs no more
_NEIGHBOURS = 5  # frames on each side, against which a jump stands out
_CHANGED = 16  # of 255
_PATCHES = (6, 3)


class Jump(NamedTuple):
    """From one frame to the next."""

    size: float  # of 255
    start_s: float
    old: np.ndarray
    new: np.ndarray


class Step(NamedTuple):
    start_s: float
    picture: np.ndarray
    sizes: list[float]  # of every jump since the last step
    jump: Jump  # the largest
    frame: Frame | None


def averaged(glance: np.ndarray) -> np.ndarray:
    return cv2.resize(glance, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


class Stepper:
    """Turns frames of any rate into steps."""

    def __init__(self) -> None:
        self._last: Step | None = None
        self._sizes: list[float] = []
        self._largest: Jump

    def push(self, start_s: float, glance: np.ndarray, frame: Frame | None) -> list[Step]:
        picture = averaged(glance)
        held = Step(start_s, picture, [], Jump(0, start_s, picture, picture), frame)
        last, self._last = self._last, held
        if last is None:
            return [held]
        size = cv2.norm(last.picture, picture, cv2.NORM_L1) / picture.size
        if not self._sizes or size > self._largest.size:
            self._largest = Jump(size, start_s, last.picture, picture)
        self._sizes.append(size)
        passed = int(start_s * STEPS_A_SECOND + 1e-3) - int(last.start_s * STEPS_A_SECOND + 1e-3)
        if passed < 1:
            return []
        step, self._sizes = Step(start_s, picture, self._sizes, self._largest, frame), []
        return [*[last] * min(passed - 1, _MOST_REPEATS), step]


def find_cues(steps: Sequence[Step], wanted: slice) -> np.ndarray:
    """float32, a row for each wanted step. Each span of time is centred on its step."""
    count, pictures = len(steps), np.array([step.picture for step in steps])
    grey = _grey(pictures)
    now = np.arange(count)[wanted, None]
    before, after = (now - (_SPANS + 1) // 2).clip(0), (now + _SPANS // 2).clip(0, count - 1)
    near = np.arange(FLASH)
    earlier, later = (now - 1 - near).clip(0), (now + near).clip(0, count - 1)

    brightness, light, edges = _layers(grey)
    cues = [brightness[wanted] / 64 - 2, np.log(brightness[wanted] + 4) - 4]
    for rows in (light.reshape(count, -1), edges.reshape(count, -1)):
        products = rows @ rows.T / rows.shape[1]
        unlike = _unlike(products, products.diagonal(), products.diagonal()[:, None])
        cues += [unlike[before, after], *_blending(products, before, now, after)]
        cues.append(unlike[earlier[..., None], later[:, None]].min(axis=(1, 2)))
    for rows in _palettes(pictures):
        apart = 1.01 - rows @ rows.T
        detour = (apart[before, now] + apart[now, after]) / apart[before, after]
        cues += [np.log(apart[before, after]) / 2 + 1, np.log(detour[:, 1:])]
    small = np.ascontiguousarray(_shrunk(light, 16, 9))
    cues += [
        *_replacing(grey, before, now, after),
        *_softening(edges, before[:, 2:], now, after[:, 2:]),
        *_moving(light[before[:, 0]], light[wanted], _PATCHES),
        *(cue for n in (0, 2) for cue in _moving(small[before[:, n]], small[after[:, n]], (4, 3))),
        *_jumping([step.jump for step in steps[wanted]]),
        _standing_out(steps)[wanted],
    ]
    return np.column_stack(cues).astype(np.float32)


def _grey(pictures: np.ndarray) -> np.ndarray:
    """OpenCV takes many pictures as one tall one."""
    tall = pictures.reshape(-1, *pictures.shape[2:])
    return cv2.cvtColor(tall, cv2.COLOR_RGB2GRAY).reshape(pictures.shape[:3])


def _shrunk(planes: np.ndarray, width: int, height: int) -> np.ndarray:
    """The means of equal patches."""
    across, down = (
        np.repeat(np.eye(new, dtype=np.float32), old // new, axis=0) * (new / old)
        for new, old in ((width, planes.shape[2]), (height, planes.shape[1]))
    )
    return down.T @ (planes.reshape(-1, len(across)) @ across).reshape(len(planes), -1, width)


def _filtered(planes: np.ndarray, kernel: list[list[float]]) -> np.ndarray:
    filtered = cv2.filter2D(planes.reshape(-1, planes.shape[2]), -1, np.array(kernel))
    filtered = filtered.reshape(planes.shape)
    filtered[:, 0] = filtered[:, -1] = 0  # these rows saw the next picture
    return filtered


def _layers(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each picture's brightness, its light about that, and its edges."""
    light = grey.astype(np.float32)
    brightness = light.mean(axis=(1, 2))
    light -= brightness[:, None, None]
    return brightness, light, _filtered(light, [[0, -0.5], [-0.5, 1]])


def _unlike(product: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Whatever the light: from the mean product of two pictures, and their mean squares."""
    return np.log(1.02 - (product + 1) / np.sqrt((one + 1) * (other + 1))) / 2 + 1


def _blending(
    products: np.ndarray, before: np.ndarray, now: np.ndarray, after: np.ndarray
) -> list[np.ndarray]:
    """Whether a span's middle is the mean of its ends, and has less contrast."""
    first, middle, last = products[before, before], products[now, now], products[after, after]
    across, to_ends = products[before, after], products[before, now] + products[now, after]
    apart = (first + last - 2 * across).clip(0)
    off_the_line = (middle - to_ends + (first + last + 2 * across) / 4).clip(0)
    return [
        np.log(middle + 1) / 2 - 3,
        np.log((off_the_line + 0.5) / (apart + 2))[:, 1:] + 1,
        np.log((middle + 2) / ((first + last) / 2 + 2))[:, 1:].clip(-2, 2) * 2,
    ]


def _palettes(pictures: np.ndarray) -> list[np.ndarray]:
    """Roots of colour histograms, which motion changes little: the whole, and nine parts."""
    count, _, width, _ = pictures.shape
    light, red, blue = cv2.split(cv2.cvtColor(pictures.reshape(-1, width, 3), cv2.COLOR_RGB2YCrCb))
    tints = np.digitize(np.arange(256), [112, 124, 133, 145]).astype(np.uint8)
    bins = np.right_shift(light, 5) * 25 + cv2.LUT(red, tints) * 5 + cv2.LUT(blue, tints)
    parts = (np.arange(3 * count)[:, None, None] * 3 + np.arange(width) * 3 // width) * 200
    places = bins.reshape(3 * count, -1, width) + parts
    counts = np.bincount(places.ravel(), minlength=count * 1800).astype(np.float32)
    shares = counts.reshape(count, 9, -1) * (count / bins.size)
    return [np.sqrt(shares.sum(axis=1)), np.sqrt(shares.reshape(count, -1))]


def _ranges(grey: np.ndarray) -> list[np.ndarray]:
    """Every fifth pixel, and the darkest and lightest near it."""
    tall, nearby = grey.reshape(-1, grey.shape[2]), np.ones((5, 5), np.uint8)
    planes = (grey, cv2.erode(tall, nearby), cv2.dilate(tall, nearby))
    return [plane.reshape(grey.shape)[:, 2:-2].reshape(len(grey), -1)[:, ::5] for plane in planes]


def _means(rows: np.ndarray) -> np.ndarray:
    return cv2.reduce(rows, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)


def _replacing(
    grey: np.ndarray, before: np.ndarray, now: np.ndarray, after: np.ndarray
) -> list[np.ndarray]:
    """How much changes over each span, how much of that is not small motion, and whether each
    pixel goes straight from one end to the other, as in a wipe."""

    def mean(values: np.ndarray) -> np.ndarray:
        return _means(values).reshape(before.shape)

    pixels, darkest, lightest = map(np.ascontiguousarray, _ranges(grey))
    firsts, lasts = before.ravel(), after.ravel()
    first, middle, last = pixels[firsts], pixels[now.repeat(len(_SPANS))], pixels[lasts]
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


def _softening(
    edges: np.ndarray, before: np.ndarray, now: np.ndarray, after: np.ndarray
) -> list[np.ndarray]:
    """A dissolve weakens the edges of every patch, however things move."""
    power = _shrunk(edges * edges, *_PATCHES).reshape(len(edges), -1) + 2
    kept = np.sort(np.log(2 * power[now] / (power[before] + power[after])).clip(-2, 2)) * 2
    return [kept[..., 9], kept[..., 15]]


def _moving(old: np.ndarray, new: np.ndarray, patches: tuple[int, int]) -> list[np.ndarray]:
    """How much of a change a shift of each patch explains (Lucas and Kanade), and how far."""
    both, change = old + new, new - old
    x, y = _filtered(both, [[-0.25, 0, 0.25]]), _filtered(both, [[-0.25], [0], [0.25]])
    change[:, 0] = change[:, -1] = 0
    pairs = (x, x), (y, y), (x, y), (x, change), (y, change), (change, change)
    xx, yy, xy, xc, yc, whole = (_shrunk(a * b, *patches).reshape(len(old), -1) for a, b in pairs)
    xx, yy = xx * 1.01 + 1, yy * 1.01 + 1
    right, down = np.array([yy * xc - xy * yc, xx * yc - xy * xc]) / (xx * yy - xy * xy)
    explained = right * xc + down * yc
    return [
        explained.sum(axis=1) / (whole.sum(axis=1) + 4) * 4 - 2,
        (explained / (whole + 1)).mean(axis=1) * 4 - 1,
        np.log(np.hypot(right.mean(axis=1), down.mean(axis=1)) + 0.02) + 2,
        np.log(np.sort(whole - explained)[:, [3, -4]] + 0.5) / 2 - 1,
    ]


def _jumping(jumps: Sequence[Jump]) -> list[np.ndarray]:
    """Whether a jump brings a new picture, all over, or the old one moved or in another light."""
    grey = _grey(np.array([picture for jump in jumps for picture in (jump.old, jump.new)]))
    _, light, edges = _layers(grey)
    cues = []
    for planes in (light, edges):
        rows = planes.reshape(len(grey), -1)
        squares, product = np.vecdot(rows, rows), np.vecdot(rows[::2], rows[1::2])
        squares, product = squares / rows.shape[1], product / rows.shape[1]
        cues.append(_unlike(product, squares[::2], squares[1::2]))
        cues.append(np.log(np.minimum(squares[::2], squares[1::2]) + 1) / 2 - 3)
    pixels, darkest, lightest = (rows.reshape(len(jumps), 2, -1) for rows in _ranges(grey))
    new = (pixels.clip(darkest[:, ::-1], lightest[:, ::-1]).astype(np.int16) - pixels).astype("f")
    lighter = (pixels[:, 1] > pixels[:, 0]).mean(axis=1) - (pixels[:, 1] < pixels[:, 0]).mean(
        axis=1
    )
    return [*cues, np.log(np.sort(np.abs(new).mean(axis=2)) + 0.2), np.abs(lighter) * 3 - 1]


def _standing_out(steps: Sequence[Step]) -> np.ndarray:
    """Each step's largest jump, against those beside it, those around it, and all of its own."""
    sizes = np.array([0, *(size for step in steps for size in step.sizes)])
    chosen, first = [], 1
    for step in steps:
        chosen.append(first + step.sizes.index(step.jump.size) if step.sizes else 0)
        first += len(step.sizes)
    around = sliding_window_view(np.pad(sizes, _NEIGHBOURS), 2 * _NEIGHBOURS + 1)[chosen]
    around[np.array(chosen) == 0] = 0
    against = [
        around[:, _NEIGHBOURS + np.array([-2, -1, 1, 2])],
        np.sort(np.delete(around, _NEIGHBOURS, axis=1))[:, [-1, -2, -3, -5]],
        np.array([sum(step.sizes) for step in steps]),
        np.full(len(steps), 6),
    ]
    return np.log((sizes[chosen, None] + 1) / (np.column_stack(against) + 1))
