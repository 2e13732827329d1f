"""`sponsor-frame`: the sponsor paper's baseline, a fine-tuned ResNet-50 that judges each frame."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import timm
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch.nn import functional

from adpipe.encoders.feature import Device
from adpipe.encoders.weights import pretrained
from adpipe.errors import InputError
from adpipe.media.jpeg import decode_jpegs
from adpipe.models.frame_classifier import FrameClassifier
from adpipe.store.feature_rows import FeatureRows
from adpipe.training.example import Example
from adpipe.training.objective import Item, Objective, Schedule
from adpipe.training.recipe import (
    Model,
    Predictor,
    Recipe,
    RecipeSettings,
    SponsorPrediction,
    Trained,
)
from adpipe.training.run import Run
from adpipe.training.weights import prefixed, unprefixed, weights_of, with_weights

RATE_STEP_EPOCHS = 7
PICTURES_A_PASS = 32


class BackboneSettings(RecipeSettings):
    """Shared with `sponsor-pointer`, which starts from the same fine-tuned network."""

    backbone: str = "timm/resnet50.tv_in1k"  # a timm model on the hub, or its folder
    picture_height: int = Field(144, ge=32, le=144)
    # Frames drawn from each video: of the paper's 30,000 videos, its 150,000 and 300,000.
    sponsored_frames: PositiveInt = 5
    other_frames: PositiveInt = 10
    backbone_batch_size: int = Field(64, ge=4)
    backbone_rate: PositiveFloat = 0.01
    backbone_rate_factor: PositiveFloat = 0.1  # every 7 epochs
    patience: PositiveInt = 8  # outlasts a step of the rate


class Settings(BackboneSettings):
    epochs: PositiveInt = 21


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


def fine_tune(run: Run[Any], epochs: int) -> Trained:
    settings: BackboneSettings = run.settings
    start = run.initial or _imagenet(settings)
    objective = FrameObjective(
        start.learned["architecture"],
        settings.picture_height,
        settings.sponsored_frames,
        settings.other_frames,
        settings.backbone_rate,
        settings.backbone_rate_factor,
    )
    schedule = Schedule(epochs, settings.backbone_batch_size, settings.patience)
    fitted = run.fit("frame", objective, schedule, initial=unprefixed("frame", start.weights))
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


def load_classifier(trained: Trained | Model[Any], height: int, device: str) -> FrameClassifier:
    network = FrameClassifier(trained.learned["architecture"], height)
    return with_weights(network, unprefixed("frame", trained.weights)).to(device)


def over_frames(
    network: Callable[[torch.Tensor], torch.Tensor], frames: FeatureRows, device: str
) -> torch.Tensor:
    """The network's outputs, on the CPU. Only a few pictures are decoded at a time."""
    outputs = []
    with torch.no_grad(), torch.autocast("cuda", torch.float16, enabled=device == "cuda"):
        for start in range(0, len(frames), PICTURES_A_PASS):
            pictures = decode_jpegs(frames.values[start : start + PICTURES_A_PASS])
            outputs.append(network(torch.from_numpy(pictures).to(device)))
    return torch.cat(outputs).float().cpu()


def no_spans() -> SponsorPrediction:
    return SponsorPrediction(np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0, bool))


def predictor(model: Model[Settings], device: Device) -> Predictor:
    network = load_classifier(model, model.settings.picture_height, device.kind)

    def predict(features: Mapping[str, FeatureRows]) -> SponsorPrediction:
        """Every run of frames that are called sponsored, unsmoothed, as the paper scores them."""
        frames = features["frames"]
        if not len(frames):
            return no_spans()
        chances = over_frames(network, frames, device.kind).sigmoid().numpy()
        edges = np.flatnonzero(np.diff(chances > 0.5, prepend=False, append=False))
        first, after = edges[::2], edges[1::2]
        scores = np.array([chances[a:b].mean() for a, b in zip(first, after, strict=True)])
        selected = np.ones(len(first), bool)
        return SponsorPrediction(frames.start_s[first], frames.end_s[after - 1], scores, selected)

    return predict


recipe = Recipe(
    "sponsors",
    Settings,
    lambda settings: ["frames"],
    lambda run: fine_tune(run, run.settings.epochs),
    predictor,
    takes_initial=True,
)
