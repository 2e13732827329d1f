"""The weights of one member of the ensemble, as torch trains them."""

from collections.abc import Mapping

import torch
from torch import nn

from adpipe.models.sponsors.network import HEADS, step_outputs
from adpipe.models.sponsors.steps import DILATIONS, Scale, input_widths, known_terms
from adpipe.models.sponsors.terms import TERMS
from adpipe.recipes.layers import TorchLayers

_RARE = (-2.0, -4.0, -4.0, -0.1, -3.0, -3.0)  # the outputs that a head starts from
_TERM_WIDTH = 16


class SponsorNet(nn.Module):
    def __init__(self, widths: Mapping[str, int], hidden: int, heads: int, terms: int = 0) -> None:
        super().__init__()

        def projection(width: int, **more: nn.Module) -> nn.Module:
            return nn.ModuleDict({**more, "project": nn.Linear(width, hidden, bias=False)})

        self.inputs = nn.ModuleDict({name: projection(width) for name, width in widths.items()})
        if terms:
            table = nn.Embedding(terms + 1, _TERM_WIDTH, padding_idx=0)
            table.weight.data *= 0.01
            self.inputs[TERMS] = projection(_TERM_WIDTH, table=table)
        self.blocks = nn.ModuleList(
            nn.ModuleDict({"mix": nn.Linear(3 * hidden, hidden)}) for _ in DILATIONS
        )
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
        own = {name: inputs[name].float() for name in self.inputs}
        return step_outputs(TorchLayers(self), own, present)
