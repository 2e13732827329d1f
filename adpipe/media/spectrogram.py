"""A track's mel spectrogram, kept on disk until the shots are known."""

from collections.abc import Sequence
from itertools import pairwise
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adpipe.media.records import MEL, SAMPLE_RATE

_HANN = np.hanning(MEL.window + 1)[:-1].astype(np.float32)
_FLOOR = 1e-8
_SILENCE_DB = 10 * np.log10(_FLOOR)
_ROW_BYTES = MEL.bands * 4


class Spectrogram:
    def __init__(self, filters: np.ndarray, spool: IO[bytes]) -> None:
        """`filters` is (bands, frequencies)."""
        self._filters, self._spool = filters, spool
        self._pending = np.zeros(MEL.window // 2, np.float32)  # centres window n on hop n

    def push(self, block: np.ndarray) -> None:
        samples = np.concatenate([self._pending, block])
        count = max(0, (len(samples) - MEL.window) // MEL.hop + 1)
        if count:
            spectra = np.fft.rfft(sliding_window_view(samples, MEL.window)[:: MEL.hop] * _HANN)
            power = (spectra.real**2 + spectra.imag**2) @ self._filters.T
            self._spool.write((10 * np.log10(np.clip(power, _FLOOR, 1e8))).astype("f4").tobytes())
        self._pending = samples[count * MEL.hop :]

    def of_spans(self, spans: Sequence[tuple[float, float]]) -> np.ndarray:
        """Decibels, float16 (spans, bands, steps): each span pooled or stretched to one width."""
        pooled = np.full((len(spans), MEL.bands, MEL.steps), _SILENCE_DB, np.float16)
        for target, span_s in zip(pooled, spans, strict=True):
            edges = (np.linspace(*span_s, MEL.steps + 1) * SAMPLE_RATE / MEL.hop).astype(int)
            for step, (first, after) in enumerate(pairwise(edges.tolist())):
                self._spool.seek(first * _ROW_BYTES)
                if data := self._spool.read(max(1, after - first) * _ROW_BYTES):
                    rows = np.frombuffer(data, "f4").reshape(-1, MEL.bands)
                    target[:, step] = np.add.reduce(rows) / len(rows)
        return pooled
