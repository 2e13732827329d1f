"""A file's sound as one mono track that keeps time with the picture."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import IO

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adpipe.media.chunks import LEVELS_A_SECOND, MEL, SAMPLE_RATE, SoundChunk
from adpipe.media.clock import steady_packets
from adpipe.media.source import Clock, MediaFile, sound_tracks

_BLOCK_S = 5
_OPPOSED = -0.3  # a channel that correlates less with the others was wired the wrong way round
_SLACK_S = 0.1  # timestamps may wander this far before silence is added or sound dropped
_CHUNK_SAMPLES = 300 * SAMPLE_RATE
_QUIET_STEP, _QUIET_STEPS = SAMPLE_RATE // 5, 100

_HANN = np.hanning(MEL.window + 1)[:-1].astype(np.float32)
_FLOOR = 1e-8
_SILENCE_DB = 10 * np.log10(_FLOOR)
_ROW_BYTES = MEL.bands * 4


def read_sound(file: MediaFile) -> Iterator[np.ndarray]:
    """Consecutive float32 blocks at SAMPLE_RATE, from time 0. Gaps are silence."""
    with file.open() as container:
        indexes = [stream.index for stream in sound_tracks(container)]
    tracks = [_even_blocks(_track(file, index)) for index in indexes]
    for blocks in zip_longest(*tracks, fillvalue=np.zeros(0, np.float32)):
        length = max(map(len, blocks))
        yield _mixed([np.pad(block, (0, length - len(block))) for block in blocks])


def _mixed(channels: list[np.ndarray]) -> np.ndarray:
    """At the level of FFmpeg's own mix of two channels, but none cancels another."""
    total, *others = channels
    for channel in others:
        opposed = total @ channel < _OPPOSED * np.linalg.norm(total) * np.linalg.norm(channel)
        total = total - channel if opposed else total + channel
    return total * 0.5**0.5 if others else total


def _even_blocks(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    held, size = np.zeros(0, np.float32), _BLOCK_S * SAMPLE_RATE
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= size:
            yield held[:size]
            held = held[size:]
    if len(held):
        yield held


def _track(file: MediaFile, index: int) -> Iterator[np.ndarray]:
    position = 0
    for start_s, samples in _timed_blocks(file, index):
        gap = round(start_s * SAMPLE_RATE) - position
        if abs(gap) > _SLACK_S * SAMPLE_RATE:
            for left in range(gap, 0, -_BLOCK_S * SAMPLE_RATE):
                yield np.zeros(min(left, _BLOCK_S * SAMPLE_RATE), np.float32)
            position += max(gap, 0)
            samples = samples[max(-gap, 0) :]
        position += len(samples)
        yield samples


def _timed_blocks(file: MediaFile, index: int) -> Iterator[tuple[float, np.ndarray]]:
    """Frames are resampled seconds at a time, because each call costs more than its work."""
    fifo, form, resampler = av.AudioFifo(), None, None
    block_start_s = 0.0

    def drain(flush: bool) -> Iterator[tuple[float, np.ndarray]]:
        if resampler is not None:
            held = fifo.read()
            frames = resampler.resample(held) if held else []
            frames += resampler.resample(None) if flush else []
            if frames:
                channels = np.hstack([frame.to_ndarray() for frame in frames])
                yield block_start_s, _mixed(list(np.nan_to_num(channels, posinf=0, neginf=0)))

    for start_s, frame in _decoded(file, index):
        rate = frame.sample_rate
        frame_form = (frame.format.name, frame.layout.name, rate)
        in_step = abs(start_s - block_start_s - fifo.samples / rate) < _SLACK_S
        if frame_form != form or not in_step:
            yield from drain(flush=True)
            fifo, form, block_start_s = av.AudioFifo(), frame_form, start_s
            layout = "mono" if frame.layout.nb_channels == 1 else "stereo"
            resampler = av.AudioResampler("fltp", layout, SAMPLE_RATE)
        elif fifo.samples >= _BLOCK_S * rate:
            yield from drain(flush=False)
            block_start_s = start_s
        frame.pts = None
        fifo.write(frame)
    yield from drain(flush=True)


def _decoded(file: MediaFile, index: int) -> Iterator[tuple[float, av.AudioFrame]]:
    with file.open() as container:
        stream = next(stream for stream in container.streams.audio if stream.index == index)
        if stream.codec_context is None:
            file.warn("its sound has a codec that FFmpeg cannot decode")
            return
        clock = Clock(container, stream)
        for packet in steady_packets(container, [stream]):
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                file.warn("some damaged sound packets were skipped")
                continue
            for frame in frames:
                yield clock.span(frame.pts, None, frame.samples / frame.sample_rate)[0], frame


def levels_of(block: np.ndarray) -> np.ndarray:
    """Decibels for each whole step of one of `read_sound`'s blocks."""
    step = SAMPLE_RATE // LEVELS_A_SECOND
    power = block[: len(block) // step * step].reshape(-1, step).var(axis=1, dtype=float)
    return (10 * np.log10(power.clip(_FLOOR))).astype(np.float16)


class SoundCutter:
    """Cuts the track into chunks for speech recognition, at quiet moments so as to spare words."""

    def __init__(self) -> None:
        self._blocks = [np.zeros(0, np.float32)]
        self._held = self._sent = self._part = 0

    def push(self, block: np.ndarray) -> Iterator[SoundChunk]:
        self._blocks.append(block)
        self._held += len(block)
        while self._held > _CHUNK_SAMPLES:
            samples = np.concatenate(self._blocks)
            search_start = _CHUNK_SAMPLES - _QUIET_STEPS * _QUIET_STEP
            steps = samples[search_start:_CHUNK_SAMPLES].reshape(_QUIET_STEPS, _QUIET_STEP)
            quietest = int(np.abs(steps).mean(axis=1).argmin())
            yield self._chunk(samples, search_start + round((quietest + 0.5) * _QUIET_STEP), False)

    def finish(self) -> SoundChunk:
        return self._chunk(np.concatenate(self._blocks), self._held, last=True)

    def _chunk(self, samples: np.ndarray, count: int, last: bool) -> SoundChunk:
        chunk = SoundChunk(self._sent / SAMPLE_RATE, samples[:count], part=self._part, last=last)
        self._blocks, self._held = [samples[count:]], len(samples) - count
        self._sent += count
        self._part += 1
        return chunk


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
