"""Scores every run of pieces as a scene."""

import torch
from torch import nn

# Gains around the hidden layer: it sees its inputs at full size, and speaks softly.
_HIDDEN_IN, _HIDDEN_OUT = 4.0, 0.05


class Standardise(nn.Module):
    """Centres and scales inputs, by figures that are set from the training videos."""

    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return (inputs - self.centre) * self.scale


class SpanScorer(nn.Module):
    """edges (videos, pieces, edge cues), spans (videos, pieces, longest, span cues) ->
    scores (videos, pieces, longest), of which `tiling` makes chances.

    It begins as a linear model. The hidden layer on the edges starts silent, and training holds
    it near its start, so it comes into play only as far as the data demand.
    """

    def __init__(self, edge_cues: int, span_cues: int, hidden: int = 32) -> None:
        super().__init__()
        self.edge_inputs, self.span_inputs = Standardise(edge_cues), Standardise(span_cues)
        self.edge = nn.Linear(edge_cues, 1)
        self.span = nn.Linear(span_cues, 1, bias=False)
        self.hidden = nn.Linear(edge_cues, hidden)
        self.from_hidden = nn.Linear(hidden, 1, bias=False)
        for layer in (self.edge, self.span, self.from_hidden):
            nn.init.zeros_(layer.weight)

    def forward(self, edges: torch.Tensor, spans: torch.Tensor) -> torch.Tensor:
        edges = self.edge_inputs(edges)
        hidden = _HIDDEN_OUT * torch.relu(_HIDDEN_IN * self.hidden(edges))
        ends = self.edge(edges) + self.from_hidden(hidden)
        return ends + self.span(self.span_inputs(spans))[..., 0]
