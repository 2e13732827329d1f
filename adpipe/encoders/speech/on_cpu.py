"""Whisper on a CPU, in OpenVINO."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from adpipe.encoders.speech.whisper import ABSENT, MAX_POSITIONS, Checkpoint, Frames, Step
from adpipe.runtimes.on_cpu import compile_model, ov
from adpipe.runtimes.weights import identity, lacks_vnni, prepared_for_processor
from adpipe.store.formats import digest

_REVISION = 3  # of the converted networks
# OpenVINO builds kernels for each new shape, which takes as long as a step.
_ROOM_STEP = 64
# The vocabulary is read in 4 bits. Tokens this near the best are then scored again, exactly.
_NEAR_LOGITS, _MOST_NEAR = 8.0, 128


class CpuWhisper:
    """Each of `threads` callers gets a core: a decoding step is too small to share out."""

    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self._checkpoint = checkpoint
        folder = converted(checkpoint)
        config = {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": threads}
        # For a few rows, bf16 spends its time unpacking the weights.
        few_rows = config | {
            "INFERENCE_PRECISION_HINT": "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0 if lacks_vnni() else 32,
        }
        self._networks = (
            compile_model(folder / "listener.xml", config),
            compile_model(folder / "speller.xml", few_rows),
            compile_model(folder / "vocabulary.xml", few_rows),
        )
        self._embeddings = np.asarray(np.load(folder / "embeddings.npy", mmap_mode="r"))
        self._centre = np.load(folder / "centre.npy")

    def listen(self, windows: Sequence[Frames]) -> Step:
        listener, speller, vocabulary = (n.create_infer_request() for n in self._networks)
        encoded = [[part.copy() for part in _run(listener, *window)] for window in windows]
        heard, levels = zip(*encoded, strict=True)
        sound = [
            _padded(heard, 0),
            np.stack(levels),
            _padded([w.log_sizes for w in windows], ABSENT),
        ]
        past = np.zeros(self._checkpoint.past_shape(len(windows), 0), np.float32)
        positions, held = iter(range(MAX_POSITIONS)), np.arange(len(windows))

        def step(tokens: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal sound, past, held
            position = next(positions)
            if len(rows) < len(held):
                kept, held = np.searchsorted(held, rows), rows
                sound, past = [part[kept] for part in sound], past.take(kept, axis=1)
            if position == past.shape[3]:
                past = np.pad(past, [(0, 0), (0, 0), (0, 0), (0, _ROOM_STEP), (0, 0)])
            inputs = self._embedded(tokens), np.array([position]), *sound, *past
            states, looks, past[:, :, :, position] = _run(speller, *inputs)
            [logits] = _run(vocabulary, states)
            for row, state in zip(logits, states, strict=True):
                self._refine(row, state)
            return logits, looks

        return step

    def _refine(self, logits: np.ndarray, state: np.ndarray) -> None:
        near = np.flatnonzero(logits > logits.max() - _NEAR_LOGITS)
        near = near[np.argsort(logits[near])[-_MOST_NEAR:]]
        # Not by BLAS, whose threads would spin until the next step.
        logits[near] = np.einsum("tw,w->t", self._embedded(near) - self._centre, state)

    def _embedded(self, tokens: np.ndarray) -> np.ndarray:
        return self._embeddings[tokens].astype(np.float32)


def _padded(arrays: Sequence[np.ndarray], value: float) -> np.ndarray:
    stacked = np.full((len(arrays), *max(array.shape for array in arrays)), value, arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked


def _run(request: ov.InferRequest, *inputs: np.ndarray) -> list[np.ndarray]:
    """On whichever core is free. The outputs last until the request's next run."""
    request.start_async(inputs, share_inputs=True)
    request.wait()
    return [tensor.data for tensor in request.output_tensors]


def converted(checkpoint: Checkpoint) -> Path:
    def build(folder: Path) -> None:
        from adpipe.encoders.speech.conversion import convert

        convert(checkpoint, folder, integers=not lacks_vnni())

    recipe = digest([identity(checkpoint.model)], _REVISION)
    return prepared_for_processor(f"int8--whisper-{recipe[:12]}", build)
