"""Moves weights between networks and the flat dict of arrays that a model folder holds."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import torch

from adpipe.errors import InputError
from adpipe.training.recipe import Weights

N = TypeVar("N", bound=torch.nn.Module)


def weights_of(network: torch.nn.Module) -> Weights:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def with_weights(network: N, weights: Mapping[str, np.ndarray]) -> N:
    """The network, in evaluation mode. Weights stored as float16 take the network's precision."""
    shapes = {name: tuple(value.shape) for name, value in network.state_dict().items()}
    if misfits := shapes.items() ^ {name: value.shape for name, value in weights.items()}.items():
        raise InputError(
            f"the model's weights do not fit the network that its settings describe (see "
            f"{min(misfits)[0]}); with --init, leave the settings that shape it as they are"
        )
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network.eval()


def prefixed(prefix: str, weights: Mapping[str, np.ndarray]) -> Weights:
    """Lets several submodels share one dict."""
    return {f"{prefix}/{name}": value for name, value in weights.items()}


def unprefixed(prefix: str, weights: Mapping[str, np.ndarray]) -> Weights:
    start = f"{prefix}/"
    return {name[len(start) :]: value for name, value in weights.items() if name.startswith(start)}
