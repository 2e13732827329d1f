"""Inference on a CPU."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from adpipe.runtimes.weights import cache_folder
from adpipe.store.formats import digest

# OpenVINO imports its telemetry package if it can, and that writes an id under the user's home.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402

# Its cache sets the locale to "C" and back. Two threads doing so at once leave it there.
_ONE_AT_A_TIME = Lock()


class OpenVinoRuntime:
    """Runs items one at a time on each core.

    On a CPU that is as fast as batching, and a result never depends on its neighbours.
    """

    def __init__(
        self, model: Path, threads: int, dynamic: bool = False, precompiled: bool = False
    ) -> None:
        core = ov.Core()
        config: dict[str, Any] = {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": threads}
        if dynamic:
            config |= {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 256}
        if precompiled:  # for this processor alone
            kind = digest(core.get_property("CPU", "FULL_DEVICE_NAME"), ov.get_version())
            config["CACHE_DIR"] = str(cache_folder() / f"compiled--{kind}")
        with _ONE_AT_A_TIME if precompiled else nullcontext():
            self._model = core.compile_model(model, "CPU", {**config, "ENABLE_CPU_PINNING": False})
        self._queue = ov.AsyncInferQueue(self._model, threads)
        self._queue.set_callback(_collect)

    def __call__(self, *inputs: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        outputs: list[np.ndarray] = [np.empty(0)] * len(inputs[0])
        for index, item in enumerate(zip(*inputs, strict=True)):
            self._queue.start_async([array[None] for array in item], (outputs, index))
        self._queue.wait_all()
        return np.array(outputs, np.float32)


def _collect(request: Any, target: tuple[list[np.ndarray], int]) -> None:
    outputs, index = target
    outputs[index] = request.get_output_tensor(0).data[0].copy()
