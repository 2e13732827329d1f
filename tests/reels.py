"""Drawn footage, and videos that are spliced from it."""

from fractions import Fraction
from functools import cache
from typing import NamedTuple

import av
import cv2
import numpy as np

SHOT_S, SIZE = 2.5, (128, 72)


class Part(NamedTuple):
    """Of an endless film, which has a new shot every SHOT_S. Film None is black."""

    film: int | None
    start_s: float
    end_s: float
    is_upright: bool = False  # shown between bars
    is_still: bool = False


@cache
def _backdrop(film, shot):
    rng = np.random.default_rng([film, shot])
    tint = np.random.default_rng(film).integers(60, 256, 3)
    picture = cv2.resize(rng.uniform(0.3, 1, (5, 12, 1)) * tint, (2 * SIZE[0], SIZE[1]))
    for _ in range(6):
        place, colour = rng.integers(0, (2 * SIZE[0], SIZE[1])).tolist(), rng.integers(30, 256, 3)
        cv2.circle(picture, place, int(rng.integers(5, 16)), colour.tolist(), -1)
    return picture.astype(np.uint8)


def picture(part, at_s):
    if part.film is None:
        return np.zeros((*SIZE[::-1], 3), np.uint8)
    shot, into_s = divmod(at_s, SHOT_S)
    left = 0 if part.is_still else round(into_s * 12)
    whole = _backdrop(part.film, int(shot))[:, left : left + SIZE[0]]
    if not part.is_upright:
        return whole.copy()
    return np.pad(
        cv2.resize(whole, (64, 72), interpolation=cv2.INTER_AREA), [(0, 0), (32, 32), (0, 0)]
    )


def pictures(parts, fps):
    for part in parts:
        for step in range(round((part.end_s - part.start_s) * fps)):
            yield picture(part, part.start_s + step / fps)


def make_reel(path, parts, fps=10, size=SIZE, has_logo=False):
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=fps, width=size[0], height=size[1])
        for number, image in enumerate(pictures(parts, fps)):
            if has_logo:
                image[4:12, 108:122] = 255
            frame = av.VideoFrame.from_ndarray(cv2.resize(image, size), "rgb24")
            frame.pts, frame.time_base = number, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
