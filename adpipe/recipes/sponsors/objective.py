"""How one SponsorNet is fed and scored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch.nn import functional as F

from adpipe.inputs.video_truth import BREAK_GAP_S, VideoTruth, joined
from adpipe.metrics.timeline import Span
from adpipe.models.sponsors.network import COMMERCIAL, HEADS, SPONSOR
from adpipe.models.sponsors.steps import Scale, Steps, has_rows
from adpipe.models.sponsors.terms import TERMS
from adpipe.recipes.sponsors.network import SponsorNet
from adpipe.recipes.sponsors.splicing import CROP, Passages, Splicer, Strip
from adpipe.training.batching import padded
from adpipe.training.objective import Example, Item, Objective

LONGEST_ITEM = 1200  # steps: a long video is several items, and so gives more crops
# A marked read in which less than this share of the steps has a row cannot be learned.
LEAST_COVERED = 0.4
HIDDEN_FEATURE_SHARE = 0.3  # of the crops that have several, so that any may be missing later
# Truth does not say which of its ads are produced spots. Most are not, so it has a little say.
REAL_READ_WEIGHT = 0.1
STRESSED_UNDER, MOST_STRESS = 14, 3.0  # steps, and a weight

EDGE_WEIGHT = 3.0
LAYOUT_WEIGHT = 3.0
NEAR = 15  # steps. A span this close to a mark is a wrong edge; further off, it may be unmarked.
# What a layout pays, in nats, for differing from the marks.
WRONG_STEP, UNMARKED_STEP, UNMARKED_READ = 1.0, 0.1, 2.0
_NEVER = -1e4
# It halves the time on a CPU that has it, and is far slower on one that has not.
_HAS_BFLOAT16 = hasattr(torch.cpu, "get_capabilities") and bool(
    torch.cpu.get_capabilities().get("avx512_bf16")
)


@dataclass(frozen=True)
class SponsorObjective(Objective):
    scales: Mapping[str, Scale]  # by feature
    version: int
    categories: int  # that it learns: paid breaks, or self-promotion too
    complete: bool  # the truth has every promotion
    written: Mapping[str, Passages]
    hidden: int
    rate: float
    crops_an_item: int
    revision: ClassVar[int] = 6

    def reads(self) -> Sequence[str]:
        return [*self.scales, *(["transcript"] if "text" in self.scales else [])]

    def preparation(self) -> Any:
        return self.scales, self.version

    def prepare(self, example: Example) -> Iterator[Item]:
        features = {name: example.read(name) for name in self.reads()}
        steps = Steps.of(features, self.scales, self.version)
        inside = np.zeros((len(steps.seconds), len(HEADS)), np.float32)
        for head, spans in enumerate(true_breaks(example.truth)):
            inside[:, head] = steps.shares_in(spans)
        known = np.ones_like(inside)
        known[:, COMMERCIAL] = REAL_READ_WEIGHT
        video = Strip(steps.inputs, inside, known)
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
            strips = [_with_some_hidden(_with_mentions_stressed(crop), rng) for crop in crops]
        # Cutting out the reads may leave nothing, so one empty crop sets the least length.
        arrays = [{**strip.as_item(), "present": np.ones(len(strip), bool)} for strip in strips]
        blank = {name: np.zeros((CROP, *a.shape[1:]), a.dtype) for name, a in arrays[0].items()}
        return {name: padded([*(a[name] for a in arrays), blank[name]])[:-1] for name in blank}

    def network(self) -> SponsorNet:
        return SponsorNet.of(self.scales, self.hidden, self.version)

    def optimizer(self, network: SponsorNet) -> torch.optim.Optimizer:
        return torch.optim.AdamW(network.parameters(), self.rate, weight_decay=0.2, fused=True)

    def rate_factor(self, epoch: float, epochs: int) -> float:
        done = epoch / epochs
        return min(0.04 + 10 * done, (1 - done) / 0.9)

    def loss(
        self, network: SponsorNet, batch: Mapping[str, torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        present, inside, known = batch["present"], batch["inside"], batch["known"]
        with torch.autocast("cpu", enabled=_HAS_BFLOAT16):
            outputs = network(batch, present)
        heads = self.categories  # each is a batch of its own
        by_head = [a[:, :, :heads].movedim(2, 0).flatten(0, 1) for a in (outputs, inside, known)]
        loss = sponsor_loss(
            by_head[0], by_head[1], by_head[2], present.repeat(heads, 1), self.complete
        )
        if heads > 1:
            loss = loss + F.binary_cross_entropy_with_logits(
                outputs[:, :, COMMERCIAL, 0, 0].float(),
                inside[..., COMMERCIAL],
                known[..., COMMERCIAL] * inside[..., SPONSOR],
                reduction="sum",
            )
        return loss, present.sum()


def true_breaks(truth: VideoTruth) -> tuple[Sequence[Span], Sequence[Span]]:
    """Those that are paid, and those of self-promotion."""
    own = [Span(*ad[:2]) for ad in truth.promotions or () if ad.category == "selfpromo"]
    return truth.sponsors, joined(own, BREAK_GAP_S)


def _with_mentions_stressed(crop: Strip) -> Strip:
    """A mention has few steps, yet counts as much as a read when it is missed."""
    known = crop.known.copy()
    for read in crop.reads():
        stress = np.clip(STRESSED_UNDER / (read.stop - read.start), 1, MOST_STRESS)
        known[max(read.start - 1, 0) : read.stop + 1] *= stress
    return replace(crop, known=known)


def _with_some_hidden(crop: Strip, rng: np.random.Generator) -> Strip:
    features = [name for name in crop.inputs if name != TERMS]
    if len(features) == 1:
        return crop
    filled = [name for name in features if crop.inputs[name].any()]
    hidden = [name for name in filled if rng.random() < HIDDEN_FEATURE_SHARE]
    zeros = {
        name: np.zeros_like(values)
        for name, values in crop.inputs.items()
        if ("text" if name == TERMS else name) in hidden
    }
    return crop if hidden == filled else replace(crop, inputs={**crop.inputs, **zeros})


def sponsor_loss(
    outputs: torch.Tensor,
    inside: torch.Tensor,
    known: torch.Tensor,
    present: torch.Tensor,
    complete: bool,
) -> torch.Tensor:
    """Allows for marks that are inexact, and unless they are `complete`, for unmarked reads.

    Of one head, summed over the batch. The arrays but `outputs` are (batch, steps).
    `inside` is the share of a step that is marked, and `known` is 0 where that is not to be used.
    """
    logits, scores = outputs.float().unbind(-2)
    by_step = (_step_losses(logits, inside) * known).sum()
    return by_step + LAYOUT_WEIGHT * _layout_losses(scores, inside, known, present, complete).sum()


def _step_losses(logits: torch.Tensor, inside: torch.Tensor) -> torch.Tensor:
    change = torch.diff(F.pad(inside, (1, 1)))
    edges = torch.stack([change[:, :-1].relu(), (-change[:, 1:]).relu()], -1)
    # People mark an edge to within about a second.
    blur = torch.exp(-(torch.arange(-3.0, 4, device=inside.device) ** 2) / 2)
    edges = (F.pad(edges, (0, 0, 3, 3)).unfold(1, len(blur), 1) * blur).sum(-1).clamp(max=1)
    targets = torch.cat([inside[..., None], edges], -1)
    losses = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return losses[..., 0] + EDGE_WEIGHT * losses[..., 1:].sum(-1)


def _layout_losses(
    scores: torch.Tensor,
    inside: torch.Tensor,
    known: torch.Tensor,
    present: torch.Tensor,
    complete: bool,
) -> torch.Tensor:
    """A two-state CRF: minus the log chance of the layouts of spans that resemble the marks."""
    # One more step, which no span can cover, ends those that reach the last.
    within, start, end = F.pad(scores, (0, 0, 0, 1)).unbind(-1)
    inside, known, present = (F.pad(values, (0, 1)) for values in (inside, known, present))
    within = torch.where(present, within, _NEVER)
    # Staying outside, entering, leaving, staying inside.
    moves = torch.stack([torch.zeros_like(start), start + within, end.roll(1, 1), within], -1)

    far = (F.max_pool1d(inside, 2 * NEAR + 1, 1, NEAR) == 0) & (not complete)
    missed, added = WRONG_STEP * inside, torch.where(far, UNMARKED_STEP, WRONG_STEP * (1 - inside))
    costs = torch.stack([missed, added + UNMARKED_READ * far, missed, added], -1) * known[..., None]
    every, resembling = _log_total(torch.cat([moves, moves - costs]).unflatten(-1, (2, 2))).chunk(2)
    return every - resembling


def _log_total(moves: torch.Tensor) -> torch.Tensor:
    """Over all paths from outside to outside through (batch, steps, from, to), pair by pair."""
    while moves.shape[1] > 1:
        first, second = moves[:, :-1:2], moves[:, 1::2]
        both = torch.logaddexp(
            first[..., :1] + second[..., :1, :], first[..., 1:] + second[..., 1:, :]
        )
        moves = torch.cat([both, moves[:, 2 * both.shape[1] :]], 1)
    return moves[:, 0, 0, 0]
