"""The sponsor paper's two models: `sponsor-frame`, and `sponsor-pointer` on its hidden layer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import timm
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from adpipe.media.jpeg import decode_jpegs
from adpipe.models.model import (
    Model,
    ModelKind,
    Predictor,
    RecipeSettings,
    SponsorPrediction,
    Trained,
    unprefixed,
    with_weights,
)
from adpipe.models.shot_encoder import ShotLstm
from adpipe.runtimes.network import Device
from adpipe.runtimes.weights import loading
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.tables import LOWEST_SCORE

ENCODER_WIDTHS = (512, 512, 300)
HIDDEN = 256
PICTURES_A_PASS = 32
NEAR_FRAMES = 5  # a span's score is the chance that both of its ends are this near


class FrameClassifier(nn.Module):
    """The baseline: an ImageNet network that calls each frame sponsored or not.

    uint8 pictures (frames, height, width, 3) -> logits (frames,)

    `architecture` is a timm name. Pictures are scaled to `height`, keeping their shape.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, architecture: str, height: int) -> None:
        super().__init__()
        self.height = height
        self.backbone = timm.create_model(architecture, num_classes=0)
        self.width = int(self.backbone.head_hidden_size)  # type: ignore[arg-type]
        self.head = nn.Linear(self.width, 1)
        # From zero, so that the first steps do not send noise into the pretrained weights.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        config = timm.data.resolve_model_data_config(self.backbone)
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(config["std"]).view(3, 1, 1))

    def embed(self, pictures: Tensor) -> Tensor:
        """The last hidden layer, (frames, width): 2048 for ResNet-50."""
        pixels = pictures.permute(0, 3, 1, 2).float()  # still channels-last in memory
        height, width = pixels.shape[-2:]
        if height != self.height:
            size = (self.height, round(width * self.height / height))
            pixels = functional.interpolate(pixels, size, mode="bilinear", antialias=True)
        return self.backbone((pixels - self.mean) / self.std)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(self.embed(pictures)).squeeze(-1)


class SpanPointer(nn.Module):
    """The encoder-decoder: it points at the first and last sponsored frame.

    Videos' frames laid end to end, (frames, inputs) -> log chances (videos, 2, most frames).

    The middle axis is start, then end. Batch norm and the LSTMs never see padding, and the
    softmax gives it no chance.
    """

    def __init__(self, inputs: int) -> None:
        super().__init__()
        layers = [
            nn.Sequential(nn.Linear(before, after), nn.BatchNorm1d(after), nn.ReLU())
            for before, after in pairwise((inputs, *ENCODER_WIDTHS))
        ]
        self.encoder = nn.Sequential(*layers)
        self.lstms = nn.ModuleList(ShotLstm(ENCODER_WIDTHS[-1], HIDDEN) for _ in range(2))
        self.heads = nn.ModuleList(nn.Linear(2 * HIDDEN, 1) for _ in range(2))

    def forward(self, frames: Tensor, lengths: Sequence[int]) -> Tensor:
        encoded = self.encoder(frames)
        logits = [
            head(torch.cat(lstm(encoded, lengths))).float()
            for lstm, head in zip(self.lstms, self.heads, strict=True)
        ]
        videos = list(torch.cat(logits, dim=1).split(list(lengths)))
        padded = pad_sequence(videos, batch_first=True, padding_value=-torch.inf)
        return padded.transpose(1, 2).log_softmax(dim=-1)


def likeliest_span(log_start: np.ndarray, log_end: np.ndarray) -> tuple[int, int]:
    """The first and last frame, with first <= last, that are likeliest together."""
    last = int(np.argmax(np.maximum.accumulate(log_start) + log_end))
    return int(np.argmax(log_start[: last + 1])), last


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


class FrameSettings(BackboneSettings):
    epochs: PositiveInt = 21


class PointerSettings(BackboneSettings):
    backbone_epochs: PositiveInt = 21
    epochs: PositiveInt = 19
    batch_size: PositiveInt = 16
    rate: PositiveFloat = 0.001
    # Every 7 epochs. Each is tried, and the one with the lowest validation loss is kept.
    rate_factors: tuple[PositiveFloat, ...] = Field((0.1, 0.01, 1.0), min_length=1)
    most_videos: PositiveInt = 15_000  # the paper's half of its training videos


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


def frame_predictor(model: Model[FrameSettings], device: Device) -> Predictor:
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
    @loading("the frame classifier")
    def _network(self) -> FrameClassifier:
        return load_classifier(self.classifier, self.picture_height, self.device)

    def __call__(self, frames: FeatureRows) -> np.ndarray:
        return over_frames(self._network.embed, frames, self.device).half().numpy()


def pointer_predictor(model: Model[PointerSettings], device: Device) -> Predictor:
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


FRAME = ModelKind(FrameSettings, frame_predictor)
POINTER = ModelKind(PointerSettings, pointer_predictor)
