"""The small interface that every decoder has: a file in, timed frames out."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from adpipe.media.source import MediaFile


class Frame(NamedTuple):
    """Frames come in order. `image` is as stored: `turns` anticlockwise make it upright."""

    start_s: float
    end_s: float
    image: av.VideoFrame
    turns: int = 0


# Raises BadFile if the picture breaks off, and notes lesser damage with `MediaFile.warn`.
ReadFrames = Callable[[MediaFile], Iterator[Frame]]


class Scaler:
    """Makes upright RGB pictures of one size. It keeps its filters from frame to frame."""

    def __init__(self, width: int, height: int, interpolation: str = "BICUBIC") -> None:
        self._size, self._interpolation = (width, height), interpolation
        self._reformatter = VideoReformatter()

    def __call__(self, frame: Frame) -> np.ndarray:
        width, height = self._size[:: -1 if frame.turns % 2 else 1]
        image = self._reformatter.reformat(
            frame.image, width, height, "rgb24", interpolation=self._interpolation, threads=1
        ).to_ndarray()
        return np.ascontiguousarray(np.rot90(image, frame.turns) if frame.turns else image)


def fit_inside(width: int, height: int, box_width: int, box_height: int) -> tuple[int, int]:
    scale = min(1.0, box_width / width, box_height / height)
    return max(2, round(width * scale)), max(2, round(height * scale))
