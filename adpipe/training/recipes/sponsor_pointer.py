"""`sponsor-pointer`: the sponsor paper's encoder-decoder, on `sponsor-frame`'s hidden layer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt

from adpipe.encoders.feature import Device
from adpipe.models.frame_classifier import FrameClassifier
from adpipe.models.span_pointer import SpanPointer, likeliest_span
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.rows import LOWEST_SCORE
from adpipe.training.example import Example
from adpipe.training.objective import Item, Objective, Schedule
from adpipe.training.recipe import Model, Predictor, Recipe, SponsorPrediction, Trained
from adpipe.training.recipes.sponsor_frame import (
    RATE_STEP_EPOCHS,
    BackboneSettings,
    fine_tune,
    load_classifier,
    no_spans,
    over_frames,
    sponsored_runs,
)
from adpipe.training.run import Run
from adpipe.training.weights import prefixed, unprefixed, with_weights

MOST_FRAMES_A_BATCH = 65_536
NEAR_FRAMES = 5  # a span's score is the chance that both of its ends are this near


class Settings(BackboneSettings):
    backbone_epochs: PositiveInt = 21
    epochs: PositiveInt = 19
    batch_size: PositiveInt = 16
    rate: PositiveFloat = 0.001
    # Every 7 epochs. Each is tried, and the one with the lowest validation loss is kept.
    rate_factors: tuple[PositiveFloat, ...] = Field((0.1, 0.01, 1.0), min_length=1)
    most_videos: PositiveInt = 15_000  # the paper's half of its training videos


@dataclass(frozen=True)
class Embedder:
    """The fine-tuned network without its head, loaded by the process that first uses it."""

    classifier: Trained
    picture_height: int
    device: str = field(compare=False)

    @property
    def width(self) -> int:
        return self.classifier.weights["frame/head.weight"].shape[1]

    @cached_property
    def _network(self) -> FrameClassifier:
        return load_classifier(self.classifier, self.picture_height, self.device)

    def __call__(self, frames: FeatureRows) -> np.ndarray:
        return over_frames(self._network.embed, frames, self.device).half().numpy()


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
            longest = max(runs, key=lambda run: run[1] - run[0])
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


def train(run: Run[Settings]) -> Trained:
    settings = run.settings
    classifier = fine_tune(run, settings.backbone_epochs)
    embed = Embedder(classifier, settings.picture_height, "cuda" if run.workers.on_gpus else "cpu")
    schedule = Schedule(
        settings.epochs, settings.batch_size, settings.patience, most_rows=MOST_FRAMES_A_BATCH
    )
    initial = unprefixed("pointer", run.initial.weights) if run.initial else None
    # These outputs serve no other fold, so only the videos that are used get them.
    run = replace(run, train=run.train[: settings.most_videos], pool=())
    can_choose = bool(run.validation) and settings.epochs > RATE_STEP_EPOCHS
    fits = {
        factor: run.fit(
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


def predictor(model: Model[Settings], device: Device) -> Predictor:
    classifier = Trained(model.weights, model.learned)
    embed = Embedder(classifier, model.settings.picture_height, device.kind)
    pointer = with_weights(SpanPointer(embed.width), unprefixed("pointer", model.weights))
    pointer.to(device.kind)

    @torch.no_grad()
    def predict(features: Mapping[str, FeatureRows]) -> SponsorPrediction:
        frames = features["frames"]
        if not len(frames):
            return no_spans()
        embedded = torch.from_numpy(embed(frames)).to(device.kind, torch.float32)
        log_start, log_end = pointer(embedded, [len(frames)])[0].cpu().numpy()
        first, last = likeliest_span(log_start, log_end)
        score = np.clip(_near(log_start, first) * _near(log_end, last), LOWEST_SCORE, 1)
        return SponsorPrediction(
            frames.start_s[[first]], frames.end_s[[last]], np.array([score]), np.array([True])
        )

    return predict


def _near(log_chances: np.ndarray, frame: int) -> float:
    return float(np.exp(log_chances[max(frame - NEAR_FRAMES, 0) : frame + NEAR_FRAMES + 1]).sum())


recipe = Recipe(
    "sponsors", Settings, lambda settings: ["frames"], train, predictor, takes_initial=True
)
