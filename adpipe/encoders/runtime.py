"""Runs a pretrained network fast: OpenVINO int8 on a CPU, half precision on CUDA."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from adpipe.encoders.feature import Device
from adpipe.encoders.weights import prepared
from adpipe.store.formats import digest

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Network:
    """A frozen network, with its preprocessing inside, that returns one tensor.

    Every input and the output have the batch as their first axis.
    """

    name: str
    definition: Mapping[str, Any]  # names the cached conversion: change it when that should
    build: Callable[[], torch.nn.Module]
    # Generated inputs, each a batch of one, so that every machine calibrates alike without data.
    samples: Callable[[], list[tuple[np.ndarray, ...]]]
    transformer: bool = False
    # Scale activations as they come, not by calibration. Slower, but it holds a cosine of 0.998
    # for vision transformers, whose outliers take calibrated int8 down to 0.85.
    dynamic: bool = False
    keep_float: tuple[str, ...] = ()  # patterns of the layers that int8 would harm
    quantize_options: Mapping[str, Any] = field(default_factory=dict)  # for NNCF, advanced
    any_length: bool = False  # the second axis of every input varies


class Runtime(Protocol):
    def __call__(self, *inputs: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Each input holds one array an item, all of one shape. Returns float32 (items, ...)."""


def prepare(network: Network, device: Device) -> None:
    if device.kind == "cuda":
        network.build()
    else:
        _int8_folder(network)


def load(network: Network, device: Device) -> Runtime:
    if device.kind == "cuda":
        from adpipe.encoders.torch_runtime import TorchRuntime

        return TorchRuntime(network.build(), "cuda")
    from adpipe.encoders.openvino_runtime import OpenVinoRuntime

    return OpenVinoRuntime(_int8_folder(network) / "model.xml", device.threads, network.dynamic)


def _int8_folder(network: Network) -> Path:
    def build(folder: Path) -> None:
        from adpipe.encoders.quantize import save_int8

        save_int8(network, folder / "model.xml")

    recipe = digest(network.definition, network.keep_float, network.quantize_options)
    kind = "dynamic" if network.dynamic else "int8"
    return prepared(f"{kind}--{network.name}-{recipe[:12]}", build)
