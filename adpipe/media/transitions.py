"""The chance of a cut, and of a gradual transition, at each twelfth of a second.

A small network of dilated convolutions reads the cues. `benchmarks/train_transitions.py` makes
its weights.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product, starmap
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import safetensors.numpy

from adpipe.media.cues import FLASH, REACH, Step, find_cues

DILATIONS = (1, 2, 4, 8, 1)
WEIGHTS_FILE = Path(__file__).with_suffix(".safetensors")

_FIELD = sum(DILATIONS)  # steps on each side, whose cues the network reads
_BLOCK = 44  # steps that are judged together
_LEAST_CHANGE, _PLAIN_JUMP = 3, 15  # of 255
_PLAIN_RATIO = 4  # of a jump to any near it
_ALIKE = 0.85  # a correlation
_AROUND = 8  # steps to each side of a middle, at which the picture must have changed


class Verdict(NamedTuple):
    """The chances that a step's jump is a cut, that its picture is a blend, and that it lies in
    the middle half of a gradual transition. Transitions may touch, but their middles do not."""

    step: Step
    cut: float
    blend: float
    middle: float

    @property
    def either(self) -> float:
        """Unsure which kind a transition is, the network may be sure that there is one."""
        return self.cut + self.middle


class Judge:
    """Judges steps a few seconds after they come, as if it saw the whole video."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._cues: list[np.ndarray] = []  # of the first steps
        self._judged = 0  # these stay as context

    def push(self, step: Step) -> list[Verdict]:
        self._steps.append(step)
        if len(self._steps) < self._judged + _BLOCK + _FIELD + REACH:
            return []
        return self._judge(len(self._steps) - REACH, self._judged + _BLOCK)

    def finish(self) -> list[Verdict]:
        return self._judge(len(self._steps), len(self._steps))

    def _judge(self, described: int, judged: int) -> list[Verdict]:
        steps, first = self._steps, max(len(self._cues) - REACH, 0)
        self._cues += [*find_cues(steps[first:], slice(len(self._cues) - first, described - first))]
        chances = _run_network(np.array(self._cues)).tolist()
        verdicts = [
            Verdict(steps[n], _check_cut(steps, n, cut), blend, _check_middle(steps, n, middle))
            for n, (cut, blend, middle) in enumerate(chances[self._judged : judged], self._judged)
        ]
        context = [step._replace(frame=None) for step in steps[judged - _FIELD : judged]]
        self._steps, self._cues = context + steps[judged:], self._cues[judged - _FIELD :]
        self._judged = _FIELD
        return verdicts


def _run_network(cues: np.ndarray) -> np.ndarray:
    """(steps, cues) -> (steps, 3)"""
    weights, count = _weights(), len(cues)
    hidden = np.maximum(cues @ weights["in.weight"][..., 0].T + weights["in.bias"], 0)
    for layer, dilation in enumerate(DILATIONS):
        padded = np.zeros((count + 2 * dilation, hidden.shape[1]), np.float32)
        padded[dilation:-dilation] = hidden
        taps = np.stack([padded[k * dilation :][:count] for k in range(3)], axis=2)
        kernel = weights[f"{layer}.weight"].reshape(hidden.shape[1], -1)
        hidden += np.maximum(taps.reshape(count, -1) @ kernel.T + weights[f"{layer}.bias"], 0)
    logits = hidden @ weights["out.weight"][..., 0].T + weights["out.bias"]
    return (1 + np.tanh(logits / 2)) / 2


@cache
def _weights() -> Mapping[str, np.ndarray]:
    stored = safetensors.numpy.load_file(WEIGHTS_FILE)
    return {name: values.astype(np.float32) for name, values in stored.items()}


def may_be_cut(old: np.ndarray, new: np.ndarray) -> bool:
    """Whether the network is asked about a jump between these pictures at all."""
    return cv2.norm(old, new, cv2.NORM_L1) >= _PLAIN_JUMP * new.size or not _are_alike(old, new)


def _check_cut(steps: Sequence[Step], number: int, cut: float) -> float:
    """Plain cases are not left to the network, which may never have seen such pictures."""
    jump = steps[number].jump
    if jump.size < _PLAIN_JUMP:
        return cut if cut >= 0.1 and may_be_cut(jump.old, jump.new) else 0
    near = steps[max(number - 2, 0) : number + 3]
    if cut < 0.5 and sum(s * _PLAIN_RATIO > jump.size for step in near for s in step.sizes) == 1:
        before, after = steps[max(number - FLASH, 0) : number], steps[number : number + FLASH]
        pairs = product(*([step.picture for step in side] for side in (before, after)))
        return max(cut, not any(starmap(_are_alike, pairs)))
    return cut


def _check_middle(steps: Sequence[Step], number: int, middle: float) -> float:
    """A title or a graphic that comes over a picture which stays is no transition."""
    around = steps[max(number - _AROUND, 0) : number + _AROUND + 1]
    others = (steps[number], around[-1])
    stays = middle > 0.1 and all(_are_alike(around[0].picture, step.picture) for step in others)
    return 0 if stays else middle


def _are_alike(one: np.ndarray, other: np.ndarray) -> bool:
    """Nearly the same picture, in any light."""
    if cv2.norm(one, other, cv2.NORM_L1) < _LEAST_CHANGE * one.size:
        return True
    first, second = ((picture - cv2.mean(picture)[:3]).ravel() for picture in (one, other))
    return first @ second > _ALIKE * np.linalg.norm(first) * np.linalg.norm(second)
