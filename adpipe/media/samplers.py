"""Pictures at even steps of time: one a second, and a tiny one ten times a second."""

from collections.abc import Iterator

import numpy as np

from adpipe.media.chunks import (
    COLOUR_STEPS_A_SECOND,
    COLOUR_VIEW,
    FRAME_QUALITY,
    FRAME_VIEW,
    ColourChunk,
    FrameChunk,
)
from adpipe.media.frames import Frame, Look, Scaler
from adpipe.media.jpeg import encode_jpeg

SECONDS_A_CHUNK = 600
_ROUNDING_S = 1e-4

STEPS_A_CHUNK = 6000
# Every fourth pixel of a larger picture is kept, because averaging would mix colours to grey.
_STRIDE = 4


class SecondSampler:
    def __init__(self, look: Look) -> None:
        self._scale = Scaler(*FRAME_VIEW[:2], look)
        self._shown: Frame | None = None
        self._jpegs: list[bytes] = []
        self._part = 0

    def push(self, frame: Frame) -> Iterator[FrameChunk]:
        self._sample(self._shown or frame, frame.start_s)
        self._shown = frame
        while len(self._jpegs) > SECONDS_A_CHUNK:
            yield self._chunk(SECONDS_A_CHUNK, np.inf, last=False)

    def finish(self) -> FrameChunk:
        end_s = self._shown.end_s if self._shown else 0.0
        if self._shown:
            self._sample(self._shown, end_s)
        return self._chunk(len(self._jpegs), end_s, last=True)

    def _sample(self, frame: Frame, until_s: float) -> None:
        jpeg = None
        while self._part * SECONDS_A_CHUNK + len(self._jpegs) < until_s - _ROUNDING_S:
            jpeg = jpeg or encode_jpeg(self._scale(frame), FRAME_QUALITY)
            self._jpegs.append(jpeg)

    def _chunk(self, count: int, end_s: float, last: bool) -> FrameChunk:
        start_s = self._part * SECONDS_A_CHUNK + np.arange(count, dtype=float)
        jpegs, self._jpegs = self._jpegs[:count], self._jpegs[count:]
        self._part += 1
        return FrameChunk(
            start_s, np.minimum(start_s + 1, end_s), jpegs, part=self._part - 1, last=last
        )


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
            middle = _STRIDE // 2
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
