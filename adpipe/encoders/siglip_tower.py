"""SigLIP2's picture tower, with like tokens merged as it goes (Bolya et al., ICLR 2023)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from adpipe.encoders.pictures import Preprocess

# Of 196, the tokens that go on from a layer's attention. Merging sooner costs far more accuracy,
# and so does merging nearly half at once, which leaves no token the choice to stay alone.
TOKENS_KEPT = {7: 152, 9: 104, 10: 72}


class MergingTower(nn.Module):
    """uint8 (batch, 224, 224, 3) -> (batch, 768). With no `kept`, it is the stock model."""

    def __init__(self, tower: Any, kept: Mapping[int, int] = TOKENS_KEPT) -> None:
        super().__init__()
        self.preprocess = Preprocess(tower.config.image_size, (0.5,) * 3, (0.5,) * 3)
        self.tower, self.kept = tower, kept

    def forward(self, pictures: Tensor) -> Tensor:
        tokens = self.tower.embeddings(self.preprocess(pictures)).float()
        sizes = torch.ones_like(tokens[..., :1])  # a token draws the attention of all its patches
        bias = None
        for number, layer in enumerate(self.tower.encoder.layers):
            tokens = tokens + layer.self_attn(layer.layer_norm1(tokens), attention_mask=bias)[0]
            if number in self.kept:
                tokens, sizes = merged(tokens, sizes, self.kept[number])
                bias = sizes.log().transpose(1, 2)[:, None]
            tokens = tokens + layer.mlp(layer.layer_norm2(tokens))
        head, tokens = self.tower.head, self.tower.post_layernorm(tokens)
        probe = head.probe.expand(len(tokens), -1, -1)
        pooled = head.attention(probe, tokens, tokens, key_padding_mask=sizes.log()[..., 0])[0]
        return (pooled + head.mlp(head.layernorm(pooled)))[:, 0]


def merged(tokens: Tensor, sizes: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Every other token may join the likest of the rest. Those that are likest do."""
    lengths = tokens.norm(dim=-1, keepdim=True)
    directions = tokens / lengths
    likeness, targets = (directions[:, ::2] @ directions[:, 1::2].transpose(1, 2)).max(dim=-1)
    order, leaving = likeness.argsort(dim=-1, descending=True), tokens.shape[1] - count
    sums = torch.cat([tokens * sizes, lengths * sizes, sizes], dim=-1)
    movers = sums[:, ::2].gather(1, order[..., None].expand(-1, -1, sums.shape[-1]))
    places = targets.gather(1, order[:, :leaving])[..., None].expand(-1, -1, sums.shape[-1])
    joined = sums[:, 1::2].scatter_add(1, places, movers[:, :leaving])
    sums = torch.cat([joined, movers[:, leaving:]], dim=1)
    tokens, lengths, sizes = sums[..., :-2], sums[..., -2:-1], sums[..., -1:]
    return F.normalize(tokens, dim=-1) * (lengths / sizes), sizes
