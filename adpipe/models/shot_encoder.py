"""A shot as the structuring paper sees it: its chosen features side by side, then dropout."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from adpipe.models.pca import Pca
from adpipe.models.shot_cnns import MelCnn, PictureCnn

# The features that pass through a module. Every other one is a vector, used as it is.
BRANCHES: dict[str, Callable[[], nn.Module]] = {
    "inception": lambda: Pca(2048, 1024),
    "image": PictureCnn,
    "mel": MelCnn,
}


class ShotEncoder(nn.Module):
    """The shots of a batch lie end to end, so no padding reaches a CNN or its batch norm.

    resnet50, inception (shots, 2048) | image uint8 (shots, height, width, 3)
    | mel (shots, bands, steps) | ocr (shots, 768) | length (shots, 1)  ->  (shots, width)
    """

    def __init__(self, stored_widths: Mapping[str, int], dropout: float) -> None:
        """`stored_widths` names the features, each with the size of its last axis."""
        super().__init__()
        self.branches = nn.ModuleDict(
            {name: BRANCHES.get(name, nn.Identity)() for name in stored_widths}
        )
        self.dropout = nn.Dropout(dropout)
        self.width = sum(
            getattr(self.branches[name], "width", stored) for name, stored in stored_widths.items()
        )

    def forward(self, shots: Mapping[str, Tensor]) -> Tensor:
        parts = [_scaled(branch(shots[name]).float()) for name, branch in self.branches.items()]
        return self.dropout(torch.cat(parts, dim=1))


def _scaled(part: Tensor) -> Tensor:
    """Vectors get unit length: raw, a step at the paper's rate can saturate the LSTM's gates."""
    return part if part.shape[1] == 1 else nn.functional.normalize(part, eps=1e-3)


class Submodel(nn.Module):
    """BoundaryNet, SegmentNet or TagNet as the head, over a shot encoder of its own."""

    def __init__(self, encoder: ShotEncoder, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, shots: Mapping[str, Tensor], lengths: Sequence[int]) -> Any:
        return self.head(self.encoder(shots), lengths)
