"""Finds shots in pushed frames, and keeps a frame from each one's start, middle and end."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from adpipe.media.frames import Frame, Look, Scaler
from adpipe.media.transitions import GLANCE_SIZE, Step, Stepper, are_alike, transition_chances

_CUT, _BLEND = 0.5, 0.3  # chances
# A run of blends must reach this. A brief transition shows in too few steps to be as sure.
_SURE, _SURE_IF_BRIEF, _BRIEF_STEPS = 0.9, 0.7, 3
_CONTEXT, _BLOCK = 24, 48  # steps on each side of those that are judged together
_LONGEST_BLEND = 60  # steps
_SHORTEST_SHOT = 2  # steps that are not blends
_LARGE_PICTURE = 1920 * 1088


class DetectedShot(NamedTuple):
    start_s: float
    end_s: float
    keyframes: tuple[Frame, Frame, Frame]


class OpenShot:
    """Holds evenly spaced frames of a shot of any length, thinning them as it grows.

    With room for 16, the nearest one lies within a sixteenth of the shot's length of its middle.
    """

    def __init__(self, start_s: float) -> None:
        self.start_s = start_s
        self._kept: list[Frame] = []
        self._spacing_s = 0.0
        self._steps = 0
        self._last: Frame

    @property
    def is_a_shot(self) -> bool:
        return self._steps >= _SHORTEST_SHOT and bool(self._kept)

    def push(self, frame: Frame | None) -> None:
        self._steps += 1
        if frame is None or (self._kept and frame is self._last):
            return
        self._last, kept = frame, self._kept
        if not kept or frame.start_s >= kept[0].start_s + len(kept) * self._spacing_s:
            kept.append(frame)
        room = 16 if frame.image.width * frame.image.height > _LARGE_PICTURE else 64
        if len(kept) > room:
            self._spacing_s = 2 * (frame.start_s - kept[0].start_s) / room
            self._kept = kept[::2]

    def close(self, end_s: float) -> DetectedShot:
        middle_s = (self._kept[0].start_s + self._last.end_s) / 2
        middle = min(self._kept, key=lambda frame: abs(frame.start_s - middle_s))
        return DetectedShot(self.start_s, end_s, (self._kept[0], middle, self._last))


class ShotFinder:
    """Shots tile the picture from 0, and each begins exactly at a source frame.

    A gradual transition is parted in its middle, and none of its frames is a keyframe.
    """

    def __init__(self, look: Look) -> None:
        self._glance = Scaler(*GLANCE_SIZE, look, "POINT")
        self._stepper = Stepper()
        self._steps: list[Step] = []
        self._judged = 0  # of `_steps`; they stay as context
        self._blends: list[tuple[Step, float]] = []
        # A shot is finished only when the next has proved to be one.
        self._previous: OpenShot | None = None
        self._shot = OpenShot(0.0)
        self._began_at_a_cut = False
        self._last: Frame | None = None
        self._before_blends: Step | None = None

    def push(self, frame: Frame) -> Iterator[DetectedShot]:
        self._last = frame
        yield from self._step(frame.start_s, frame)

    def finish(self) -> Iterator[DetectedShot]:
        if (last := self._last) is None:
            return
        yield from self._step(last.end_s, last)
        yield from self._judge(len(self._steps))
        yield from self._end_blends(self._steps[-1])
        if shot := self._shot if self._shot.is_a_shot else self._previous:
            yield shot.close(last.end_s)
        else:
            yield DetectedShot(0.0, last.end_s, (last, last, last))

    def _step(self, start_s: float, frame: Frame) -> Iterator[DetectedShot]:
        # Frames wait for seconds to be judged, so of large ones only some are held.
        stride = min(max(round(frame.image.width * frame.image.height / 1e6), 1), 4)
        for step in self._stepper.push(start_s, self._glance(frame), frame):
            self._steps.append(step._replace(frame=None) if len(self._steps) % stride else step)
        if len(self._steps) >= self._judged + _BLOCK + _CONTEXT:
            after = self._judged + _BLOCK
            yield from self._judge(after)
            context = [step._replace(frame=None) for step in self._steps[after - _CONTEXT : after]]
            self._steps, self._judged = context + self._steps[after:], _CONTEXT

    def _judge(self, after: int) -> Iterator[DetectedShot]:
        chances = transition_chances(self._steps).tolist()
        for number in range(self._judged, after):
            step, (cut, blend) = self._steps[number], chances[number]
            is_cut = cut >= _CUT and step.jumps
            if is_cut or blend < _BLEND or len(self._blends) == _LONGEST_BLEND:
                yield from self._end_blends(step)
            if is_cut:
                self._part(max(step.jumps)[1], is_cut=True)
            if blend >= _BLEND:
                self._blends.append((step, blend))
            else:
                self._before_blends = step
                yield from self._extend(step)

    def _end_blends(self, after: Step) -> Iterator[DetectedShot]:
        if not self._blends:
            return
        blends, self._blends = self._blends, []
        chances = np.array([chance for _, chance in blends])
        before = self._before_blends
        is_sure = chances.max() >= (_SURE_IF_BRIEF if len(blends) <= _BRIEF_STEPS else _SURE)
        if is_sure and not (before and are_alike(before, after)):
            middle = np.searchsorted(chances.cumsum(), chances.sum() / 2)
            self._part(blends[middle][0].start_s, is_cut=False)
        else:
            for step, _ in blends:
                yield from self._extend(step)

    def _part(self, start_s: float, is_cut: bool) -> None:
        """Transitions with no shot between them are one, at the cut if there is one."""
        if self._shot.is_a_shot:
            self._previous = self._shot
        elif self._previous is None or self._began_at_a_cut or not is_cut:
            start_s, is_cut = self._shot.start_s, self._began_at_a_cut
        self._shot, self._began_at_a_cut = OpenShot(start_s), is_cut

    def _extend(self, step: Step) -> Iterator[DetectedShot]:
        self._shot.push(step.frame)
        if self._previous and self._shot.is_a_shot:
            yield self._previous.close(self._shot.start_s)
            self._previous = None
