"""How the structuring paper's submodels are trained, and its four recipes, a to d."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from adpipe.errors import InputError
from adpipe.metrics.timeline import Spans, covered_s, overlaps
from adpipe.models.model import (
    Model,
    Predictor,
    Trained,
    Weights,
    prefixed,
    unprefixed,
    weights_of,
    with_weights,
)
from adpipe.models.shot_encoder import (
    PICTURE_WEIGHTS,
    Centre,
    Pca,
    part_of,
    shot_values,
    stored_features,
    with_pixels,
)
from adpipe.models.structuring import (
    Layout,
    Structurer,
    StructuringSettings,
    Submodel,
    SubmodelName,
    features_of,
    kind_of,
)
from adpipe.recipes.recipe import Recipe
from adpipe.recipes.scene_targets import UNKNOWN, SceneTargets, scene_targets
from adpipe.runtimes.weights import pretrained
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.tables import LOWEST_SCORE
from adpipe.training.checkpoint import Fitted
from adpipe.training.objective import Example, Item, Objective, Schedule, fingerprint
from adpipe.training.training import Training

_SMALL_PICTURE = 64  # up to this side, pixels take no more room in a shard than the JPEG

MOST_SHOTS_A_BATCH = 4096
LEAST_STEPS = 20
# Weight decay, before it is divided by the number of training videos: like any prior, it holds
# a network back on a few dozen, and hardly on thousands. Each suits the scale of its loss.
DECAYS: dict[SubmodelName, float] = {
    "boundary": 5.0,
    "segment": 5.0,
    "tagged_segment": 1.0,
    "tag": 0.01,
}
FEWEST_VIDEOS = 50  # divided by fewer, it would keep a network from learning the plainest pattern

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class ShotObjective(Objective):
    """An item is a run of shots with its `targets`, which are UNKNOWN where nothing is to learn."""

    layout: Layout
    rate: float
    decay: float

    revision: ClassVar[int] = 2

    @abstractmethod
    def runs(
        self, truth: SceneTargets, shots: FeatureRows
    ) -> Iterator[tuple[int, int, np.ndarray]]:
        """The first shot of each item, the shot after its last, and its targets."""

    def reads(self) -> Sequence[str]:
        return stored_features(self.layout.features)

    def preparation(self) -> Any:
        layout = self.layout
        return layout.features, layout.picture_size, layout.tags, layout.longest

    def prepare(self, example: Example) -> Iterator[Item]:
        shots = example.read("shots")
        if not len(shots):
            return
        values = shot_values(example.read, self.layout.features)
        if self.layout.picture_size <= _SMALL_PICTURE:
            values = with_pixels(values, self.layout.picture_size)
        for first, stop, targets in self.runs(
            scene_targets(example.truth, shots, self.layout.tags), shots
        ):
            if (targets != UNKNOWN).any():
                item = {"targets": targets, "lengths": np.array([stop - first])}
                yield part_of(values, first, stop) | item

    def length(self, item: Item) -> int:
        return int(item["lengths"][0])

    def collate(self, items: Sequence[Item], rng: np.random.Generator | None) -> Item:
        """Items lie end to end: nothing is padded."""
        batch = {name: np.concatenate([item[name] for item in items]) for name in items[0]}
        return with_pixels(batch, self.layout.picture_size)

    def network(self) -> Submodel:
        return self.layout.network()

    def optimizer(self, network: Submodel) -> torch.optim.Optimizer:
        return torch.optim.Adam(network.parameters(), self.rate, fused=True)

    def tethers(self, network: Submodel) -> Iterator[tuple[nn.Parameter, float]]:
        """Matrices and kernels: the other parameters are too few to learn a video by heart."""
        return ((weight, self.decay) for weight in network.parameters() if weight.ndim > 1)


@dataclass(frozen=True)
class BoundaryObjective(ShotObjective):
    """An item is a video, with a target for each cut."""

    boundary_weight: float = 1.0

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

    def runs(
        self, truth: SceneTargets, shots: FeatureRows
    ) -> Iterator[tuple[int, int, np.ndarray]]:
        return zip(truth.first, truth.last + 1, truth.tags[:, None], strict=True)

    def loss(self, network: Submodel, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        return _cross_entropy(network(batch, batch["lengths"].tolist()), batch["targets"])


@dataclass(frozen=True)
class SegmentObjective(ShotObjective):
    """An item is a video, with a target for each cell of its map: one, or one a tag."""

    def runs(
        self, truth: SceneTargets, shots: FeatureRows
    ) -> Iterator[tuple[int, int, np.ndarray]]:
        overlaps = proposal_overlaps(truth, shots, self.layout.longest)
        yield 0, len(shots), overlaps.reshape(-1, overlaps.shape[2])

    def loss(self, network: Submodel, batch: Mapping[str, Tensor]) -> tuple[Tensor, float]:
        maps = [cells.flatten(0, 1) for cells in network(batch, batch["lengths"].tolist())]
        losses = []
        for logits, ious in zip(maps, batch["targets"].split([*map(len, maps)]), strict=True):
            known = ious[:, 0] != UNKNOWN
            losses.append(proposal_loss(logits[known], ious[known].float()))
        return torch.stack(losses).sum(), len(losses)


def _cross_entropy(logits: Tensor, targets: Tensor, positive: float = 1) -> tuple[Tensor, Tensor]:
    known = targets != UNKNOWN
    weights = torch.where(targets == 1, positive, 1.0) * known
    return binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum"), known.sum()


def proposal_overlaps(truth: SceneTargets, shots: FeatureRows, longest: int) -> np.ndarray:
    """SegmentNet's targets, as BMN has them: each proposal's best IoU with a true scene.

    float16 (min(shots, longest), shots, scores); cell [d, s] is d + 1 shots from shot s.

    With tags there is a score for each, which counts only the scenes that have it. A proposal
    that passes the video's end, or holds a shot that no true scene covers, is UNKNOWN.
    """
    count = len(shots)
    firsts = np.arange(count)
    unclipped = firsts + np.arange(min(count, longest))[:, None]
    lasts = np.minimum(unclipped, count - 1)
    counts_for = truth.tags if truth.tags.shape[1] else np.ones((len(truth.tags), 1))

    best = np.zeros((*lasts.shape, counts_for.shape[1]), np.float16)
    for first, last, scores in zip(truth.first, truth.last, counts_for, strict=True):
        near = slice(max(first - longest + 1, 0), last + 1)  # other starts cannot reach it
        start_s, end_s = shots.start_s[near], shots.end_s[lasts[:, near]]
        true_start_s, true_end_s = shots.start_s[first], shots.end_s[last]
        shared_s = np.minimum(end_s, true_end_s) - np.maximum(start_s, true_start_s)
        whole_s = np.maximum(end_s, true_end_s) - np.minimum(start_s, true_start_s)
        best[:, near] = np.maximum(best[:, near], (shared_s / whole_s)[..., None] * scores)

    unknown_before = np.cumsum([0, *~truth.shot_known])
    best[(unclipped >= count) | (unknown_before[lasts + 1] > unknown_before[firsts])] = UNKNOWN
    return best


def proposal_loss(logits: Tensor, overlaps: Tensor) -> Tensor:
    """BMN's loss for one video: logits (proposals, 2, scores), best IoUs (proposals, scores).

    Classification (IoU over 0.9) weighs both classes alike, and regression its high, middling
    and low overlaps. BMN balances those by drawing at random; weighting gives the draw's mean.
    """
    classified, regressed = logits.float().unbind(dim=1)
    positive = overlaps > 0.9
    entropy = binary_cross_entropy_with_logits(classified, positive.float(), reduction="none")
    squared = (regressed.sigmoid() - overlaps) ** 2
    band = (overlaps > 0.3).long() + (overlaps > 0.7).long()
    return _balanced_mean(entropy, positive.long()) + 10 * _balanced_mean(squared, band)


def _balanced_mean(losses: Tensor, groups: Tensor) -> Tensor:
    sizes = groups.flatten().bincount()
    return (losses / sizes[groups]).sum() / sizes.count_nonzero().clamp(min=1)


def objective_of(
    name: SubmodelName,
    settings: StructuringSettings,
    tags: Sequence[str],
    widths: Mapping[str, int],
) -> ShotObjective:
    kinds = {"boundary": BoundaryObjective, "tag": TagObjective}
    layout, decay = Layout.of(name, settings, tags, widths), settings.weight_decay * DECAYS[name]
    return kinds.get(name, SegmentObjective)(layout, settings.rate, decay)


def stored_widths(
    training: Training[StructuringSettings], features: Sequence[str]
) -> dict[str, int]:
    """The last axis of each feature. That of `ocr` depends on the text model."""
    for example in training.train:
        if len(example.read("shots")):
            shots = part_of(shot_values(example.read, features), 0, 1)
            return {name: rows.shape[-1] for name, rows in with_pixels(shots, 1).items()}
    raise InputError(f"none of the {len(training.train)} training videos has a picture")


def fit_submodel(training: Training[StructuringSettings], objective: ShotObjective) -> Fitted:
    """The same submodel of another recipe is not trained again: `training.fit` finds its result."""
    settings = training.settings
    torch.manual_seed(training.seed)
    network = objective.network()
    if training.initial:
        start = _from_model(training.initial, objective.layout, weights_of(network))
    else:
        start = _from_scratch(training, network)
    schedule = Schedule(
        settings.epochs, settings.batch_size, settings.patience,
        most_rows=MOST_SHOTS_A_BATCH, least_steps=LEAST_STEPS,
    )  # fmt: skip
    objective = replace(objective, decay=objective.decay / max(len(training.train), FEWEST_VIDEOS))
    if isinstance(objective, BoundaryObjective):
        objective = replace(objective, boundary_weight=boundary_weight(training.train))
    return training.fit(objective.layout.name, objective, schedule, initial=start)


def boundary_weight(videos: Sequence[Example]) -> float:
    """In the loss. Unweighted, a network that has seen few videos never reaches the paper's 0.65.

    With it, a cut that tells nothing scores 0.6, so 0.65 asks for a little evidence. It is capped,
    so that where boundaries are rare 0.65 still means a chance of over a quarter.
    """
    targets = (scene_targets(video.truth, video.read("shots"), ()) for video in videos)
    is_boundary = np.concatenate([truth.boundary[truth.boundary_known] for truth in targets])
    return min(1.5 * (np.sum(is_boundary == 0) + 1) / (np.sum(is_boundary == 1) + 1), 5.0)


def _from_scratch(training: Training[StructuringSettings], network: Submodel) -> Weights:
    branches: Any = network.encoder.branches
    if "image" in branches:
        imagenet = safetensors.numpy.load_file(pretrained(PICTURE_WEIGHTS) / "model.safetensors")
        body = {name: value for name, value in imagenet.items() if not name.startswith("fc.")}
        with_weights(branches["image"].resnet, body)
    for feature in network.encoder.frozen:
        _fit_to_feature(training, feature, branches[feature])
    return weights_of(network)


def _fit_to_feature(
    training: Training[StructuringSettings], feature: str, branch: Centre | Pca
) -> None:
    """Kept in the store: its last digits vary by machine, and every fit's key depends on them."""
    key = fingerprint(branch.width, [example.video.refs.get(feature) for example in training.train])
    file = training.store.root / f"training/pca/{key}.safetensors"
    try:
        weights = safetensors.numpy.load(file.read())
    except (FileNotFoundError, safetensors.SafetensorError):
        videos = (example.read(feature) for example in training.train)
        branch.fit(torch.from_numpy(rows.values) for rows in videos if len(rows))
        file.write(safetensors.numpy.save(weights := weights_of(branch)))
    with_weights(branch, weights)


def _from_model(model: Model[StructuringSettings], layout: Layout, fresh: Weights) -> Weights:
    """The model's weights, means and PCA. Outputs follow their tags; a new tag starts fresh."""
    as_trained = replace(layout, tags=tuple(model.tags)) if layout.tags else layout
    weights = weights_of(as_trained.loaded(unprefixed(layout.name, model.weights)))
    old_rows = {tag: row for row, tag in enumerate(model.tags)}
    for layer in ("head.output.weight", "head.output.bias") if layout.tags else ():
        rest = fresh[layer].shape[1:]
        old = weights[layer].reshape(-1, len(model.tags), *rest)
        new = fresh[layer].reshape(-1, len(layout.tags), *rest)
        for row, tag in enumerate(layout.tags):
            if tag in old_rows:
                new[:, row] = old[:, old_rows[tag]]
        weights[layer] = new.reshape(fresh[layer].shape)
    return weights


def best_tag_threshold(predict: Predictor, videos: Sequence[Example], tags: Sequence[str]) -> float:
    """The paper only ranks tags. This has the best F1, where a scene counts from an IoU of 0.5."""
    scores, hits, true_count = [np.zeros(0)], [np.zeros(0, bool)], 0
    for video in videos:
        guess, scenes = predict(video.features()), video.truth.scenes
        segments = Spans(np.zeros(len(guess.score), int), guess.start_s, guess.end_s)
        true_spans = Spans.of([scenes])
        right = np.zeros(guess.tag_scores.shape, bool)
        for segment, scene, iou in zip(*overlaps(segments, true_spans), strict=True):
            right[segment] |= np.isin(tags, scenes[scene].tags) & (iou >= 0.5)
        known = covered_s(segments, true_spans) >= (guess.end_s - guess.start_s) / 2
        scores.append(guess.tag_scores[known].ravel())
        hits.append(right[known].ravel())
        true_count += sum(len(scene.tags) for scene in scenes)

    pooled = np.concatenate(scores)
    order = np.argsort(-pooled)
    f1 = 2 * np.concatenate(hits)[order].cumsum() / (np.arange(len(order)) + 1 + true_count)
    if not f1.any():
        return DEFAULT_THRESHOLD
    last_in_and_first_out = pooled[order[f1.argmax() :][:2]]
    return max(float(last_in_and_first_out.mean()), LOWEST_SCORE)


def _features(names: Sequence[SubmodelName], settings: StructuringSettings) -> list[str]:
    return [feature for name in names for feature in features_of(name, settings)]


def _train(names: Sequence[SubmodelName], training: Training[StructuringSettings]) -> Trained:
    if not training.tags:
        raise InputError("the truth has no tags, and these recipes learn scenes with their tags")
    widths = stored_widths(training, _features(names, training.settings))
    weights: Weights = {}
    for name in names:
        objective = objective_of(name, training.settings, training.tags, widths)
        weights |= prefixed(name, fit_submodel(training, objective).weights)
    learned = {"widths": widths, "tag_threshold": DEFAULT_THRESHOLD}
    predict = Structurer(
        names, Model(training.settings, training.tags, weights, learned), training.device
    )
    threshold = best_tag_threshold(predict, training.validation or training.train, training.tags)
    return Trained(weights, learned | {"tag_threshold": threshold})


def _recipe(*names: SubmodelName) -> Recipe[StructuringSettings]:
    return Recipe(
        "scenes",
        kind_of(*names),
        lambda settings: stored_features(_features(names, settings)),
        partial(_train, names),
        takes_initial=True,
        tag_weights=[
            f"{name}/head.output.{part}"
            for name in ("tag", "tagged_segment")
            for part in ("weight", "bias")
        ],
    )


boundary_tag = _recipe("boundary", "tag")
segment_tag = _recipe("segment", "tag")
segment = _recipe("tagged_segment")
boundary_segment_tag = _recipe("boundary", "segment", "tag")
