"""What picture networks share: preprocessing inside the network, and calibration pictures."""

import cv2
import numpy as np
import torch
from torch import nn

CALIBRATION_PICTURES = 64


class Preprocess(nn.Module):
    """uint8 (batch, height, width, 3) -> normalised float (batch, 3, side, side)."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, side: int, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.side = side
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(1, 3, 1, 1))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        planes = pictures.permute(0, 3, 1, 2).float()
        if planes.shape[2:] != (self.side, self.side):
            planes = nn.functional.interpolate(planes, (self.side, self.side), mode="bilinear")
        return (planes - self.mean) / self.std


def calibration_pictures(width: int, height: int) -> list[tuple[np.ndarray, ...]]:
    """Seeded discs, boxes, lines and lettering, over the range of light that footage has."""
    rng = np.random.default_rng(0)

    def point() -> tuple[int, int]:
        return int(rng.integers(width)), int(rng.integers(height))

    pictures: list[tuple[np.ndarray, ...]] = []
    for _ in range(CALIBRATION_PICTURES):
        colours = rng.integers(0, 256, (3, 4, 3), np.uint8)
        picture = cv2.resize(colours, (width, height), interpolation=cv2.INTER_CUBIC)
        for kind in rng.integers(4, size=rng.integers(2, 50)):
            colour = rng.integers(256, size=3).tolist()
            if kind == 0:
                cv2.circle(picture, point(), int(rng.integers(3, 50)), colour, -1)
            elif kind == 1:
                cv2.rectangle(picture, point(), point(), colour, -1)
            elif kind == 2:
                cv2.line(picture, point(), point(), colour, int(rng.integers(1, 5)))
            else:
                cv2.putText(picture, "Sale 24", point(), 0, rng.uniform(0.4, 1.5), colour, 2)
        blurred = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 2.0))
        lit = blurred * rng.uniform(0.3, 1.1) + rng.normal(0, 3, picture.shape)
        pictures.append((lit.clip(0, 255).astype(np.uint8)[None],))
    return pictures
