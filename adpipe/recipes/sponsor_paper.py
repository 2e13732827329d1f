"""The sponsor paper's two recipes: a ResNet-50 is fine-tuned, then a pointer trained on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import timm
import torch
from torch.nn import functional

from adpipe.errors import InputError
from adpipe.media.jpeg import decode_jpegs
from adpipe.models.model import Trained, prefixed, unprefixed, weights_of
from adpipe.models.sponsor_paper import (
    FRAME,
    POINTER,
    BackboneSettings,
    Embedder,
    FrameClassifier,
    PointerSettings,
    SpanPointer,
)
from adpipe.recipes.recipe import Recipe
from adpipe.runtimes.weights import pretrained
from adpipe.store.feature_rows import FeatureRows
from adpipe.training.objective import Example, Item, Objective, Schedule
from adpipe.training.training import Training

RATE_STEP_EPOCHS = 7

MOST_FRAMES_A_BATCH = 65_536


@dataclass(frozen=True)
class FrameObjective(Objective):
    architecture: str
    picture_height: int
    sponsored_frames: int
    other_frames: int
    rate: float
    factor: float

    decodes_pictures: ClassVar[bool] = True

    def reads(self) -> Sequence[str]:
        return ["frames"]

    def preparation(self) -> Any:
        return self.sponsored_frames, self.other_frames

    def prepare(self, example: Example) -> Iterator[Item]:
        frames = example.read("frames")
        sponsored = np.zeros(len(frames), bool)
        for first, last in sponsored_runs(example, frames):
            sponsored[first : last + 1] = True
        rng = np.random.default_rng(list(example.video.content_hash.encode()))
        for label, count in ((True, self.sponsored_frames), (False, self.other_frames)):
            for row in rng.permutation(np.flatnonzero(sponsored == label))[:count]:
                yield {"jpeg": frames.values[row : row + 1], "label": np.array([label], "f4")}

    def collate(self, items: Sequence[Item], rng: np.random.Generator | None) -> Item:
        pictures = decode_jpegs(item["jpeg"][0] for item in items)
        return {"pictures": pictures, "labels": np.concatenate([item["label"] for item in items])}

    def network(self) -> FrameClassifier:
        return FrameClassifier(self.architecture, self.picture_height)

    def optimizer(self, network: FrameClassifier) -> torch.optim.Optimizer:
        return torch.optim.SGD(network.parameters(), self.rate, momentum=0.9)

    def rate_factor(self, epoch: float, epochs: int) -> float:
        return self.factor ** (epoch // RATE_STEP_EPOCHS)

    def loss(
        self, network: FrameClassifier, batch: Mapping[str, torch.Tensor]
    ) -> tuple[torch.Tensor, float]:
        logits, labels = network(batch["pictures"]), batch["labels"]
        loss = functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum")
        return loss, len(labels)


def sponsored_runs(example: Example, frames: FeatureRows) -> list[tuple[int, int]]:
    """The first and last frame of each true span that holds a frame."""
    spans = [(span.start_s, span.end_s) for span in example.truth.sponsors]
    rows = np.searchsorted(frames.start_s, np.reshape(spans, (-1, 2)))
    return [(first, after - 1) for first, after in rows.tolist() if after > first]


def fine_tune(training: Training[Any], epochs: int) -> Trained:
    settings: BackboneSettings = training.settings
    start = training.initial or _imagenet(settings)
    objective = FrameObjective(
        start.learned["architecture"],
        settings.picture_height,
        settings.sponsored_frames,
        settings.other_frames,
        settings.backbone_rate,
        settings.backbone_rate_factor,
    )
    schedule = Schedule(epochs, settings.backbone_batch_size, settings.patience)
    fitted = training.fit("frame", objective, schedule, initial=unprefixed("frame", start.weights))
    return Trained(prefixed("frame", fitted.weights), {"architecture": objective.architecture})


def _imagenet(settings: BackboneSettings) -> Trained:
    folder = pretrained(settings.backbone)
    try:
        backbone = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0)
    except (OSError, KeyError, RuntimeError):
        raise InputError(f"backbone {settings.backbone}: not a timm model") from None
    architecture = timm.models.get_arch_name(backbone.pretrained_cfg["architecture"])  # type: ignore
    network = FrameClassifier(architecture, settings.picture_height)
    network.backbone = backbone
    return Trained(prefixed("frame", weights_of(network)), {"architecture": architecture})


@dataclass(frozen=True)
class PointerObjective(Objective):
    embed: Embedder
    rate: float
    factor: float

    def reads(self) -> Sequence[str]:
        return ["frames"]

    def preparation(self) -> Any:
        return self.embed

    def prepare(self, example: Example) -> Iterator[Item]:
        """The network gives exactly one span: it learns a video's longest, and never "none"."""
        frames = example.read("frames")
        runs = sponsored_runs(example, frames)
        if runs and len(frames) > 1:
            longest = max(runs, key=lambda ends: ends[1] - ends[0])
            yield {"frames": self.embed(frames), "ends": np.array(longest)}

    def length(self, item: Item) -> int:
        return len(item["frames"])

    def collate(self, items: Sequence[Item], rng: np.random.Generator | None) -> Item:
        return {
            "frames": np.concatenate([item["frames"] for item in items]),
            "lengths": np.array([self.length(item) for item in items]),
            "ends": np.stack([item["ends"] for item in items]),
        }

    def network(self) -> SpanPointer:
        return SpanPointer(self.embed.width)

    def optimizer(self, network: SpanPointer) -> torch.optim.Optimizer:
        return torch.optim.Adam(network.parameters(), self.rate)

    def rate_factor(self, epoch: float, epochs: int) -> float:
        return self.factor ** (epoch // RATE_STEP_EPOCHS)

    def loss(
        self, network: SpanPointer, batch: Mapping[str, torch.Tensor]
    ) -> tuple[torch.Tensor, float]:
        log_chances = network(batch["frames"].float(), batch["lengths"].tolist())
        return -log_chances.gather(2, batch["ends"][..., None]).sum(), len(log_chances)


def train_pointer(training: Training[PointerSettings]) -> Trained:
    settings = training.settings
    classifier = fine_tune(training, settings.backbone_epochs)
    embed = Embedder(
        classifier, settings.picture_height, "cuda" if training.workers.on_gpus else "cpu"
    )
    schedule = Schedule(
        settings.epochs, settings.batch_size, settings.patience, most_rows=MOST_FRAMES_A_BATCH
    )
    initial = unprefixed("pointer", training.initial.weights) if training.initial else None
    # These outputs serve no other fold, so only the videos that are used get them.
    training = replace(training, train=training.train[: settings.most_videos], pool=())
    can_choose = bool(training.validation) and settings.epochs > RATE_STEP_EPOCHS
    fits = {
        factor: training.fit(
            f"pointer-{factor:g}",
            PointerObjective(embed, settings.rate, factor),
            schedule,
            initial=initial,
        )
        for factor in (settings.rate_factors if can_choose else settings.rate_factors[:1])
    }
    best = min(fits, key=lambda factor: fits[factor].validation_loss or 0.0)
    weights = classifier.weights | prefixed("pointer", fits[best].weights)
    return Trained(weights, classifier.learned | {"rate_factor": best})


frame = Recipe(
    "sponsors",
    FRAME,
    lambda settings: ["frames"],
    lambda training: fine_tune(training, training.settings.epochs),
    takes_initial=True,
)


pointer = Recipe(
    "sponsors", POINTER, lambda settings: ["frames"], train_pointer, takes_initial=True
)
