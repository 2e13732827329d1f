"""Packs shots, with the pictures and sound that were asked for, into chunks."""

from collections.abc import Iterator

import cv2
import numpy as np

from adpipe.media.chunks import SMALL_VIEW, Probe, ShotChunk, View
from adpipe.media.frames import Frame, Look, Scaler, fit_inside
from adpipe.media.jpeg import encode_jpeg
from adpipe.media.shots import DetectedShot, ShotFinder
from adpipe.media.sound import Spectrogram

SHOTS_A_CHUNK = 32
_THUMBNAIL_BOX, _THUMBNAIL_QUALITY = (256, 192), 75


class ShotPacker:
    def __init__(
        self, probe: Probe, look: Look, views: frozenset[View], mel: Spectrogram | None
    ) -> None:
        width, height = probe.width or 2, probe.height or 2
        self._scalers = {
            # Text is read from the view that keeps its shape, and bars may hold subtitles.
            view: Scaler(*fit_inside(width, height, *view[:2]), Look(white_nits=look.white_nits))
            if view.keep_shape
            else Scaler(*view[:2], look)
            for view in views
        }
        self._small = Scaler(*SMALL_VIEW[:2], look)
        inside = round(width * look.width_share), round(height * look.height_share)
        self._thumbnail_size = fit_inside(*inside, *_THUMBNAIL_BOX)
        self._finder = ShotFinder(look)
        self._mel = mel
        self._part = 0
        self._begin_chunk()

    def push(self, frame: Frame) -> Iterator[ShotChunk]:
        for shot in self._finder.push(frame):
            self._add(shot)
            if len(self._spans) == SHOTS_A_CHUNK:
                yield self._chunk(last=False)

    def finish(self) -> ShotChunk:
        for shot in self._finder.finish():
            self._add(shot)
        return self._chunk(last=True)

    def _begin_chunk(self) -> None:
        self._spans: list[tuple[float, float]] = []
        self._thumbnails: list[bytes] = []
        self._pictures: dict[View, list[list[np.ndarray]]] = {view: [] for view in self._scalers}

    def _add(self, shot: DetectedShot) -> None:
        self._spans.append((shot.start_s, shot.end_s))
        middle = shot.keyframes[1]
        for view, scaler in self._scalers.items():
            frames = [middle] if view.middle_only else shot.keyframes
            self._pictures[view].append([scaler(frame) for frame in frames])
        thumbnail = cv2.resize(self._small(middle), self._thumbnail_size)
        self._thumbnails.append(encode_jpeg(thumbnail, _THUMBNAIL_QUALITY))

    def _chunk(self, last: bool) -> ShotChunk:
        start_s, end_s = np.round(self._spans, 6).reshape(-1, 2).T
        keyframes = {view: np.array(shots, np.uint8) for view, shots in self._pictures.items()}
        mel = self._mel.of_spans(self._spans) if self._mel else None
        chunk = ShotChunk(
            start_s, end_s, self._thumbnails, keyframes, mel, part=self._part, last=last
        )
        self._part += 1
        self._begin_chunk()
        return chunk
