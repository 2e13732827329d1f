"""The weights of the model's two networks, as torch trains them."""

from collections.abc import Mapping

import torch
from torch import nn

from adpipe.models.model import Weights, with_weights
from adpipe.models.scenes.cues import MONTAGE_CUES
from adpipe.models.scenes.networks import span_scores, tag_logits
from adpipe.recipes.layers import TorchLayers


class SpanScorer(nn.Module):
    """It begins as a linear model. The hidden layer on the edges starts silent, and training holds
    it near its start, so it comes into play only as far as the data demand."""

    def __init__(self, edge_cues: int, span_cues: int, version: int, hidden: int = 32) -> None:
        super().__init__()
        self.edge_inputs, self.span_inputs = _scales(edge_cues), _scales(span_cues)
        self.edge = nn.Linear(edge_cues, 1)
        self.montage = nn.Linear(MONTAGE_CUES, 1) if version > 1 else None
        self.span = nn.Linear(span_cues - (MONTAGE_CUES if self.montage else 0), 1, bias=False)
        self.hidden = nn.Linear(edge_cues, hidden)
        self.from_hidden = nn.Linear(hidden, 1, bias=False)
        for layer in filter(None, (self.edge, self.span, self.montage, self.from_hidden)):
            nn.init.zeros_(layer.weight)

    def forward(self, edges: torch.Tensor, spans: torch.Tensor) -> torch.Tensor:
        return span_scores(TorchLayers(self), edges, spans)


class Tagger(nn.Module):
    def __init__(self, width: int, phrases: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("phrases", phrases)
        self.inputs = _scales(width)
        self.weight = nn.Parameter(torch.zeros(len(phrases), width))
        self.trust = nn.Parameter(torch.zeros(len(phrases)))
        self.bias = nn.Parameter(torch.zeros(len(phrases)))

    def forward(self, scenes: Mapping[str, torch.Tensor]) -> torch.Tensor:
        return tag_logits(TorchLayers(self), scenes)


def _scales(width: int) -> nn.Module:
    scales = nn.Module()
    scales.register_buffer("centre", torch.zeros(width))
    scales.register_buffer("scale", torch.ones(width))
    return scales


def span_scorer(weights: Weights, version: int) -> SpanScorer:
    edge_cues, span_cues = (len(weights[f"{name}_inputs.centre"]) for name in ("edge", "span"))
    return with_weights(SpanScorer(edge_cues, span_cues, version), weights)


def tagger(weights: Weights) -> Tagger:
    network = Tagger(len(weights["inputs.centre"]), torch.zeros(weights["phrases"].shape))
    return with_weights(network, weights)
