"""Pictures at even steps of time: one a second, and tiny ones ten times a second."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import ceil
from typing import Any

import cv2
import numpy as np

from adpipe.media.chunks import (
    COLOUR_STEPS_A_SECOND,
    COLOUR_VIEW,
    FRAME_QUALITY,
    FRAME_VIEW,
    PRINT_VIEW,
    PRINTS_A_CHUNK,
    PRINTS_A_SECOND,
    Chunk,
    ColourChunk,
    FrameChunk,
    PrintChunk,
)
from adpipe.media.frames import Frame, Look, Scaler
from adpipe.media.jpeg import encode_jpeg

SECONDS_A_CHUNK = 600
_ROUNDING_S = 1e-4

STEPS_A_CHUNK = 6000
_STRIDE = 4  # pixels of a larger picture, each way, to one of a tiny one


class EvenSampler:
    """Takes the frame that is on show as each step begins. Every chunk but the last is full."""

    def __init__(
        self,
        take: Callable[[Frame], Any],
        pack: Callable[[np.ndarray, np.ndarray, list[Any]], Chunk],
        steps_a_second: int,
        steps_a_chunk: int,
    ) -> None:
        self._take, self._pack = take, pack
        self._rate, self._size = steps_a_second, steps_a_chunk
        self._shown: Frame | None = None
        self._pictures: list[Any] = []
        self._part = 0

    def push(self, frame: Frame) -> Iterator[Chunk]:
        self._sample(self._shown or frame, frame.start_s)
        self._shown = frame
        while len(self._pictures) > self._size:
            yield self._chunk(self._size, np.inf, last=False)

    def finish(self) -> Chunk:
        end_s = self._shown.end_s if self._shown else 0.0
        if self._shown:
            self._sample(self._shown, end_s)
        return self._chunk(len(self._pictures), end_s, last=True)

    def _sample(self, frame: Frame, until_s: float) -> None:
        taken = self._part * self._size + len(self._pictures)
        if (count := ceil((until_s - _ROUNDING_S) * self._rate) - taken) > 0:
            self._pictures += [self._take(frame)] * count

    def _chunk(self, count: int, end_s: float, last: bool) -> Chunk:
        edges_s = (self._part * self._size + np.arange(count + 1)) / self._rate
        pictures, self._pictures = self._pictures[:count], self._pictures[count:]
        self._part += 1
        chunk = self._pack(edges_s[:-1], np.minimum(edges_s[1:], end_s), pictures)
        return replace(chunk, part=self._part - 1, last=last)


def second_sampler(look: Look) -> EvenSampler:
    scale = Scaler(*FRAME_VIEW[:2], look)
    return EvenSampler(
        lambda frame: encode_jpeg(scale(frame), FRAME_QUALITY), FrameChunk, 1, SECONDS_A_CHUNK
    )


def is_printed(start_s: float, end_s: float) -> bool:
    """Whether `prints` takes the frame of this span."""
    first, after = (ceil((time_s - _ROUNDING_S) * PRINTS_A_SECOND) for time_s in (start_s, end_s))
    return after > first


def print_sampler(look: Look) -> EvenSampler:
    scale = Scaler(PRINT_VIEW.width * _STRIDE, PRINT_VIEW.height * _STRIDE, look, "POINT")

    def take(frame: Frame) -> np.ndarray:
        grey = cv2.cvtColor(scale.blended(frame), cv2.COLOR_RGB2GRAY)
        return cv2.resize(grey, PRINT_VIEW[:2], interpolation=cv2.INTER_AREA)

    def pack(start_s: np.ndarray, end_s: np.ndarray, pictures: list[np.ndarray]) -> PrintChunk:
        return PrintChunk(start_s, end_s, np.array(pictures, np.uint8))

    return EvenSampler(take, pack, PRINTS_A_SECOND, PRINTS_A_CHUNK)


class ColourSampler:
    """Keeps the first frame of each step. A step in which no frame begins has no row."""

    def __init__(self, look: Look) -> None:
        size = COLOUR_VIEW.width * _STRIDE, COLOUR_VIEW.height * _STRIDE
        self._scale = Scaler(*size, look, "POINT")
        self._start_s: list[float] = []
        self._pictures: list[np.ndarray] = []
        self._step = -1
        self._end_s = 0.0
        self._part = 0

    def push(self, frame: Frame) -> Iterator[ColourChunk]:
        step = int(max(frame.start_s, 0) * COLOUR_STEPS_A_SECOND + 1e-3)
        if step > self._step:
            if len(self._pictures) == STEPS_A_CHUNK:
                yield self._chunk(frame.start_s, last=False)
            self._step = step
            self._start_s.append(max(frame.start_s, 0))
            middle = _STRIDE // 2  # averaging would mix colours to grey
            self._pictures.append(self._scale(frame)[middle::_STRIDE, middle::_STRIDE].copy())
        self._end_s = frame.end_s

    def finish(self) -> ColourChunk:
        return self._chunk(self._end_s, last=True)

    def _chunk(self, end_s: float, last: bool) -> ColourChunk:
        edges_s = np.round([*self._start_s, end_s], 6)
        pictures = np.array(self._pictures, np.uint8)
        self._start_s, self._pictures = [], []
        self._part += 1
        return ColourChunk(edges_s[:-1], edges_s[1:], pictures, part=self._part - 1, last=last)
