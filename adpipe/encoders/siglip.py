"""`siglip`: SigLIP2's embedding of a shot's middle frame, of length 1."""

from typing import TYPE_CHECKING

import numpy as np

from adpipe.encoders.feature import Feature, FeatureSettings
from adpipe.encoders.runtime import Network, Runtime
from adpipe.encoders.shots import picture_feature
from adpipe.encoders.weights import pretrained
from adpipe.media.records import SQUARE_VIEW

if TYPE_CHECKING:
    import torch

WEIGHTS = "google/siglip2-base-patch16-224"


def _build() -> "torch.nn.Module":
    import torch
    import transformers

    from adpipe.encoders.pictures import Preprocess

    class Embedder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.preprocess = Preprocess(SQUARE_VIEW.width, (0.5,) * 3, (0.5,) * 3)
            self.tower = transformers.SiglipVisionModel.from_pretrained(pretrained(WEIGHTS))

        def forward(self, pictures: torch.Tensor) -> torch.Tensor:
            return self.tower(self.preprocess(pictures)).pooler_output

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return Embedder().eval()


def _samples() -> list[tuple[np.ndarray, ...]]:
    from adpipe.encoders.pictures import calibration_pictures

    return calibration_pictures(SQUARE_VIEW.width, SQUARE_VIEW.height)[:1]


SIGLIP = Network(
    "siglip",
    {"weights": WEIGHTS, "picture": list(SQUARE_VIEW[:2]), "revision": 1},
    _build,
    _samples,
    dynamic=True,
)


def feature(settings: FeatureSettings) -> Feature:
    return picture_feature(
        SIGLIP, SQUARE_VIEW, _embed, SIGLIP.definition, cpu_s=0.05, stored_bytes=1000
    )


def _embed(run: Runtime, shots: list[np.ndarray]) -> np.ndarray:
    embeddings = run([keyframes[0] for keyframes in shots])
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
