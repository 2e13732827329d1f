"""The layers that the default models are written in, so that labelling runs them without torch.

Importing torch takes longer than labelling a clip. Training runs the same functions with
`recipes.layers.TorchLayers`, which gives them gradients and dropout.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Array = Any  # NumPy's or torch's: networks use only the operators and methods that both have

NORM_EPSILON = 1e-5


class Layers:
    """One network's weights, by the names that a torch module gives them."""

    training = False

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights: Mapping[str, Array] = {
            name: value.astype(np.float32) for name, value in weights.items()
        }

    def linear(self, name: str, values: Array) -> Array:
        products = values @ self.weights[f"{name}.weight"].T
        bias = self.weights.get(f"{name}.bias")
        return products if bias is None else products + bias

    def exact_linear(self, name: str, values: Array) -> Array:
        """In full precision, whatever training uses elsewhere."""
        return self.linear(name, values)

    def standardised(self, name: str, values: Array) -> Array:
        """By figures that are set from the training videos."""
        return (values - self.weights[f"{name}.centre"]) * self.weights[f"{name}.scale"]

    def bag(self, name: str, numbers: Array) -> Array:
        """The sum of the table's rows that the last axis numbers. Row 0 is all zeros."""
        return self.weights[f"{name}.weight"][numbers.astype(int)].sum(axis=-2)

    def joined(self, arrays: Sequence[Array]) -> Array:
        return np.concatenate(arrays, axis=-1)

    def padded(self, values: Array, steps: int) -> Array:
        """(batch, steps, width), with zeros before and after."""
        return np.pad(values, [(0, 0), (steps, steps), (0, 0)])

    def gelu(self, values: Array) -> Array:
        """Within 0.00003 of the exact one, whose erf NumPy lacks."""
        squares = np.minimum(values * values, 49)
        slope = 0.7975079 + squares * (0.03700565 - 0.000351517 * squares)
        return 0.5 * values * (1 + np.tanh(values * slope))

    def normalised(self, values: Array) -> Array:
        values = values - values.mean(axis=-1, keepdims=True)
        return values / np.sqrt((values * values).mean(axis=-1, keepdims=True) + NORM_EPSILON)

    def log_mean_exp(self, values: Array, shares: Array, sizes: Array) -> Array:
        """Over runs of rows of these `sizes`, in which each row has its share."""
        terms = shares[:, None] * np.exp(values.astype(float))
        return np.log(np.add.reduceat(terms, sizes.cumsum() - sizes)).astype(np.float32)

    def dropout(self, values: Array, share: float, mask: Sequence[int]) -> Array:
        """`mask` is the shape of what is drawn: along an axis of 1, all go or stay together."""
        return values
