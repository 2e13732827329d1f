"""The small interface that every decoder has: a file in, timed frames out."""

import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import av
import cv2
import numpy as np

from adpipe.media.light import SDR_WHITE_NITS, Developer
from adpipe.media.source import MediaFile

_WORTH_HALVING = 3  # times the size that is wanted
_SAMPLES = {"yuv420p": "u1", "yuvj420p": "u1", "yuv420p10le": "<u2", "yuv422p10le": "<u2"}


class Look(NamedTuple):
    """How a file's frames become pictures. Black bars leave these shares of the upright frame."""

    width_share: float = 1.0
    height_share: float = 1.0
    white_nits: float = SDR_WHITE_NITS


@dataclass(eq=False)
class Frame:
    """Frames come in order. `image` is as stored: `turns` anticlockwise make it upright.

    One that was not decoded lies `between` two that were, and has the nearer one's image.
    """

    start_s: float
    end_s: float
    image: av.VideoFrame
    turns: int = 0
    between: "tuple[Frame, Frame, float] | None" = None  # and its share of the way
    # What has been made of the image, so that nothing is made twice.
    pictures: dict[Hashable, np.ndarray] = field(default_factory=dict)
    halves: list[av.VideoFrame] = field(default_factory=list)


# Raises BadFile if the picture breaks off, and notes lesser damage with `MediaFile.warn`.
ReadFrames = Callable[[MediaFile, Look], Iterator[Frame]]


class Scaler:
    """Makes upright RGB pictures of one size, from what lies between the bars."""

    def __init__(self, width: int, height: int, look: Look, interpolation: str = "BICUBIC") -> None:
        self._whole = round(width / look.width_share), round(height / look.height_share)
        left, top = (self._whole[0] - width) // 2, (self._whole[1] - height) // 2
        self._inside = np.s_[top : top + height, left : left + width]
        self._developer, self._white_nits = Developer(interpolation), look.white_nits
        self._name = width, height, look, interpolation
        self._averages = interpolation != "POINT"

    def __call__(self, frame: Frame) -> np.ndarray:
        if self._name not in frame.pictures:
            size = self._whole[::-1] if frame.turns % 2 else self._whole
            source = _reduced(frame, size) if self._averages else frame.image
            image = self._developer.rgb(source, size, self._white_nits)
            upright = np.rot90(image, frame.turns) if frame.turns else image
            frame.pictures[self._name] = np.ascontiguousarray(upright[self._inside])
        return frame.pictures[self._name]

    def blended(self, frame: Frame) -> np.ndarray:
        """For tiny pictures, in which a blend passes for the motion between two frames."""
        if frame.between is None:
            return self(frame)
        before, after, share = frame.between
        return cv2.addWeighted(self(before), 1 - share, self(after), share, 0)


def _reduced(frame: Frame, size: tuple[int, int]) -> av.VideoFrame:
    """Halved while it stays well over `size`: OpenCV halves far faster than FFmpeg scales."""
    image = frame.image
    for count in itertools.count():
        is_large = min(image.width / size[0], image.height / size[1]) >= _WORTH_HALVING
        if not is_large or image.width % 4 or image.height % 4 or image.format.name not in _SAMPLES:
            break
        if count == len(frame.halves):
            frame.halves.append(_halved(image))
        image = frame.halves[count]
    return image


def _halved(image: av.VideoFrame) -> av.VideoFrame:
    half = av.VideoFrame(image.width // 2, image.height // 2, image.format.name)
    for tag in ("colorspace", "color_range", "color_trc", "color_primaries"):
        setattr(half, tag, getattr(image, tag))
    for planes in zip(image.planes, half.planes, strict=True):
        old, new = (_samples(plane, _SAMPLES[image.format.name]) for plane in planes)
        cv2.resize(old, new.shape[::-1], new, interpolation=cv2.INTER_AREA)
    return half


def _samples(plane: Any, dtype: str) -> np.ndarray:
    return np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width]


def fit_inside(width: int, height: int, box_width: int, box_height: int) -> tuple[int, int]:
    scale = min(1.0, box_width / width, box_height / height)
    return max(2, round(width * scale)), max(2, round(height * scale))
