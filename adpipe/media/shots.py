"""Finds shots in pushed frames, and keeps each one's first, middle and last frame."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
from scenedetect import AdaptiveDetector, FrameTimecode

from adpipe.media.frames import Frame, Look, Scaler
from adpipe.media.records import SHOT_DETECTOR

# The detector averages over pixels, so a sample of them gives nearly the same scores.
_GLANCE_SIZE = (96, 54)
_TICKS_A_SECOND = 1000.0
_LARGE_PICTURE = 1920 * 1088


class QuickDetector(AdaptiveDetector):
    """Takes RGB, and finds the usual score (the mean change in HSV) in one call, not twelve."""

    _last_hsv: np.ndarray | None = None

    def _calculate_frame_score(self, timecode: FrameTimecode, frame_img: np.ndarray) -> float:
        last, self._last_hsv = self._last_hsv, cv2.cvtColor(frame_img, cv2.COLOR_RGB2HSV)
        return 0.0 if last is None else cv2.norm(last, self._last_hsv, cv2.NORM_L1) / last.size


class DetectedShot(NamedTuple):
    start_s: float
    end_s: float
    keyframes: tuple[Frame, Frame, Frame]


class OpenShot:
    """Holds evenly spaced frames of a shot of any length, thinning them as it grows.

    With room for 16, the nearest one lies within a sixteenth of the shot's length of its middle.
    """

    def __init__(self, start_s: float, first: Frame) -> None:
        self._start_s = start_s
        self._room = 16 if first.image.width * first.image.height > _LARGE_PICTURE else 64
        self._kept = [first]
        self._spacing_s = 0.0
        self.last = first

    def push(self, frame: Frame) -> None:
        self.last = frame
        if frame.start_s >= self._kept[0].start_s + len(self._kept) * self._spacing_s:
            self._kept.append(frame)
        if len(self._kept) > self._room:
            self._spacing_s = 2 * (frame.start_s - self._kept[0].start_s) / self._room
            self._kept = self._kept[::2]

    def close(self, end_s: float) -> DetectedShot:
        middle_s = (self._kept[0].start_s + end_s) / 2
        middle = min(self._kept, key=lambda frame: abs(frame.start_s - middle_s))
        return DetectedShot(self._start_s, end_s, (self._kept[0], middle, self.last))


class ShotFinder:
    """Shots tile the picture from 0, and each begins exactly at a source frame."""

    def __init__(self, look: Look) -> None:
        self._detector = QuickDetector(
            adaptive_threshold=SHOT_DETECTOR.threshold,
            window_width=SHOT_DETECTOR.window,
            min_scene_len=round(SHOT_DETECTOR.shortest_s * _TICKS_A_SECOND),
        )
        self._glance = Scaler(*_GLANCE_SIZE, look, interpolation="POINT")
        # The detector rules on a frame once it has seen the window after it.
        self._undecided: deque[Frame] = deque()
        self._shot: OpenShot | None = None

    def push(self, frame: Frame) -> DetectedShot | None:
        tick = FrameTimecode(max(0, round(frame.start_s * _TICKS_A_SECOND)), _TICKS_A_SECOND)
        is_cut = self._detector.process_frame(tick, self._glance(frame))
        self._undecided.append(frame)
        if len(self._undecided) <= SHOT_DETECTOR.window:
            return None
        decided = self._undecided.popleft()
        if is_cut and self._shot:
            finished = self._shot.close(decided.start_s)
            self._shot = OpenShot(decided.start_s, decided)
            return finished
        self._extend(decided)
        return None

    def finish(self) -> DetectedShot | None:
        for frame in self._undecided:
            self._extend(frame)
        return self._shot.close(self._shot.last.end_s) if self._shot else None

    def _extend(self, frame: Frame) -> None:
        if self._shot:
            self._shot.push(frame)
        else:
            self._shot = OpenShot(0.0, frame)
