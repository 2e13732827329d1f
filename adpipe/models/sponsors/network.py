"""SponsorNet, which scores each second, and the settings that shape it."""

from collections.abc import Mapping
from typing import Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import nn
from torch.nn import functional as F

from adpipe.models.model import RecipeSettings
from adpipe.models.sponsors.steps import DILATIONS, Scale, input_widths, known_terms
from adpipe.models.sponsors.terms import TERMS

# The heads. Version 1 has only the first, and the last says only whether a step is inside.
SPONSOR, SELFPROMO, COMMERCIAL = HEADS = range(3)
_RARE = (-2.0, -4.0, -4.0, -0.1, -3.0, -3.0)  # the outputs that a head starts from
_TERM_WIDTH = 16


class SponsorSettings(RecipeSettings):
    epochs: PositiveInt = 40
    validation_share: float = Field(0, ge=0, lt=1)  # the members hold out videos for each other
    features: tuple[Literal["text", "siglip", "mel"], ...] = Field(("text",), min_length=1)
    members: int = Field(5, ge=1, le=20)
    hidden: int = Field(128, ge=4, le=1024)
    rate: PositiveFloat = 0.003
    written: bool = True  # also learn from the model-written passages
    commercials: bool = True  # labelling also looks for commercials in the pictures
    # Version 1 finds paid reads alone, knows no wording or terms, and does not centre the text.
    version: int = Field(2, ge=1, le=2)


class SponsorNet(nn.Module):
    """Says of each second whether it is in a promotion, starts one, or ends one.

    Dilated convolutions, so it knows only what is near.

    inputs   for each feature, (batch, steps, width); all zeros where it is missing.
             If it knows `terms`, their numbers too, (batch, steps, any)
    present  (batch, steps), false for padding
    returns  (batch, steps, heads, 2, 3): for inside, starts with this step and ends with this
             step, first the step's own logits, then what it adds to the score of a span
    """

    def __init__(self, widths: Mapping[str, int], hidden: int, heads: int, terms: int = 0) -> None:
        super().__init__()
        self.inputs = nn.ModuleDict({name: _Input(width, hidden) for name, width in widths.items()})
        if terms:
            self.inputs[TERMS] = _Terms(terms, hidden)
        self.blocks = nn.ModuleList(_Block(hidden, dilation) for dilation in DILATIONS)
        self.heads = nn.Linear(hidden, 6 * heads)
        self.heads.weight.data.view(heads, 2, -1)[:, 1] *= 0.1  # a span adds up many of these
        self.heads.bias.data = torch.tensor(_RARE * heads)

    @staticmethod
    def of(scales: Mapping[str, Scale], hidden: int, version: int) -> "SponsorNet":
        heads = len(HEADS) if version > 1 else 1
        return SponsorNet(
            input_widths(list(scales), version), hidden, heads, len(known_terms(scales))
        )

    def forward(self, inputs: Mapping[str, torch.Tensor], present: torch.Tensor) -> torch.Tensor:
        states = F.gelu(sum(layer(inputs[name]) for name, layer in self.inputs.items()))  # type: ignore[arg-type]
        for block in self.blocks:
            states = states + block(_normalised(states) * present[..., None])
        with torch.autocast(states.device.type, enabled=False):
            return self.heads(_normalised(states.float())).unflatten(-1, (-1, 2, 3))


class _Input(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, hidden, bias=False)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        # Whole channels and whole steps are dropped: neighbours would give away single values.
        channels = F.dropout(torch.ones_like(values[:, :1]).float(), 0.2, self.training)
        return F.dropout1d(self.project(values * channels), 0.05, self.training)


class _Terms(nn.Module):
    def __init__(self, terms: int, hidden: int) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(terms + 1, _TERM_WIDTH, mode="sum", padding_idx=0)
        self.table.weight.data *= 0.01
        self.project = nn.Linear(_TERM_WIDTH, hidden, bias=False)

    def forward(self, numbers: torch.Tensor) -> torch.Tensor:
        # Terms are soon learned by heart, and other languages have none. So half of the crops go
        # without, and the rest with half of them. In use they count for between the two.
        if self.training:
            crops = torch.rand(len(numbers), 1, 1, device=numbers.device) < 0.5
            numbers = numbers * crops * (torch.rand(numbers.shape, device=numbers.device) < 0.5)
        sums = self.table(numbers.flatten(0, 1).long()).unflatten(0, numbers.shape[:2])
        return self.project(sums if self.training else sums / 3)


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
