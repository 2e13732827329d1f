"""The small interface that every decoder has: a file in, timed frames out."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import av
import numpy as np

from adpipe.media.light import SDR_WHITE_NITS, Developer
from adpipe.media.source import MediaFile


class Look(NamedTuple):
    """How a file's frames become pictures. Black bars leave these shares of the upright frame."""

    width_share: float = 1.0
    height_share: float = 1.0
    white_nits: float = SDR_WHITE_NITS


class Frame(NamedTuple):
    """Frames come in order. `image` is as stored: `turns` anticlockwise make it upright."""

    start_s: float
    end_s: float
    image: av.VideoFrame
    turns: int = 0


# Raises BadFile if the picture breaks off, and notes lesser damage with `MediaFile.warn`.
ReadFrames = Callable[[MediaFile], Iterator[Frame]]


class Scaler:
    """Makes upright RGB pictures of one size, from what lies between the bars."""

    def __init__(self, width: int, height: int, look: Look, interpolation: str = "BICUBIC") -> None:
        self._whole = round(width / look.width_share), round(height / look.height_share)
        left, top = (self._whole[0] - width) // 2, (self._whole[1] - height) // 2
        self._inside = np.s_[top : top + height, left : left + width]
        self._developer, self._white_nits = Developer(interpolation), look.white_nits

    def __call__(self, frame: Frame) -> np.ndarray:
        size = self._whole[::-1] if frame.turns % 2 else self._whole
        image = self._developer.rgb(frame.image, size, self._white_nits)
        upright = np.rot90(image, frame.turns) if frame.turns else image
        return np.ascontiguousarray(upright[self._inside])


def fit_inside(width: int, height: int, box_width: int, box_height: int) -> tuple[int, int]:
    scale = min(1.0, box_width / width, box_height / height)
    return max(2, round(width * scale)), max(2, round(height * scale))
