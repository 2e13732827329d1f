"""Says of each second whether it is in a sponsor read, starts one, or ends one."""

from collections.abc import Mapping

import torch
from torch import nn
from torch.nn import functional as F

DILATIONS = (1, 2, 4, 8, 16, 32)
REACH = sum(DILATIONS)  # steps on either side that an output depends on
_RARE = (-2.0, -4.0, -4.0, -0.1, -3.0, -3.0)  # the outputs that it starts from


class SponsorNet(nn.Module):
    """Dilated convolutions, so it knows no position and no length, only what is near.

    inputs   for each name in `widths`, (batch, steps, width); all zeros where it is missing
    present  (batch, steps), false for padding
    returns  (batch, steps, 2, 3): for inside, starts with this step and ends with this step,
             first the step's own logits, then what it adds to the score of a span
    """

    def __init__(self, widths: Mapping[str, int], hidden: int) -> None:
        super().__init__()
        self.inputs = nn.ModuleDict({name: _Input(width, hidden) for name, width in widths.items()})
        self.blocks = nn.ModuleList(_Block(hidden, dilation) for dilation in DILATIONS)
        self.heads = nn.Linear(hidden, 6)
        self.heads.weight.data[3:] *= 0.1  # a span adds up many of these
        self.heads.bias.data = torch.tensor(_RARE)

    def forward(self, inputs: Mapping[str, torch.Tensor], present: torch.Tensor) -> torch.Tensor:
        states = F.gelu(sum(layer(inputs[name]) for name, layer in self.inputs.items()))  # type: ignore[arg-type]
        for block in self.blocks:
            states = states + block(_normalised(states) * present[..., None])
        return self.heads(_normalised(states)).unflatten(-1, (2, 3))


class _Input(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, hidden, bias=False)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        # Whole channels and whole steps are dropped: neighbours would give away single values.
        channels = F.dropout(torch.ones_like(values[:, :1]).float(), 0.25, self.training)
        return F.dropout1d(self.project(values * channels), 0.1, self.training)


class _Block(nn.Module):
    """A convolution of width 3 as one matrix product, which a CPU runs faster than Conv1d."""

    def __init__(self, hidden: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.mix = nn.Linear(3 * hidden, hidden)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        states = states * F.dropout(torch.ones_like(states[:, :1]), 0.15, self.training)
        padded = F.pad(states, (0, 0, self.dilation, self.dilation))
        before, after = padded[:, : -2 * self.dilation], padded[:, 2 * self.dilation :]
        return F.gelu(self.mix(torch.cat([before, states, after], -1)))


def _normalised(states: torch.Tensor) -> torch.Tensor:
    return F.layer_norm(states, states.shape[-1:])
