"""Turns a torch network into an OpenVINO int8 one."""

import logging
import sys
import warnings
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import torch

from adpipe.runtimes.network import Network
from adpipe.runtimes.on_cpu import ov


def save_int8(network: Network, path: Path) -> None:
    print(f"Preparing {network.name} for the CPU (once)", file=sys.stderr)
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    import nncf

    nncf.set_log_level(logging.ERROR)
    samples = network.samples()
    shapes = [[1, -1, *a.shape[2:]] if network.any_length else list(a.shape) for a in samples[0]]
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()), torch.no_grad():
        example = tuple(torch.from_numpy(array) for array in samples[0])
        model = ov.convert_model(network.build().eval(), example_input=example, input=shapes)
        if network.dynamic:
            model = nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT8_SYM)
        else:
            model = _calibrated(model, network, samples)
            _look_up_before_scaling(model)
    ov.save_model(model, path, compress_to_fp16=False)


def _look_up_before_scaling(model: ov.Model) -> None:
    """Else OpenVINO turns a whole int8 table of embeddings into floats as it loads."""
    for gather in (op for op in model.get_ops() if op.get_type_name() == "Gather"):
        scaled, *where = gather.input_values()
        if "/fq_weights" in scaled.get_node().get_friendly_name():
            floats, scales = scaled.get_node().input_values()
            rows = ov.opset13.gather(floats.get_node().input_value(0), *where)
            rows = ov.opset13.convert(rows, "f32") * ov.opset13.gather(scales, *where)
            gather.output(0).replace(rows.output(0))


def _calibrated(
    model: ov.Model, network: Network, samples: list[tuple[np.ndarray, ...]]
) -> ov.Model:
    import nncf

    return nncf.quantize(
        model,
        nncf.Dataset(samples),
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER if network.transformer else None,
        ignored_scope=nncf.IgnoredScope(patterns=list(network.keep_float), validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(**network.quantize_options),
    )
