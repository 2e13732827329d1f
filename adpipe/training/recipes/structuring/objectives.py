"""What each of the paper's three submodels learns from, and its loss."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from adpipe.models.boundary_net import BoundaryNet
from adpipe.models.segment_net import SegmentNet, proposal_loss
from adpipe.models.shot_encoder import ShotEncoder, Submodel
from adpipe.models.tag_net import TagNet
from adpipe.store.feature_rows import FeatureRows
from adpipe.training.example import Example
from adpipe.training.objective import Item, Objective
from adpipe.training.recipes.structuring import inputs
from adpipe.training.recipes.structuring.proposal_targets import proposal_overlaps
from adpipe.training.scene_targets import UNKNOWN, SceneTargets, scene_targets

_SMALL_PICTURE = 64  # up to this side, pixels take no more room in a shard than the JPEG


@dataclass(frozen=True)
class ShotObjective(Objective):
    """An item is a run of shots with its `targets`, which are UNKNOWN where nothing is to learn."""

    widths: tuple[tuple[str, int], ...]  # each feature, and the size of its last axis as stored
    picture_size: int
    hidden: int
    dropout: float
    rate: float
    decay: float
    tags: tuple[str, ...] = ()  # empty unless the network has an output for each

    revision: ClassVar[int] = 2

    @property
    def features(self) -> list[str]:
        return [name for name, _ in self.widths]

    @abstractmethod
    def head(self, encoder: ShotEncoder) -> nn.Module: ...

    @abstractmethod
    def runs(
        self, truth: SceneTargets, shots: FeatureRows
    ) -> Iterator[tuple[int, int, np.ndarray]]:
        """The first shot of each item, the shot after its last, and its targets."""

    def reads(self) -> Sequence[str]:
        return inputs.stored_features(self.features)

    def preparation(self) -> Any:
        return self.features, self.picture_size, self.tags

    def prepare(self, example: Example) -> Iterator[Item]:
        shots = example.read("shots")
        if not len(shots):
            return
        values = inputs.shot_values(example.read, self.features)
        if self.picture_size <= _SMALL_PICTURE:
            values = inputs.with_pixels(values, self.picture_size)
        for first, stop, targets in self.runs(
            scene_targets(example.truth, shots, self.tags), shots
        ):
            if (targets != UNKNOWN).any():
                item = {"targets": targets, "lengths": np.array([stop - first])}
                yield inputs.part_of(values, first, stop) | item

    def length(self, item: Item) -> int:
        return int(item["lengths"][0])

    def collate(self, items: Sequence[Item], rng: np.random.Generator | None) -> Item:
        """Items lie end to end: nothing is padded."""
        batch = {name: np.concatenate([item[name] for item in items]) for name in items[0]}
        return inputs.with_pixels(batch, self.picture_size)

    def network(self) -> Submodel:
        encoder = ShotEncoder(dict(self.widths), self.dropout)
        return Submodel(encoder, self.head(encoder))

    def optimizer(self, network: Submodel) -> torch.optim.Optimizer:
        return torch.optim.Adam(network.parameters(), self.rate, fused=True)

    def tethers(self, network: Submodel) -> Iterator[tuple[nn.Parameter, float]]:
        """Matrices and kernels: the other parameters are too few to learn a video by heart."""
        return ((weight, self.decay) for weight in network.parameters() if weight.ndim > 1)


@dataclass(frozen=True)
class BoundaryObjective(ShotObjective):
    """An item is a video, with a target for each cut."""

    boundary_weight: float = 1.0

    def head(self, encoder: ShotEncoder) -> nn.Module:
        return BoundaryNet(encoder, self.hidden)

    def runs(
        self, truth: SceneTargets, shots: FeatureRows
    ) -> Iterator[tuple[int, int, np.ndarray]]:
        yield 0, len(shots), np.where(truth.boundary_known, truth.boundary, UNKNOWN)

    def loss(self, network: Submodel, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        logits = torch.cat(network(batch, batch["lengths"].tolist()))
        return _cross_entropy(logits, batch["targets"], self.boundary_weight)


@dataclass(frozen=True)
class TagObjective(ShotObjective):
    """An item is a true scene, with a target for each tag."""

    def head(self, encoder: ShotEncoder) -> nn.Module:
        return TagNet(encoder.width, self.hidden, len(self.tags))

    def runs(
        self, truth: SceneTargets, shots: FeatureRows
    ) -> Iterator[tuple[int, int, np.ndarray]]:
        return zip(truth.first, truth.last + 1, truth.tags[:, None], strict=True)

    def loss(self, network: Submodel, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        return _cross_entropy(network(batch, batch["lengths"].tolist()), batch["targets"])


@dataclass(frozen=True, kw_only=True)
class SegmentObjective(ShotObjective):
    """An item is a video, with a target for each cell of its map: one, or one a tag."""

    longest: int

    def head(self, encoder: ShotEncoder) -> nn.Module:
        return SegmentNet(encoder, self.hidden, len(self.tags) or 1, self.longest)

    def preparation(self) -> Any:
        return super().preparation(), self.longest

    def runs(
        self, truth: SceneTargets, shots: FeatureRows
    ) -> Iterator[tuple[int, int, np.ndarray]]:
        overlaps = proposal_overlaps(truth, shots, self.longest)
        yield 0, len(shots), overlaps.reshape(-1, overlaps.shape[2])

    def loss(self, network: Submodel, batch: Mapping[str, Tensor]) -> tuple[Tensor, float]:
        maps = [cells.flatten(0, 1) for cells in network(batch, batch["lengths"].tolist())]
        losses = []
        for logits, overlaps in zip(maps, batch["targets"].split([*map(len, maps)]), strict=True):
            known = overlaps[:, 0] != UNKNOWN
            losses.append(proposal_loss(logits[known], overlaps[known].float()))
        return torch.stack(losses).sum(), len(losses)


def _cross_entropy(logits: Tensor, targets: Tensor, positive: float = 1) -> tuple[Tensor, Tensor]:
    known = targets != UNKNOWN
    weights = torch.where(targets == 1, positive, 1.0) * known
    return binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum"), known.sum()
