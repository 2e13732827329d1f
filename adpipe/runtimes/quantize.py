"""Turns a torch network into an OpenVINO int8 one."""

import logging
import sys
import warnings
from contextlib import redirect_stdout
from functools import reduce
from io import StringIO
from pathlib import Path

import numpy as np
import torch

from adpipe.runtimes.network import Network
from adpipe.runtimes.on_cpu import ov
from adpipe.runtimes.weights import lacks_vnni

ops = ov.opset13
_TURN = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 6) / 8
_LARGE_TABLE = 1_000_000  # numbers


def save_int8(network: Network, path: Path) -> None:
    print(f"Preparing {network.name} for the CPU (once)", file=sys.stderr)
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    import nncf

    nncf.set_log_level(logging.ERROR)
    samples = network.samples()
    shapes = [list(array.shape) for array in samples[0]]
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()), torch.no_grad():
        example = tuple(torch.from_numpy(array) for array in samples[0])
        model = ov.convert_model(network.build().eval(), example_input=example, input=shapes)
        if network.per_token:
            quantize_per_token(model, network.turn_all)
            quicken_gelus(model)
            _shrink_tables(model)
        elif network.dynamic:
            model = nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT8_SYM)
        else:
            kept = nncf.IgnoredScope(patterns=list(network.keep_float), validate=False)
            data = nncf.Dataset(samples)
            model = nncf.quantize(model, data, subset_size=len(samples), ignored_scope=kept)
    ov.save_model(model, path, compress_to_fp16=False)


def quantize_per_token(model: ov.Model, turn_all: bool = False) -> None:
    """Makes int8 every linear layer that takes (1, tokens, width). It needs no calibration.

    A few channels are far larger than the rest, above all where an MLP narrows again. There, or in
    all layers, tokens and weights are turned by one Hadamard matrix, which spreads those channels
    out and leaves the product as it was.
    """
    quantized: dict[ov.Output, tuple[ov.Node, ov.Node]] = {}  # layers may share an input
    for layer in model.get_ordered_ops():
        if layer.get_type_name() != "MatMul" or not layer.get_attributes()["transpose_b"]:
            continue
        tokens, weights = layer.input_value(0), layer.input_value(1).get_node()
        if weights.get_type_name() == "Constant" and len(tokens.partial_shape) == 3:
            matrix = weights.data
            is_turned = turn_all or matrix.shape[1] > matrix.shape[0]
            if is_turned:
                matrix = (matrix.reshape(-1, len(_TURN)) @ _TURN).reshape(matrix.shape)
            if tokens not in quantized:
                quantized[tokens] = _as_int8(_turned(tokens) if is_turned else tokens)
            bytes_, scales = quantized[tokens]
            layer.output(0).replace((_int8_product(bytes_, matrix) * scales).output(0))
    model.validate_nodes_and_infer_types()


def quicken_gelus(model: ov.Model) -> None:
    """GELU is ReLU less a bump beside 0, which a polynomial gives within 0.002, and far sooner."""
    square, linear, constant, reach = np.array([-0.020702, -0.107716, 0.922246, 4.5], np.float32)
    for gelu in (op for op in model.get_ops() if op.get_type_name() == "Gelu"):
        given = gelu.input_value(0)
        size = ops.minimum(ops.absolute(given), reach)
        tail = ops.add(ops.add(ops.multiply(size, square), linear) * size, constant)
        for _ in range(3):  # its eighth power is the normal distribution's tail
            tail = tail * tail
        gelu.output(0).replace((ops.relu(given) - size * tail).output(0))


def _turned(tokens: ov.Output) -> ov.Output:
    groups = ops.reshape(tokens, [-1, len(_TURN)], False)
    turned = ops.matmul(groups, _TURN, False, False)
    return ops.reshape(turned, ops.shape_of(tokens), False).output(0)


def _as_int8(tokens: ov.Output) -> tuple[ov.Node, ov.Node]:
    one, lowest, least_scale = np.float32(1), np.float32(-128 / 127), np.float32(1e-6)
    reach = ops.reduce_max(tokens, [-1], True), ops.negative(ops.reduce_min(tokens, [-1], True))
    scales = ops.maximum(ops.maximum(*reach), least_scale)
    scaled = ops.multiply(tokens, ops.divide(one, scales))
    return ops.fake_quantize(scaled, lowest, one, lowest, one, 256), scales


def _int8_product(tokens: ov.Node, weights: np.ndarray) -> ov.Node:
    whole, scales = _rounded(weights)
    if not lacks_vnni():
        return ops.matmul(tokens, ops.convert(whole, "f32") * ops.constant(scales), False, True)
    # There only a convolution has an int8 kernel that beats fp32. It takes longer to load.
    kernel = ops.convert(whole[..., None, None], "f32") * ops.constant(scales[..., None, None])
    planes = ops.transpose(ops.unsqueeze(tokens, 1), [0, 3, 1, 2])
    product = ops.convolution(planes, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    return ops.squeeze(ops.transpose(product, [0, 2, 3, 1]), 1)


def _shrink_tables(model: ov.Model) -> None:
    """Rows are looked up before they are scaled, or loading would turn them all into floats."""
    for gather in (op for op in model.get_ops() if op.get_type_name() == "Gather"):
        source, *where = gather.input_values()
        table = source.get_node()
        if table.get_type_name() == "Constant" and table.data.size > _LARGE_TABLE:
            whole, scales = _rounded(table.data)
            rows = ops.convert(ops.gather(whole, *where), "f32") * ops.gather(scales, *where)
            gather.output(0).replace(rows.output(0))


def _rounded(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8, and a scale for each row."""
    scales = np.abs(rows).max(axis=1, keepdims=True).clip(1e-12) / 127
    return (rows / scales).round().astype(np.int8), scales
