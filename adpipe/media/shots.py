"""Finds shots in pushed frames, and keeps a frame from each one's start, middle and end."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from adpipe.media.cues import GLANCE_SIZE, Stepper, averaged
from adpipe.media.frames import Frame, Look, Scaler
from adpipe.media.transitions import Judge, Verdict

_CUT, _BLEND, _MIDDLE = 0.5, 0.3, 0.15  # chances
# A middle must reach the first. A brief one may lie in any of its steps, so their sum counts.
_SURE, _SURE_IF_BRIEF, _BRIEF_STEPS = 0.7, 0.7, 2
_VALLEY = 0.3  # of the peak before it: there one transition ends, and the next may begin
_LONGEST_MIDDLE = 40  # steps
_SHORTEST_S = 0.06
_BLANK_STEPS = 4  # fewer steps of black or white are part of a transition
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
        self._last: Frame

    @property
    def has_frames(self) -> bool:
        return bool(self._kept)

    def push(self, frame: Frame) -> None:
        if self._kept and frame is self._last:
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

    A gradual transition is parted in its middle. Its frames are not keyframes, unless a shot
    has no others.
    """

    def __init__(self, look: Look) -> None:
        self._glance = Scaler(*GLANCE_SIZE, look, "POINT")
        self._stepper, self._judge = Stepper(), Judge()
        self._steps = 0
        self._last: Frame | None = None
        self._middle: list[Verdict] = []  # of what may prove to be a gradual transition
        # A shot is finished only when the next has proved to be one.
        self._previous: DetectedShot | None = None
        self._begin(0.0, at_a_cut=False)

    def _begin(self, start_s: float, at_a_cut: bool) -> None:
        self._shot, self._began_at_a_cut = OpenShot(start_s), at_a_cut
        self._clearest: tuple[float, Frame] | None = None  # the least blended of its blends
        self._blanks = 0

    def push(self, frame: Frame) -> Iterator[DetectedShot]:
        # A frame that waits to be judged must not hold on to its neighbours too.
        self._last = replace(frame, between=None) if frame.between else frame
        yield from self._step(frame.start_s, self._glance.blended(frame), self._last)

    def finish(self) -> Iterator[DetectedShot]:
        if (last := self._last) is None:
            return
        yield from self._step(last.end_s, self._glance(last), last)
        for verdict in self._judge.finish():
            yield from self._follow(verdict)
        yield from self._end_middle()
        is_a_shot = self._shot.has_frames and last.end_s - self._shot.start_s > _SHORTEST_S
        if is_a_shot and self._previous:
            yield self._previous._replace(end_s=self._shot.start_s)
        if is_a_shot:
            yield self._shot.close(last.end_s)
        elif self._previous:
            yield self._previous._replace(end_s=last.end_s)
        else:
            yield DetectedShot(0.0, last.end_s, (last, last, last))

    def _step(self, start_s: float, glance: np.ndarray, frame: Frame) -> Iterator[DetectedShot]:
        # Frames wait for seconds to be judged, so of large ones only some are held.
        stride = min(max(round(frame.image.width * frame.image.height / 1e6), 1), 4)
        for step in self._stepper.push(start_s, glance, frame):
            if step.frame:  # blends give the jumps, but as pictures they would look like a dissolve
                step = step._replace(picture=averaged(self._glance(step.frame)))
            held = step._replace(frame=None) if self._steps % stride else step
            self._steps += 1
            for verdict in self._judge.push(held):
                yield from self._follow(verdict)

    def _follow(self, verdict: Verdict) -> Iterator[DetectedShot]:
        is_cut = verdict.cut >= _CUT
        peak = max((earlier.either for earlier in self._middle), default=0)
        goes_on = verdict.either >= max(_MIDDLE, _VALLEY * peak)
        if goes_on and not is_cut and len(self._middle) < _LONGEST_MIDDLE:
            self._middle.append(verdict)
            return
        yield from self._end_middle()
        if is_cut:
            yield from self._part(verdict.step.jump.start_s, is_cut=True)
        self._extend(verdict)

    def _end_middle(self) -> Iterator[DetectedShot]:
        verdicts, self._middle = self._middle, []
        if not verdicts:
            return
        chances = np.array([verdict.either for verdict in verdicts])
        is_brief = len(chances) <= _BRIEF_STEPS
        if chances.max() >= _SURE or (is_brief and chances.sum() >= _SURE_IF_BRIEF):
            if is_brief:
                start_s = max((v.step.jump.size, v.step.jump.start_s) for v in verdicts)[1]
            else:
                start_s = verdicts[
                    np.searchsorted(chances.cumsum(), chances.sum() / 2)
                ].step.start_s
            yield from self._part(start_s, is_cut=False)
        else:
            for verdict in verdicts:
                self._extend(verdict)

    def _extend(self, verdict: Verdict) -> None:
        step = verdict.step
        if not self._shot.has_frames and _is_blank(step.picture):
            self._blanks += 1
            if self._blanks < _BLANK_STEPS:
                return
        if step.frame is None:
            return
        if verdict.blend < _BLEND:
            self._shot.push(step.frame)
        elif self._clearest is None or verdict.blend < self._clearest[0]:
            self._clearest = verdict.blend, step.frame

    def _part(self, start_s: float, is_cut: bool) -> Iterator[DetectedShot]:
        """Transitions with no shot between them are one, at the cut if there is one."""
        shot, previous = self._shot, self._previous
        is_in_a_fade = self._blanks and not (self._began_at_a_cut and is_cut)
        if previous and self._clearest and not shot.has_frames and not is_in_a_fade:
            shot.push(self._clearest[1])
        if shot.has_frames and start_s - shot.start_s > _SHORTEST_S:
            if previous:
                yield previous._replace(end_s=shot.start_s)
            self._previous = shot.close(start_s)
        elif previous is None or self._began_at_a_cut or not is_cut:
            start_s, is_cut = shot.start_s, self._began_at_a_cut
        self._begin(start_s, is_cut)


def _is_blank(picture: np.ndarray) -> bool:
    return picture.max() < 24 or picture.min() > 231
