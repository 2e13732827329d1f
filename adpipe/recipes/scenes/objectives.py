"""What the recipe's two networks learn from, and their losses."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch

from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.boundaries import TOLERANCE_S
from adpipe.models.model import Weights
from adpipe.models.scenes.cues import LONGEST, find_cues, pieces_to_cut
from adpipe.models.scenes.networks import LEAST_MONTAGE, pieces_to_tag, summarise
from adpipe.models.scenes.phrases import Concepts
from adpipe.models.scenes.pieces import FEATURES, Pieces
from adpipe.models.scenes.tiling import IMPOSSIBLE, first_pieces, span_chances, span_match
from adpipe.recipes.scene_targets import scene_targets
from adpipe.recipes.scenes.networks import SpanScorer, Tagger, span_scorer, tagger
from adpipe.store.feature_rows import FeatureRows
from adpipe.training.batching import padded
from adpipe.training.objective import Example, Item, Objective

Batch = Mapping[str, torch.Tensor]

# The scorer learns from each video with its slivers joined in all these ways, so that it does not
# hang on which brief shots the detector found.
SLIVERS_S = 0.45, 0.6, 0.75, 0.9
_LIKELIHOOD, _MATCHES = 0.5, 1.5  # the weights of the two terms of its loss
_SCENE_COST = 0.25  # a guess is worth making if it matches better than this
_NUDGE = 1e-3


def features_of(example: Example) -> dict[str, FeatureRows]:
    return {name: example.read(name) for name in FEATURES}


@dataclass(frozen=True)
class NearPrior(Objective):
    """Training under a Gaussian prior, so that few videos move a network little and many, far.

    An item is a whole video. The prior is centred on the weights that training starts from.
    """

    concepts: Concepts
    version: int
    prior: Weights
    # The prior's precision, shared out among the videos: one figure, or one for each output.
    firmness: np.ndarray
    rate: ClassVar[float]
    revision = 8  # raise it when a cue, a summary or a network changes

    def reads(self) -> Sequence[str]:
        return FEATURES

    def optimizer(self, network: Any) -> torch.optim.Optimizer:
        return torch.optim.Adam(network.parameters(), self.rate, betas=(0.8, 0.99))

    def rate_factor(self, epoch: float, epochs: int) -> float:
        return (1 + math.cos(math.pi * epoch / epochs)) / 2

    def loss(self, network: Any, batch: Batch) -> tuple[torch.Tensor, float]:
        videos, device = len(batch["rows"]), batch["rows"].device
        firmness = torch.tensor(self.firmness, dtype=torch.float32, device=device).view(-1, 1)
        moves = (
            (value - torch.tensor(self.prior[name], device=device)).view(len(value), -1)
            for name, value in network.named_parameters()
        )
        penalty = sum((firmness * move.square()).sum() for move in moves) / 2
        with torch.autocast("cuda", enabled=False):  # too small to gain, and sums need the range
            return self.misfit(network, batch) + videos * penalty, videos

    @abstractmethod
    def misfit(self, network: Any, batch: Batch) -> torch.Tensor:
        """The loss of the batch, without the prior."""


@dataclass(frozen=True)
class TilingObjective(NearPrior):
    """The chance of all tilings that agree with the truth, and how well a tiling drawn by those
    chances would match its scenes, which is what is scored. Gaps in the truth teach nothing."""

    montage_tags: Sequence[str] = ()  # if the truth has none, any scene may be a montage
    rate = 0.2

    def preparation(self) -> Any:
        return self.concepts, self.version, self.montage_tags

    def prepare(self, example: Example) -> Iterator[Item]:
        features = features_of(example)
        for sliver_s in SLIVERS_S if example.truth.scenes else ():
            pieces = pieces_to_cut(features, sliver_s, self.version)
            cues = find_cues(pieces, self.concepts, self.version)
            agrees = agreeing_spans(example.truth, pieces, cues.spans.shape[1])
            worth = span_worth(example.truth, pieces, cues.spans.shape[1])
            agrees = agrees[..., None] & self._readings(example.truth, pieces, agrees.shape[1])
            yield {"edges": cues.edges, "spans": cues.spans, "agrees": agrees, "worth": worth}

    def _readings(self, truth: VideoTruth, pieces: Pieces, longest: int) -> np.ndarray:
        """Whether the truth lets each span be one place, and a montage."""
        if self.version == 1 or not self.montage_tags:
            return np.ones(self.version, bool)
        targets = scene_targets(truth, pieces.rows, self.montage_tags)
        is_montage = np.append(targets.tags.any(axis=1), False)[targets.run_of_shot, None]
        as_place = ~is_montage | (np.arange(longest) + 1 < LEAST_MONTAGE)
        as_montage = is_montage | ~targets.shot_known[:, None]
        return np.stack(np.broadcast_arrays(as_place, as_montage), axis=-1)

    def length(self, item: Item) -> int:
        return len(item["edges"])

    def collate(self, items: Sequence[Item], rng: np.random.Generator | None) -> Item:
        rows = np.array([self.length(item) for item in items])
        shape = (len(items), rows.max(), min(rows.max(), LONGEST))
        spans = np.zeros((*shape, items[0]["spans"].shape[-1]), np.float32)
        # Every tiling is possible; some agree with the truth. Padding can only stand alone.
        allowed = np.zeros((2, *shape, items[0]["agrees"].shape[-1]), bool)
        allowed[..., 0, 0] = True
        worth = np.zeros(shape, np.float32)
        for video, item in enumerate(items):
            pieces, longest = item["worth"].shape
            spans[video, :pieces, :longest] = item["spans"]
            allowed[0, video, :pieces] = True
            allowed[1, video, :pieces, :longest] = item["agrees"]
            worth[video, :pieces, :longest] = item["worth"]
        edges = padded([item["edges"] for item in items])
        return {"rows": rows, "edges": edges, "spans": spans, "allowed": allowed, "worth": worth}

    def network(self) -> SpanScorer:
        return span_scorer(self.prior, self.version)

    def misfit(self, network: Any, batch: Batch) -> torch.Tensor:
        readings = network(batch["edges"], batch["spans"])
        scores = torch.where(batch["allowed"], readings, IMPOSSIBLE).logsumexp(dim=-1)
        free, true = scores.detach().cpu().numpy()
        worth = batch["worth"].cpu().numpy().astype(float)
        together = span_chances(np.vstack([free, true, free + _NUDGE * worth]))
        (chances, if_true, nudged), (total, total_true, _) = (np.split(a, 3) for a in together)
        loss = _LIKELIHOOD * (total - total_true).sum() - _MATCHES * (chances * worth).sum()
        # The gradient of a log sum over tilings is each span's chance, which spares autograd.
        # That of the expected worth is how those chances move when scores move towards the worth.
        of_worth = (nudged - chances) / _NUDGE
        slopes = np.stack([_LIKELIHOOD * chances - _MATCHES * of_worth, -_LIKELIHOOD * if_true])
        return (torch.tensor(slopes).to(scores) * (scores - scores.detach())).sum() + loss


def span_worth(truth: VideoTruth, pieces: Pieces, longest: int) -> np.ndarray:
    """(pieces, longest). Only the true scene at a span's middle can match it."""
    starts_s = pieces.edges_s[first_pieces(len(pieces), longest).clip(0)]
    ends_s = pieces.edges_s[1:, None]
    middles_s, true_s = (starts_s + ends_s) / 2, np.array([scene[:2] for scene in truth.scenes]).T
    start_s, end_s = true_s[:, (np.searchsorted(true_s[0], middles_s, "right") - 1).clip(0)]
    is_known = (start_s <= middles_s) & (middles_s < end_s)
    worth = span_match(starts_s, ends_s, start_s, end_s) - _SCENE_COST
    return (is_known * worth).astype(np.float32)


def agreeing_spans(truth: VideoTruth, pieces: Pieces, longest: int) -> np.ndarray:
    """(pieces, longest): the spans that neither cross a true boundary nor end inside a scene."""
    targets = scene_targets(truth, pieces.rows, ())
    true_s = np.array([time_s for scene in truth.scenes for time_s in scene[:2]])
    inner_s = pieces.edges_s[1:-1]
    is_near = np.searchsorted(true_s, inner_s - TOLERANCE_S) < np.searchsorted(
        true_s, inner_s + TOLERANCE_S
    )
    # A boundary that lies far from any edge says nothing of the edge that it was moved to.
    must_end = (targets.boundary > 0) & is_near
    may_end = np.append((targets.boundary > 0) | ~targets.boundary_known, True)
    for first, last in zip(targets.first, targets.last, strict=True):
        if last - first >= longest:
            may_end[first:last] = True
    scene = np.cumsum([0, *must_end])
    firsts = first_pieces(len(pieces), longest).clip(0)
    return may_end[:, None] & (scene[firsts] == scene[:, None])


@dataclass(frozen=True)
class TagObjective(NearPrior):
    tags: Sequence[str]
    rate = 0.08

    def preparation(self) -> Any:
        return self.concepts, self.version, self.tags, self.prior["phrases"]

    def prepare(self, example: Example) -> Iterator[Item]:
        pieces = pieces_to_tag(features_of(example), self.version)
        targets = scene_targets(example.truth, pieces.rows, self.tags)
        if len(targets.first):
            runs, phrases = (targets.first, targets.last), self.prior["phrases"]
            scenes = summarise(pieces, *runs, self.concepts, phrases, self.version)
            yield scenes.for_tagger() | {"tags": targets.tags}

    def collate(self, items: Sequence[Item], rng: np.random.Generator | None) -> Item:
        joined = {name: np.concatenate([item[name] for item in items]) for name in items[0]}
        return {"rows": np.array([len(item["tags"]) for item in items]), **joined}

    def network(self) -> Tagger:
        return tagger(self.prior)

    def misfit(self, network: Any, batch: Batch) -> torch.Tensor:
        return torch.nn.functional.binary_cross_entropy_with_logits(
            network(batch), batch["tags"], reduction="sum"
        )
