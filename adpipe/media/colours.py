"""A tiny picture ten times a second: enough to follow colour through dissolves and wipes."""

from collections.abc import Iterator

import numpy as np

from adpipe.media.frames import Frame, Look, Scaler
from adpipe.media.records import COLOUR_STEPS_A_SECOND, COLOUR_VIEW, ColourChunk

STEPS_A_CHUNK = 6000
# Every fourth pixel of a larger picture is kept, because averaging would mix colours to grey.
_STRIDE = 4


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
