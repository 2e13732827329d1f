"""Whisper on a CPU: OpenVINO, with int8 weights."""

from pathlib import Path

import numpy as np

from adpipe.encoders.speech.whisper import MAX_POSITIONS, Checkpoint, Step
from adpipe.runtimes.on_cpu import compile_model, ov
from adpipe.runtimes.weights import identity, prepared_for_processor
from adpipe.store.formats import digest

_REVISION = 1  # of the converted networks
# OpenVINO builds kernels for each new shape, which takes as long as a step.
_ROOM_STEP = 64


class CpuWhisper:
    """Each of `threads` callers gets a core: a decoding step is too small to share out."""

    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self._checkpoint = checkpoint
        folder = converted(checkpoint)
        config = {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": threads}
        self._listener = compile_model(folder / "listener.xml", config)
        self._speller = compile_model(folder / "speller.xml", config)

    def listen(self, mels: np.ndarray) -> Step:
        listener, speller = (m.create_infer_request() for m in (self._listener, self._speller))
        heard = np.concatenate([_run(listener, mel[None])[0].copy() for mel in mels])
        past = np.zeros(self._checkpoint.past_shape(len(mels), 0), np.float32)
        positions = iter(range(MAX_POSITIONS))

        def step(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal past
            position = next(positions)
            if position == past.shape[3]:
                past = np.pad(past, [(0, 0), (0, 0), (0, 0), (0, _ROOM_STEP), (0, 0)])
            inputs = tokens[:, None].copy(), np.array([position]), past, heard
            logits, looks, past[:, :, :, position] = _run(speller, *inputs)
            return logits, looks

        return step


def _run(request: ov.InferRequest, *inputs: np.ndarray) -> list[np.ndarray]:
    """On whichever core is free. The outputs last until the request's next run."""
    request.start_async(inputs, share_inputs=True)
    request.wait()
    return [tensor.data for tensor in request.output_tensors]


def converted(checkpoint: Checkpoint) -> Path:
    def build(folder: Path) -> None:
        from adpipe.encoders.speech.networks import save_int8

        save_int8(checkpoint, folder)

    recipe = digest([identity(checkpoint.model)], _REVISION)
    return prepared_for_processor(f"int8--whisper-{recipe[:12]}", build)
