"""A mean or principal components, fitted in one streamed pass and kept among the weights."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class Centre(nn.Module):
    """(rows, width) -> the same, less the mean. Uncentred, all shots point much the same way."""

    mean: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.register_buffer("mean", torch.zeros(width))

    def forward(self, rows: Tensor) -> Tensor:
        return rows - self.mean

    def fit(self, blocks: Iterable[Tensor]) -> None:
        count, total = 0, torch.zeros(self.width, dtype=torch.float64)
        for block in blocks:
            count += len(block)
            total += block.double().sum(0)
        self.mean.copy_(total / max(count, 1))


class Pca(nn.Module):
    """(rows, inputs) -> (rows, width), the strongest component first. Not whitened."""

    mean: Tensor
    components: Tensor

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("components", torch.zeros(inputs, width))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) @ self.components

    def fit(self, blocks: Iterable[Tensor]) -> None:
        """Holds one block of rows and the covariance, however many rows there are."""
        inputs = len(self.mean)
        count, total = 0, torch.zeros(inputs, dtype=torch.float64)
        products = torch.zeros(inputs, inputs, dtype=torch.float64)
        for block in map(Tensor.double, blocks):
            count += len(block)
            total += block.sum(0)
            products.addmm_(block.T, block)
        mean = total / max(count, 1)
        variances, axes = torch.linalg.eigh(products / max(count, 1) - torch.outer(mean, mean))
        # With fewer rows than components the last axes are arbitrary: training never sees them,
        # so they must stay silent on other videos too.
        seen = variances > variances[-1] * 1e-9
        self.mean.copy_(mean)
        self.components.copy_((axes * seen).flip(1)[:, : self.width])
