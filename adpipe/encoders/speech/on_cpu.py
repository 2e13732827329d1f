"""Whisper on a CPU: OpenVINO, with int8 weights."""

from pathlib import Path

import numpy as np

from adpipe.encoders.openvino_runtime import ov
from adpipe.encoders.speech.checkpoint import Checkpoint
from adpipe.encoders.speech.greedy import MAX_POSITIONS, Step
from adpipe.encoders.weights import prepared
from adpipe.store.formats import digest

_REVISION = 1  # of the converted networks
# OpenVINO builds kernels for each new shape, which takes as long as a step.
_ROOM_STEP = 64


class CpuWhisper:
    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self._checkpoint = checkpoint
        folder = converted(checkpoint)
        config = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        self._listener = ov.Core().compile_model(folder / "listener.xml", "CPU", config)
        speller = ov.Core().compile_model(folder / "speller.xml", "CPU", config)
        self._speller = speller.create_infer_request()

    def listen(self, mels: np.ndarray) -> Step:
        heard = np.concatenate([self._listener(mel[None])[0] for mel in mels])
        past = np.zeros(self._checkpoint.past_shape(len(mels), 0), np.float32)
        positions = iter(range(MAX_POSITIONS))

        def step(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal past
            position = next(positions)
            if position == past.shape[3]:
                past = np.pad(past, [(0, 0), (0, 0), (0, 0), (0, _ROOM_STEP), (0, 0)])
            inputs = tokens[:, None].copy(), np.array([position]), past, heard
            outputs = self._speller.infer(inputs, share_inputs=True, share_outputs=True)
            logits, looks, past[:, :, :, position] = outputs.to_tuple()
            return logits, looks

        return step


def converted(checkpoint: Checkpoint) -> Path:
    def build(folder: Path) -> None:
        from adpipe.encoders.speech.convert import save_int8

        save_int8(checkpoint, folder)

    return prepared(f"int8--whisper-{digest(checkpoint.identity, _REVISION)[:12]}", build)
