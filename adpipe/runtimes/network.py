"""Runs a pretrained network fast: OpenVINO int8 on a CPU, half precision on CUDA."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Device:
    """Where a network runs: "cpu" or "cuda", and how many cores it may use."""

    kind: str = "cpu"
    threads: int = 1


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
    # Scale each token as it comes, not by calibration, which transformers' outliers defeat.
    per_token: bool = False
    turn_all: bool = False  # see `quantize_per_token`
    dynamic: bool = False  # only the weights are int8: slower to run, but quick to load
    keep_float: tuple[str, ...] = ()  # patterns of the layers that int8 would harm


class Runtime(Protocol):
    def __call__(self, *inputs: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """Each input holds one array an item, all of one shape. Returns float32 (items, ...)."""
