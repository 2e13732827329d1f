"""`dino`: DINOv2-small's embeddings of a shot's three keyframes, (3, 384), each of length 1."""

from typing import TYPE_CHECKING

import numpy as np

from adpipe.encoders.feature import Feature
from adpipe.encoders.shots import each_keyframe, picture_feature
from adpipe.media.chunks import View
from adpipe.runtimes.network import Network, Runtime
from adpipe.runtimes.weights import pretrained
from adpipe.settings import Settings

if TYPE_CHECKING:
    import torch

WEIGHTS = "facebook/dinov2-small"
VIEW = View(224, 126)
ALIKE = 20.0  # of 255: an end frame this near the middle one takes its embedding


def _build() -> "torch.nn.Module":
    import torch
    import transformers

    class Embedder(torch.nn.Module):
        mean: torch.Tensor
        std: torch.Tensor

        def __init__(self) -> None:
            super().__init__()
            self.tower = transformers.Dinov2Model.from_pretrained(pretrained(WEIGHTS))
            self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]))
            self.register_buffer("std", 255 * torch.tensor([0.229, 0.224, 0.225]))

        def forward(self, pictures: torch.Tensor) -> torch.Tensor:
            planes = ((pictures.float() - self.mean) / self.std).permute(0, 3, 1, 2)
            return self.tower(planes).pooler_output

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return Embedder().eval()


def _samples() -> list[tuple[np.ndarray, ...]]:
    from adpipe.encoders.pictures import calibration_pictures

    return calibration_pictures(VIEW.width, VIEW.height)[:1]


DINO = Network(
    "dino",
    {"weights": WEIGHTS, "picture": list(VIEW[:2]), "revision": 1},
    _build,
    _samples,
    per_token=True,
    turn_all=True,
)


def feature(settings: Settings) -> Feature:
    return picture_feature(DINO, VIEW, _embed, DINO.definition, cpu_s=0.02, stored_bytes=1200)


def _embed(run: Runtime, shots: list[np.ndarray]) -> np.ndarray:
    embeddings = each_keyframe(run, shots, ALIKE)
    return embeddings / np.linalg.norm(embeddings, axis=2, keepdims=True)
