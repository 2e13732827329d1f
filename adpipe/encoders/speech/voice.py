"""Finds the speech in a sound, and packs it into Whisper's 30-second windows."""

from dataclasses import dataclass
from importlib.metadata import distribution, version
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adpipe.encoders.speech.whisper import WINDOW_S
from adpipe.media.chunks import SAMPLE_RATE
from adpipe.runtimes.on_cpu import compile_model, ov
from adpipe.runtimes.weights import prepared

STEP_SAMPLES = 512  # Silero gives one answer for each
STEP_S = STEP_SAMPLES / SAMPLE_RATE
WINDOW_STEPS = int(WINDOW_S / STEP_S)
_CONTEXT_SAMPLES = 64
_BLOCK_STEPS = 256
# Low, because speech in ads lies under music. Whisper's own doubts catch what is let through.
_THRESHOLD = 0.3
_SHORTEST_STEPS = 5
_MARGIN_STEPS = 12


@dataclass(frozen=True)
class Window:
    """Speech from one sound, with what lay between cut out."""

    sound: np.ndarray
    steps: np.ndarray  # the steps of `sound` that it holds, rising

    @property
    def duration_s(self) -> float:
        return len(self.steps) * STEP_S

    @property
    def samples(self) -> np.ndarray:
        indexes = (self.steps[:, None] * STEP_SAMPLES + np.arange(STEP_SAMPLES)).ravel()
        return self.sound[indexes[indexes < len(self.sound)]]

    def in_sound(self, times_s: np.ndarray) -> np.ndarray:
        """Times in the window as times in the whole sound."""
        return self.steps[np.clip(times_s // STEP_S, 0, len(self.steps) - 1).astype(int)] * STEP_S

    def after(self, time_s: float) -> "Window":
        return Window(self.sound, self.steps[int(time_s / STEP_S) :])


def detector_file() -> Path:
    """Silero's network, read as a file: importing its package would import torch."""
    package = distribution("silero-vad")

    def build(folder: Path) -> None:
        file = package.locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
        model = ov.Core().read_model(str(file))
        model.reshape({"input": [_BLOCK_STEPS, _CONTEXT_SAMPLES + STEP_SAMPLES]})
        ov.save_model(model, folder / "model.xml", compress_to_fp16=False)

    return prepared(f"silero-{package.version}-{version('openvino')}", build) / "model.xml"


class VoiceDetector:
    def __init__(self) -> None:
        config = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
        self._network = compile_model(detector_file(), config)

    def __call__(self, sound: np.ndarray) -> np.ndarray:
        """For each step, the chance that it is speech."""
        if not sound.any():
            return np.zeros(0)
        padded = np.pad(sound, (_CONTEXT_SAMPLES, -len(sound) % (_BLOCK_STEPS * STEP_SAMPLES)))
        steps = sliding_window_view(padded, _CONTEXT_SAMPLES + STEP_SAMPLES)[::STEP_SAMPLES]
        hidden = cell = np.zeros((1, 1, 128), np.float32)
        chances = []
        for block in np.split(steps, len(steps) // _BLOCK_STEPS):
            outputs = self._network({"input": block.copy(), "h": hidden, "c": cell})
            hidden, cell = outputs["hn"], outputs["cn"]
            chances.append(outputs["speech_probs"].ravel())
        return np.concatenate(chances)[: -(-len(sound) // STEP_SAMPLES)]


def speech_windows(sound: np.ndarray, chances: np.ndarray) -> list[Window]:
    """Windows that are as full as they can be while each ends in a pause."""
    if not len(chances):
        return []
    lasting = _around(chances, _SHORTEST_STEPS // 2).min(axis=1) > _THRESHOLD
    steps = np.flatnonzero(_around(lasting, _MARGIN_STEPS).any(axis=1))
    busyness = _around(chances, 3).mean(axis=1)
    windows = []
    while len(steps):
        count = len(steps)
        if count > WINDOW_STEPS:
            earliest = WINDOW_STEPS * 3 // 4
            count = earliest + int(busyness[steps[earliest:WINDOW_STEPS]].argmin())
        windows.append(Window(sound, steps[:count]))
        steps = steps[count:]
    return windows


def _around(values: np.ndarray, reach: int) -> np.ndarray:
    """Each value with its neighbours, (values, 2 * reach + 1)."""
    return sliding_window_view(np.pad(values, reach), 2 * reach + 1)
