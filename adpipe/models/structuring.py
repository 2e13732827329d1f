"""The video ad structuring of Suzuki and Tejero-de-Pablos (arXiv 2108.09215).

BoundaryNet says which cuts end a scene, TagNet what one scene shows, and SegmentNet which runs of
shots are scenes. Each has a shot encoder of its own. Structurer makes scenes of their answers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, get_args

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from adpipe.models.model import (
    Model,
    ModelKind,
    RecipeSettings,
    ScenePrediction,
    Weights,
    unprefixed,
    with_weights,
)
from adpipe.models.shot_encoder import (
    CutCues,
    EncodedShots,
    ShotEncoder,
    ShotLstm,
    shot_values,
    with_pixels,
)
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.tables import LOWEST_SCORE

SAMPLES = 32  # points at which a proposal's features are sampled
CONTEXT = 0.25  # they reach this share of its length beyond each end
WINDOW = 256  # starts evaluated at once, which bounds memory on a long video

# "segment" is SegmentNet with one confidence, and "tagged_segment" with a score a tag.
SubmodelName = Literal["boundary", "segment", "tagged_segment", "tag"]

SHOTS_A_PASS = 16  # only so many pictures are decoded at a time

Features = Mapping[str, FeatureRows]


class BoundaryNet(nn.Module):
    """A BiLSTM over a video's M shots, and a linear layer over each cut's two states and its cues.

    Encoded shots, the videos end to end -> for each video, logits (M - 1,)
    """

    def __init__(self, encoder: ShotEncoder, hidden: int) -> None:
        super().__init__()
        self.lstm = ShotLstm(encoder.width, hidden)
        self.cues = CutCues(encoder)
        self.output = nn.Linear(4 * hidden, 1)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, shots: EncodedShots, lengths: Sequence[int]) -> list[Tensor]:
        states = self.lstm(shots.joined, lengths)
        cuts = [torch.cat([video[:-1], video[1:]], dim=1) for video in states]
        logits = self.output(torch.cat(cuts))[:, 0] + torch.cat([*self.cues(shots, lengths)])
        return list(logits.split([len(video) for video in cuts]))


class TagNet(nn.Module):
    """A BiLSTM over one scene's shots, and a linear layer over its states at both ends.

    Encoded shots, the scenes end to end -> logits (scenes, tags)
    """

    def __init__(self, inputs: int, hidden: int, tags: int) -> None:
        super().__init__()
        self.lstm = ShotLstm(inputs, hidden)
        self.output = nn.Linear(4 * hidden, tags)

    def forward(self, shots: EncodedShots, lengths: Sequence[int]) -> Tensor:
        ends = [torch.cat([scene[0], scene[-1]]) for scene in self.lstm(shots.joined, lengths)]
        return self.output(torch.stack(ends))


class SegmentNet(nn.Module):
    """BMN's proposal evaluation (Lin et al., arXiv 1907.09702) on a BiLSTM.

    A proposal is a run of up to `longest` shots: cell [d, s] of a map is the d + 1 shots from s.
    With `hidden` 256 the widths are BMN's own.

    Encoded shots, the videos end to end -> for each video of M shots, a map of
    logits (min(M, longest), M, 2, scores): BMN's classification and regression confidence, for
    one score or one a tag. Cells outside `inside_video` mean nothing.
    """

    def __init__(self, encoder: ShotEncoder, hidden: int, scores: int, longest: int) -> None:
        super().__init__()
        self.longest = longest
        narrow, wide = (hidden + 1) // 2, 2 * hidden
        self.lstm = ShotLstm(encoder.width, hidden)
        self.cues = CutCues(encoder)
        self.reduce = nn.Sequential(nn.Linear(2 * hidden, narrow), nn.ReLU())
        self.match = BoundaryMatching(narrow, wide)
        self.mix = nn.Sequential(nn.ReLU(), nn.Linear(wide, narrow), nn.ReLU())
        self.neighbours = nn.Conv2d(narrow, narrow, 3, padding=1)
        self.output = nn.Linear(narrow, 2 * scores)
        # Under torch's default the signal fades through so many layers, and training stalls.
        for layer in (self.reduce[0], self.mix[1], self.neighbours):
            nn.init.kaiming_uniform_(layer.get_parameter("weight"))
            nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, shots: EncodedShots, lengths: Sequence[int]) -> list[Tensor]:
        states = self.lstm(shots.joined, lengths)
        return [
            self._whole_map(self.reduce(video)) + _weakest_cut(cuts, self.longest)[..., None, None]
            for video, cuts in zip(states, self.cues(shots, lengths), strict=True)
        ]

    def _whole_map(self, states: Tensor) -> Tensor:
        count = len(states)
        inside = inside_video(count, self.longest).to(states.device)
        windows = []
        for start in range(0, count, WINDOW):
            first = max(start - 1, 0)  # the 3x3 convolution reads one column on either side
            logits = self._map(states, inside[:, first : start + WINDOW + 1], first)
            windows.append(logits[:, start - first :][:, :WINDOW])
        return torch.cat(windows, dim=1)

    def _map(self, states: Tensor, inside: Tensor, first_start: int) -> Tensor:
        rows, columns = inside.nonzero(as_tuple=True)
        proposals = self.mix(self.match(states, first_start + columns, rows + 1))
        cells = proposals.new_zeros(*inside.shape, proposals.shape[1])
        cells = cells.index_put((rows, columns), proposals)
        cells = self.neighbours(cells.permute(2, 0, 1)).permute(1, 2, 0)
        return self.output(cells.relu()).unflatten(2, (2, -1))


def _weakest_cut(cuts: Tensor, longest: int) -> Tensor:
    """A run needs a boundary at each end and none inside. Logits (M - 1,) -> a map of the least.

    It stands in for the start and end probabilities by which BMN multiplies its confidence.
    """
    count = len(cuts) + 1
    rows = min(count, longest)
    edges = F.pad(cuts, (1, rows), value=torch.inf)  # before each shot; the video's ends are sure
    ends = edges[1:].unfold(0, count, 1)
    no_boundary_inside = F.pad(-ends.cummax(0).values, (0, 0, 1, -1), value=torch.inf)
    least = torch.minimum(torch.minimum(edges[:count], ends), no_boundary_inside)
    return least.nan_to_num(posinf=0, neginf=0)  # a video of one shot, and cells outside a video


class BoundaryMatching(nn.Module):
    """BMN's sampling layer together with its convolution across the samples.

    states (shots, inputs), starts and lengths (proposals,) -> (proposals, outputs)

    Both steps are linear, so they are swapped: each shot is multiplied once by every sample's
    weights, and a proposal sums its interpolated rows of that table. The result is the same, and
    the (proposals, samples, inputs) tensor that makes BMN costly is never built.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = (6 / (SAMPLES * inputs)) ** 0.5
        self.weight = nn.Parameter(torch.empty(inputs, SAMPLES, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, states: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
        shares = torch.linspace(-CONTEXT, 1 + CONTEXT, SAMPLES, device=states.device)
        points = starts[:, None] + lengths[:, None] * shares - 0.5  # a state sits mid-shot
        shots = torch.stack([points.floor(), points.floor() + 1], dim=2)
        weights = (1 - (shots - points[..., None]).abs()) * ((shots >= 0) & (shots < len(states)))
        shots = shots.long().clamp(0, len(states) - 1)
        first, last = map(int, shots.aminmax())
        table = (states[first : last + 1] @ self.weight.flatten(1)).view(-1, len(self.bias))
        rows = (shots - first) * SAMPLES + torch.arange(SAMPLES, device=states.device)[:, None]
        return self.bias + F.embedding_bag(
            rows.flatten(1), table.float(), mode="sum", per_sample_weights=weights.flatten(1)
        )


def inside_video(count: int, longest: int) -> Tensor:
    """Which cells of a map end within the video's shots: bool (min(count, longest), count)."""
    return torch.arange(min(count, longest))[:, None] + torch.arange(count) < count


def confidence(logits: Tensor) -> Tensor:
    """The geometric mean of BMN's two confidences: (..., 2, scores) -> (..., scores)."""
    return logits.float().sigmoid().prod(dim=-2).sqrt()


ShotFeature = Literal["resnet50", "inception", "image", "mel", "ocr", "length"]
SHOT_FEATURES: tuple[ShotFeature, ...] = get_args(ShotFeature)


def _in_one_order(names: tuple[ShotFeature, ...]) -> tuple[ShotFeature, ...]:
    """So that a subset is one network, and one cached fit, however it was written."""
    return tuple(name for name in SHOT_FEATURES if name in names)


FeatureChoice = Annotated[tuple[ShotFeature, ...], AfterValidator(_in_one_order)]


class StructuringSettings(RecipeSettings):
    features: FeatureChoice = Field(
        ("resnet50", "inception", "image", "mel", "length"), min_length=1
    )
    # Each submodel's own choice; left empty, it takes `features`.
    boundary_features: FeatureChoice = ()
    segment_features: FeatureChoice = ()
    tag_features: FeatureChoice = ()

    rate: PositiveFloat = 0.01
    batch_size: PositiveInt = 32  # videos; for TagNet, scenes
    dropout: float = Field(0.5, ge=0, lt=1)
    boundary_threshold: float = Field(0.65, gt=0, lt=1)

    # The paper leaves these open.
    epochs: PositiveInt = 40
    patience: PositiveInt = 6
    hidden: int = Field(64, ge=1, le=2048)
    weight_decay: NonNegativeFloat = 1.0  # a multiple of each submodel's own
    longest_proposal: int = Field(64, ge=1, le=512)  # shots
    picture_size: int = Field(64, ge=16, le=224)  # the side at which the ResNet-18 sees `image`


def features_of(name: SubmodelName, settings: StructuringSettings) -> tuple[str, ...]:
    own = {"boundary": settings.boundary_features, "tag": settings.tag_features}
    return own.get(name, settings.segment_features) or settings.features


class Submodel(nn.Module):
    """BoundaryNet, SegmentNet or TagNet as the head, over a shot encoder of its own."""

    def __init__(self, encoder: ShotEncoder, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, shots: Mapping[str, Tensor], lengths: Sequence[int]) -> Any:
        return self.head(self.encoder(shots), lengths)


@dataclass(frozen=True)
class Layout:
    """All that shapes one submodel, and nothing else, so that recipes can share a trained one."""

    name: SubmodelName
    widths: tuple[tuple[str, int], ...]  # each feature, and the size of its last axis as stored
    picture_size: int
    hidden: int
    dropout: float
    tags: tuple[str, ...]  # empty unless the network has an output for each
    longest: int

    @staticmethod
    def of(
        name: SubmodelName,
        settings: StructuringSettings,
        tags: Sequence[str],
        widths: Mapping[str, int],
    ) -> "Layout":
        features = features_of(name, settings)
        return Layout(
            name,
            tuple((feature, widths[feature]) for feature in features),
            settings.picture_size if "image" in features else 0,
            settings.hidden,
            settings.dropout,
            tuple(tags) if name in ("tag", "tagged_segment") else (),
            settings.longest_proposal if name in ("segment", "tagged_segment") else 0,
        )

    @property
    def features(self) -> list[str]:
        return [name for name, _ in self.widths]

    def network(self) -> Submodel:
        encoder, tags = ShotEncoder(dict(self.widths), self.dropout), len(self.tags)
        if self.name == "boundary":
            return Submodel(encoder, BoundaryNet(encoder, self.hidden))
        if self.name == "tag":
            return Submodel(encoder, TagNet(encoder.width, self.hidden, tags))
        return Submodel(encoder, SegmentNet(encoder, self.hidden, tags or 1, self.longest))

    def loaded(self, weights: Weights) -> Submodel:
        """A format-1 model has no means and no weights for cues. At zero, they change no answer."""
        network = self.network()
        added = ("encoder.branches.resnet50.mean", "encoder.branches.ocr.mean", "head.cues.weight")
        state = network.state_dict()
        zeros = {name: torch.zeros_like(state[name]).numpy() for name in added if name in state}
        return with_weights(network, zeros | weights)


class ShotRun(NamedTuple):
    """The shots from `first` up to, but without, `stop`."""

    first: int
    stop: int
    score: float


def suppress(scores: np.ndarray, lowest: float) -> list[ShotRun]:
    """Non-maximum suppression at overlap 0. scores[d, s] is for d + 1 shots from shot s.

    The runs tile the video, in order: where no proposal reaches `lowest` is a run of score 0.
    """
    count = scores.shape[1]
    rows, firsts = np.nonzero(scores >= lowest)
    taken = np.zeros(count, bool)
    kept = []
    for index in np.argsort(-scores[rows, firsts], kind="stable"):
        first, stop = int(firsts[index]), int(firsts[index] + rows[index] + 1)
        if stop <= count and not taken[first:stop].any():
            taken[first:stop] = True
            kept.append(ShotRun(first, stop, float(scores[rows[index], first])))
    gap_edges = np.flatnonzero(np.diff(taken, prepend=True, append=True)).reshape(-1, 2)
    return sorted(kept + [ShotRun(first, stop, 0.0) for first, stop in gap_edges.tolist()])


class LoadedSubmodel:
    def __init__(self, layout: Layout, weights: Weights, device: Device) -> None:
        self._layout, self._device = layout, device.kind
        self._network = layout.loaded(weights).to(device.kind)

    @torch.inference_mode()
    def __call__(self, features: Features, runs: Sequence[range]) -> Any:
        """The logits of its head for runs of shots: the whole video, or for TagNet its scenes."""
        values = shot_values(features.__getitem__, self._layout.features)
        wanted = np.concatenate(runs)
        encoder, encoded = self._network.encoder, []
        for numbers in np.split(wanted, range(SHOTS_A_PASS, len(wanted), SHOTS_A_PASS)):
            part = {name: rows[numbers] for name, rows in values.items()}
            arrays = with_pixels(part, self._layout.picture_size)
            shots = {name: torch.tensor(rows, device=self._device) for name, rows in arrays.items()}
            encoded.append(encoder.parts(shots))
        parts = {name: torch.cat([some[name] for some in encoded]) for name in encoded[0]}
        return self._network.head(encoder.join(parts), [*map(len, runs)])


class Structurer:
    """Scenes come from BoundaryNet where the recipe has it, and else from SegmentNet and NMS.

    A tag's score is the product of SegmentNet's and TagNet's, as far as the recipe has them.
    """

    def __init__(
        self, names: Sequence[SubmodelName], model: Model[StructuringSettings], device: Device
    ) -> None:
        def load(name: SubmodelName) -> LoadedSubmodel | None:
            if name not in names:
                return None
            layout = Layout.of(name, model.settings, model.tags, model.learned["widths"])
            return LoadedSubmodel(layout, unprefixed(name, model.weights), device)

        self._boundary, self._tag = load("boundary"), load("tag")
        self._segment = load("segment") or load("tagged_segment")
        self._boundary_threshold = model.settings.boundary_threshold
        self._tag_threshold, self._tags = model.learned["tag_threshold"], len(model.tags)

    def __call__(self, features: Features) -> ScenePrediction:
        shots = features["shots"]
        runs, tag_scores = self._answer(features) if len(shots) else ([], np.zeros((0, self._tags)))
        return ScenePrediction(
            shots.start_s[[run.first for run in runs]],
            shots.end_s[[run.stop - 1 for run in runs]],
            np.array([run.score for run in runs]),
            tag_scores,
            tag_scores >= self._tag_threshold,
        )

    def _answer(self, features: Features) -> tuple[list[ShotRun], np.ndarray]:
        video = [range(len(features["shots"]))]
        if self._segment:
            proposals = confidence(self._segment(features, video)[0]).cpu().numpy()
        if self._boundary:
            chances = self._boundary(features, video)[0].sigmoid().cpu().numpy()
            runs = runs_between_boundaries(chances, self._boundary_threshold)
        else:
            runs = suppress(proposals.max(axis=2), LOWEST_SCORE)

        tag_scores = np.ones((len(runs), self._tags))
        if self._tag:
            scenes = [range(run.first, run.stop) for run in runs]
            tag_scores *= self._tag(features, scenes).sigmoid().cpu().numpy()
        if self._segment:
            tag_scores *= [_proposal_scores(proposals, run) * (run.score > 0) for run in runs]
        return runs, tag_scores


def runs_between_boundaries(chances: np.ndarray, threshold: float) -> list[ShotRun]:
    """A run scores as its least sure cut: one that ends it, or one inside it that does not."""
    before = np.concatenate([[1.0], chances, [1.0]])  # the chance of a boundary before each shot
    return [
        ShotRun(first, stop, min(before[first], before[stop], *(1 - before[first + 1 : stop])))
        for first, stop in pairwise(np.flatnonzero(before >= threshold).tolist())
    ]


def _proposal_scores(proposals: np.ndarray, run: ShotRun) -> np.ndarray:
    """A scene longer than every proposal takes the mean of the longest ones inside it."""
    length = min(run.stop - run.first, len(proposals))
    return proposals[length - 1, run.first : run.stop - length + 1].mean(axis=0)


@cache
def kind_of(*names: SubmodelName) -> ModelKind[StructuringSettings]:
    return ModelKind(StructuringSettings, partial(Structurer, names))


# The paper's a to d.
BOUNDARY_TAG = kind_of("boundary", "tag")
SEGMENT_TAG = kind_of("segment", "tag")
SEGMENT = kind_of("tagged_segment")
BOUNDARY_SEGMENT_TAG = kind_of("boundary", "segment", "tag")
