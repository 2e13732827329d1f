"""One picture a second: the frame that is on screen as each second begins."""

from collections.abc import Iterator

import numpy as np

from adpipe.media.frames import Frame, Look, Scaler
from adpipe.media.jpeg import encode_jpeg
from adpipe.media.records import FRAME_QUALITY, FRAME_VIEW, FrameChunk

SECONDS_A_CHUNK = 600
_ROUNDING_S = 1e-4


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
