"""What the structuring paper's submodels share: a shot's features, encoded and side by side."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence
from torch.utils.checkpoint import checkpoint

from adpipe.media.jpeg import decode_jpegs
from adpipe.store.feature_rows import FeatureRows

PICTURE_WEIGHTS = "timm/resnet18.tv_in1k"
# The ResNet's activations for so many take about 3 GB in training. A larger batch goes through in
# parts, each of which is computed again for its gradient.
PIXELS_A_PASS = 128 * 224 * 224

# A batch holds hundreds of shots and the paper's rate moves the weights fast. At torch's momentum
# the statistics lag by many epochs on a small set, and early stopping judges a broken network.
_batch_norm = partial(nn.BatchNorm2d, momentum=0.5)

REACHES = (1, 2, 4)  # shots on each side of a cut
USUAL_LIKENESS = 0.4

Shots = dict[str, np.ndarray]  # by feature, a row a shot


class EncodedShots(NamedTuple):
    joined: Tensor  # (shots, width): every feature, after dropout
    frozen: list[Tensor]  # each (shots, its width): the unit vectors that no training changes
    length_s: Tensor | None  # (shots, 1)


class ShotEncoder(nn.Module):
    """The shots of a batch lie end to end, so no padding reaches a CNN or its batch norm.

    resnet50, inception (shots, 2048) | image uint8 (shots, height, width, 3)
    | mel (shots, bands, steps) | ocr (shots, 768) | length (shots, 1)  ->  EncodedShots
    """

    def __init__(self, stored_widths: Mapping[str, int], dropout: float) -> None:
        """`stored_widths` names the features, each with the size of its last axis."""
        super().__init__()
        branches = {name: BRANCHES[name](stored) for name, stored in stored_widths.items()}
        self.branches = nn.ModuleDict(branches)
        self.frozen = [name for name in branches if isinstance(branches[name], Centre | Pca)]
        self.dropout = nn.Dropout(dropout)
        self.width = sum(getattr(branch, "width", 1) for branch in branches.values())

    def forward(self, shots: Mapping[str, Tensor]) -> EncodedShots:
        return self.join(self.parts(shots))

    def parts(self, shots: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {
            name: _scaled(branch(shots[name]).float()) for name, branch in self.branches.items()
        }

    def join(self, parts: Mapping[str, Tensor]) -> EncodedShots:
        joined = self.dropout(torch.cat([*parts.values()], dim=1))
        return EncodedShots(joined, [parts[name] for name in self.frozen], parts.get("length"))


def _scaled(part: Tensor) -> Tensor:
    """Vectors get unit length: raw, a step at the paper's rate can saturate the LSTM's gates."""
    return part if part.shape[1] == 1 else nn.functional.normalize(part, eps=1e-3)


class PictureCnn(nn.Module):
    """ResNet-18. RGB, uint8 (shots, height, width, 3) -> (shots, 512).

    It is built without weights: training loads PICTURE_WEIGHTS, and a model folder has its own.
    """

    width = 512
    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        from torchvision.models import resnet18

        super().__init__()
        self.resnet = resnet18(norm_layer=_batch_norm)
        self.resnet.fc = nn.Identity()
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]), persistent=False)
        self.register_buffer("spread", 255 * torch.tensor([0.229, 0.224, 0.225]), persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        if self.training and len(pictures) == 1:
            # A small picture ends as a single value a channel, which batch norm refuses.
            return self(pictures.expand(2, -1, -1, -1))[:1]
        passes = -(-pictures[..., 0].numel() // PIXELS_A_PASS)
        if passes == 1:
            return self._pass(pictures)
        parts = pictures.tensor_split(passes)
        return torch.cat([checkpoint(self._pass, part, use_reentrant=False) for part in parts])

    def _pass(self, pictures: Tensor) -> Tensor:
        return self.resnet(((pictures - self.mean) / self.spread).permute(0, 3, 1, 2))


class MelCnn(nn.Module):
    """Six 3x3 convolutions, then the mean. Decibels, (shots, bands, steps) -> (shots, 128)."""

    width = 128

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _batch_norm(1),
            _convolution(1, 16, stride=2),
            _convolution(16, 32, stride=2),
            _convolution(32, 64, stride=2),
            _convolution(64, 64, stride=2),
            _convolution(64, 128, stride=1),
            _convolution(128, self.width, stride=2),
        )

    def forward(self, mel: Tensor) -> Tensor:
        return self.layers(mel[:, None].float()).mean((2, 3))


def _convolution(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
        _batch_norm(outputs),
        nn.ReLU(inplace=True),
    )


class Centre(nn.Module):
    """(rows, width) -> the same, less the mean. Uncentred, all shots point much the same way."""

    mean: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.register_buffer("mean", torch.zeros(width))

    def forward(self, rows: Tensor) -> Tensor:
        return rows - self.mean

    def fit(self, blocks: Iterable[Tensor]) -> None:
        count, total = 0, torch.zeros(self.width, dtype=torch.float64)
        for block in blocks:
            count += len(block)
            total += block.double().sum(0)
        self.mean.copy_(total / max(count, 1))


class Pca(nn.Module):
    """(rows, inputs) -> (rows, width), the strongest component first. Not whitened."""

    mean: Tensor
    components: Tensor

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("components", torch.zeros(inputs, width))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) @ self.components

    def fit(self, blocks: Iterable[Tensor]) -> None:
        """Holds one block of rows and the covariance, however many rows there are."""
        inputs = len(self.mean)
        count, total = 0, torch.zeros(inputs, dtype=torch.float64)
        products = torch.zeros(inputs, inputs, dtype=torch.float64)
        for block in map(Tensor.double, blocks):
            count += len(block)
            total += block.sum(0)
            products.addmm_(block.T, block)
        mean = total / max(count, 1)
        variances, axes = torch.linalg.eigh(products / max(count, 1) - torch.outer(mean, mean))
        # With fewer rows than components the last axes are arbitrary: training never sees them,
        # so they must stay silent on other videos too.
        seen = variances > variances[-1] * 1e-9
        self.mean.copy_(mean)
        self.components.copy_((axes * seen).flip(1)[:, : self.width])


# Each takes the size of the feature's last axis, as stored.
BRANCHES: dict[str, Callable[[int], nn.Module]] = {
    "resnet50": Centre,
    "inception": lambda stored: Pca(stored, 1024),
    "image": lambda _: PictureCnn(),
    "mel": lambda _: MelCnn(),
    "ocr": Centre,
    "length": nn.Identity,
}


class ShotLstm(nn.Module):
    """A 2-layer BiLSTM. The runs are packed, so none sees another, or any padding.

    Runs of shots laid end to end, (shots, inputs) -> for each run (its shots, 2 * hidden)
    """

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden, num_layers=2, bidirectional=True)

    def forward(self, shots: Tensor, lengths: Sequence[int]) -> list[Tensor]:
        # Packing pads on the way, so it is given the shots' numbers rather than their vectors.
        runs = list(torch.arange(len(shots)).split(list(lengths)))
        numbers = pack_sequence(runs, enforce_sorted=False)
        order = numbers.data.to(shots.device)
        states, _ = self.lstm(PackedSequence(shots[order], numbers.batch_sizes))
        return list(states.data[order.argsort()].split(list(lengths)))


class CutCues(nn.Module):
    """A linear score of each cut as a boundary: how alike its two sides are, and how long.

    An LSTM needs many videos to learn to compare its inputs, and learns a few dozen by heart.

    Encoded shots, the videos end to end -> for each video of M shots, logits (M - 1,)
    """

    def __init__(self, encoder: ShotEncoder) -> None:
        super().__init__()
        # From the first step, a boundary is likelier between long shots that are unlike.
        vectors = len(encoder.frozen)
        likeness = -torch.ones(vectors * len(REACHES)) / vectors
        lengths = torch.ones(2 * ("length" in encoder.branches))
        self.weight = nn.Parameter(0.1 * torch.cat([-torch.ones(1), likeness, lengths]))

    def forward(self, shots: EncodedShots, lengths: Sequence[int]) -> Sequence[Tensor]:
        before, after = (side.to(self.weight.device) for side in _sides(lengths))
        # Each cue is of size 2 or so, so that a few steps settle its weight. The first is a bias.
        cues = [self.weight.new_full((len(before), 1), 2)]
        cues += [10 * (_likeness(rows, before, after) - USUAL_LIKENESS) for rows in shots.frozen]
        if shots.length_s is not None:
            logs = shots.length_s.clamp(0.1, 30).log()
            cues += [2 * logs[before[:, 0]], 2 * logs[after[:, 0]]]
        return (torch.cat(cues, dim=1) @ self.weight).split([count - 1 for count in lengths])


def _sides(lengths: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The shots before and after each cut, nearest first: (cuts, reach). A video's ends repeat."""
    steps = torch.arange(max(REACHES))
    videos = torch.arange(sum(lengths)).split(list(lengths))
    return (
        torch.cat([(video[:-1, None] - steps).clamp(min=video[0]) for video in videos]),
        torch.cat([(video[1:, None] + steps).clamp(max=video[-1]) for video in videos]),
    )


def _likeness(vectors: Tensor, before: Tensor, after: Tensor) -> Tensor:
    """For each reach, the cosine of the most alike pair across the cut: (cuts, reaches).

    The best pair, as a scene returns to a camera angle after a reverse shot or an insert.
    """
    distances = range(2 * max(REACHES))
    ahead = torch.stack([(vectors * vectors.roll(-d, 0)).sum(1) for d in distances], dim=1)
    pairs = ahead[before[:, :, None], after[:, None, :] - before[:, :, None]]
    return torch.stack([pairs[:, :reach, :reach].amax((1, 2)) for reach in REACHES], dim=1)


def stored_features(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(["shots", *(name for name in names if name != "length")]))


def shot_values(read: Callable[[str], FeatureRows], names: Iterable[str]) -> Shots:
    """Pictures are still JPEGs."""
    shots = read("shots")
    lengths_s = (shots.end_s - shots.start_s).astype(np.float32)[:, None]
    return {name: lengths_s if name == "length" else read(name).values for name in names}


def part_of(shots: Mapping[str, np.ndarray], first: int, stop: int) -> Shots:
    return {name: values[first:stop] for name, values in shots.items()}


def with_pixels(shots: Mapping[str, np.ndarray], side: int) -> Shots:
    """JPEGs become uint8 (shots, side, side, 3)."""

    def pixels(jpeg: bytes) -> np.ndarray:
        return cv2.resize(decode_jpegs([jpeg])[0], (side, side), interpolation=cv2.INTER_AREA)

    return {
        name: np.stack([*map(pixels, values)]) if values.dtype == object else values
        for name, values in shots.items()
    }
