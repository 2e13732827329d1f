"""A shot as the structuring paper sees it: its chosen features side by side, then dropout."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from adpipe.models.pca import Centre, Pca
from adpipe.models.shot_cnns import MelCnn, PictureCnn

# Each takes the size of the feature's last axis, as stored.
BRANCHES: dict[str, Callable[[int], nn.Module]] = {
    "resnet50": Centre,
    "inception": lambda stored: Pca(stored, 1024),
    "image": lambda _: PictureCnn(),
    "mel": lambda _: MelCnn(),
    "ocr": Centre,
    "length": nn.Identity,
}


class EncodedShots(NamedTuple):
    joined: Tensor  # (shots, width): every feature, after dropout
    frozen: list[Tensor]  # each (shots, its width): the unit vectors that no training changes
    length_s: Tensor | None  # (shots, 1)


class ShotEncoder(nn.Module):
    """The shots of a batch lie end to end, so no padding reaches a CNN or its batch norm.

    resnet50, inception (shots, 2048) | image uint8 (shots, height, width, 3)
    | mel (shots, bands, steps) | ocr (shots, 768) | length (shots, 1)  ->  EncodedShots
    """

    def __init__(self, stored_widths: Mapping[str, int], dropout: float) -> None:
        """`stored_widths` names the features, each with the size of its last axis."""
        super().__init__()
        branches = {name: BRANCHES[name](stored) for name, stored in stored_widths.items()}
        self.branches = nn.ModuleDict(branches)
        self.frozen = [name for name in branches if isinstance(branches[name], Centre | Pca)]
        self.dropout = nn.Dropout(dropout)
        self.width = sum(getattr(branch, "width", 1) for branch in branches.values())

    def forward(self, shots: Mapping[str, Tensor]) -> EncodedShots:
        return self.join(self.parts(shots))

    def parts(self, shots: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {
            name: _scaled(branch(shots[name]).float()) for name, branch in self.branches.items()
        }

    def join(self, parts: Mapping[str, Tensor]) -> EncodedShots:
        joined = self.dropout(torch.cat([*parts.values()], dim=1))
        return EncodedShots(joined, [parts[name] for name in self.frozen], parts.get("length"))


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
