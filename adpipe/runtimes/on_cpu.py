"""Inference on a CPU."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from adpipe.errors import AdpipeError
from adpipe.runtimes.weights import cache_folder
from adpipe.store.formats import digest
from adpipe.store.location import Location

# OpenVINO imports its telemetry package if it can, and that writes an id under the user's home.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402

# A model uses its file's bytes without owning them, and its requests can outlive it. Unused
# mappings cost only addresses.
_mapped: list[ov.Tensor] = []


def compile_model(model: Path, config: Mapping[str, Any]) -> ov.CompiledModel:
    """Keeps the result on disk, and maps it next time: twice as quick, and shared by processes.

    OpenVINO's own cache changes the process's locale as it loads, which no thread may do.
    """
    core, config = ov.Core(), {**config, "ENABLE_CPU_PINNING": False}
    if core.get_property("CPU", "INFERENCE_PRECISION_HINT") == ov.Type.f16:  # as on Arm
        config["INFERENCE_PRECISION_HINT"] = "f32"  # transformers' outliers would overflow
    made_for = digest(str(model), core.get_property("CPU", "FULL_DEVICE_NAME"), config)
    folder = cache_folder() / "compiled" / f"{model.parent.name}--{made_for}"
    kept = folder / digest(model.stat().st_mtime_ns, ov.get_version())
    with suppress(OSError, ValueError, RuntimeError):  # absent, or damaged
        mapped = ov.Tensor(np.memmap(kept, np.uint8, "c"), shared_memory=True)
        compiled = core.import_model(mapped, "CPU", config)
        _mapped.append(mapped)
        return compiled
    compiled = core.compile_model(model, "CPU", config)
    with suppress(OSError, AdpipeError):  # a cache may be read-only
        Location.of(kept).write(compiled.export_model().getvalue())
        for other in folder.glob("[!.]*"):  # not another worker's unfinished file
            if other != kept:
                other.unlink()
    return compiled


class OpenVinoRuntime:
    """Runs items one at a time on each pair of cores.

    On a CPU that is as fast as batching, and a result never depends on its neighbours.
    """

    def __init__(self, model: Path, threads: int, dynamic: bool = False) -> None:
        # Each stream has its own graph to set up, so they are half as many as the threads.
        config: dict[str, Any] = {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": -(-threads // 2)}
        if dynamic:
            config |= {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 256}
        self._model = compile_model(model, config)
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
