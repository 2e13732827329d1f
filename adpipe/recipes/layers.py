"""`models.layers.Layers` in torch, for training."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from adpipe.models.layers import NORM_EPSILON, Layers


class TorchLayers(Layers):
    def __init__(self, module: nn.Module) -> None:
        self.weights = module.state_dict(keep_vars=True)
        self.training = module.training

    def linear(self, name: str, values: Tensor) -> Tensor:
        return F.linear(values, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias"))

    def exact_linear(self, name: str, values: Tensor) -> Tensor:
        with torch.autocast(values.device.type, enabled=False):
            return self.linear(name, values.float())

    def bag(self, name: str, numbers: Tensor) -> Tensor:
        rows, table = numbers.flatten(0, -2).long(), self.weights[f"{name}.weight"]
        sums = F.embedding_bag(rows, table, mode="sum", padding_idx=0)
        return sums.unflatten(0, numbers.shape[:-1])

    def joined(self, arrays: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(arrays), dim=-1)

    def padded(self, values: Tensor, steps: int) -> Tensor:
        return F.pad(values, (0, 0, steps, steps))

    def gelu(self, values: Tensor) -> Tensor:
        return F.gelu(values)

    def normalised(self, values: Tensor) -> Tensor:
        return F.layer_norm(values, values.shape[-1:], eps=NORM_EPSILON)

    def log_mean_exp(self, values: Tensor, shares: Tensor, sizes: Tensor) -> Tensor:
        terms = shares[:, None] * values.double().exp()
        sums = terms.new_zeros(len(sizes), terms.shape[1])
        return sums.index_add(0, torch.repeat_interleave(sizes), terms).log().float()

    def dropout(self, values: Tensor, share: float, mask: Sequence[int]) -> Tensor:
        return values * F.dropout(values.new_ones(mask), share, self.training)
