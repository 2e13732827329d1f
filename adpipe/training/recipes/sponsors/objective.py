"""How one SponsorNet is fed and scored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch

from adpipe.models.sponsor_loss import sponsor_loss
from adpipe.models.sponsor_net import SponsorNet
from adpipe.training.batching import padded
from adpipe.training.example import Example
from adpipe.training.objective import Item, Objective
from adpipe.training.recipes.sponsors.splicing import CROP, Splicer
from adpipe.training.recipes.sponsors.steps import Scale, Steps, has_rows, input_widths
from adpipe.training.recipes.sponsors.strips import Strip
from adpipe.training.recipes.sponsors.written import Passages

LONGEST_ITEM = 1200  # steps: a long video is several items, and so gives more crops
# A marked read in which less than this share of the steps has a row cannot be learned.
LEAST_COVERED = 0.4
HIDDEN_FEATURE_SHARE = 0.3  # of the crops that have several, so that any may be missing later


@dataclass(frozen=True)
class SponsorObjective(Objective):
    scales: Mapping[str, Scale]  # by feature
    written: Sequence[Passages]
    hidden: int
    rate: float
    crops_an_item: int
    revision: ClassVar[int] = 3

    def reads(self) -> Sequence[str]:
        return [*self.scales, *(["transcript"] if "text" in self.scales else [])]

    def preparation(self) -> Any:
        return self.scales

    def prepare(self, example: Example) -> Iterator[Item]:
        steps = Steps.of({name: example.read(name) for name in self.reads()}, self.scales)
        inside = steps.shares_in(example.truth.sponsors)
        video = Strip(steps.inputs, inside, np.ones_like(inside))
        for read in video.reads():
            if has_rows(video[read].inputs).mean() < LEAST_COVERED:
                around = slice(max(read.start - 2, 0), read.stop + 2)
                video.inside[around] = video.known[around] = 0
        count = -(-len(video) // LONGEST_ITEM)
        for part in np.array_split(np.arange(len(video)), count) if count else ():
            yield video[part].as_item()

    def collate(self, items: Sequence[Item], rng: np.random.Generator | None) -> Item:
        strips = [Strip.from_item(item) for item in items]
        if rng is not None:
            splicer = Splicer(strips, self.written, rng)
            crops = [splicer.crop(strip) for strip in strips * self.crops_an_item]
            strips = [_with_some_hidden(crop, rng) for crop in crops]
        # Cutting out the reads may leave nothing, so one empty crop sets the least length.
        arrays = [{**strip.as_item(), "present": np.ones(len(strip), bool)} for strip in strips]
        blank = {name: np.zeros((CROP, *a.shape[1:]), a.dtype) for name, a in arrays[0].items()}
        return {name: padded([*(a[name] for a in arrays), blank[name]])[:-1] for name in blank}

    def network(self) -> SponsorNet:
        return SponsorNet(input_widths(list(self.scales)), self.hidden)

    def optimizer(self, network: SponsorNet) -> torch.optim.Optimizer:
        return torch.optim.AdamW(network.parameters(), self.rate, weight_decay=0.2, fused=True)

    def rate_factor(self, epoch: float, epochs: int) -> float:
        done = epoch / epochs
        return min(0.04 + 10 * done, (1 - done) / 0.9)

    def loss(
        self, network: SponsorNet, batch: Mapping[str, torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        present = batch["present"]
        loss = sponsor_loss(network(batch, present), batch["inside"], batch["known"], present)
        return loss, present.sum()


def _with_some_hidden(crop: Strip, rng: np.random.Generator) -> Strip:
    if len(crop.inputs) == 1:
        return crop
    filled = [name for name, values in crop.inputs.items() if values.any()]
    hidden = [name for name in filled if rng.random() < HIDDEN_FEATURE_SHARE]
    zeros = {name: np.zeros_like(crop.inputs[name]) for name in hidden}
    return crop if hidden == filled else replace(crop, inputs={**crop.inputs, **zeros})
