"""`siglip`: SigLIP2's embedding of a shot's middle frame, of length 1; and of phrases to match it.

The text tower reads any language. It is large, and a phrase is embedded once a machine, so results
are kept on disk and the tower is loaded only for phrases that are new.
"""

import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from adpipe.encoders.feature import Feature
from adpipe.encoders.shots import picture_feature
from adpipe.media.chunks import SQUARE_VIEW
from adpipe.runtimes.network import Network, Runtime
from adpipe.runtimes.weights import cache_folder, pretrained
from adpipe.settings import Settings
from adpipe.store.formats import digest
from adpipe.store.location import Location

if TYPE_CHECKING:
    import torch


WEIGHTS = "google/siglip2-base-patch16-224"

WIDTH = 768
_TOKENS = 64  # the tower reads its last position, so every phrase is padded as in its training
_BATCH = 16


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


def feature(settings: Settings) -> Feature:
    return picture_feature(
        SIGLIP, SQUARE_VIEW, _embed, SIGLIP.definition, cpu_s=0.05, stored_bytes=1000
    )


def _embed(run: Runtime, shots: list[np.ndarray]) -> np.ndarray:
    embeddings = run([keyframes[0] for keyframes in shots])
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)


def prepare_text_tower() -> None:
    pretrained(WEIGHTS)


def embed_phrases(phrases: Sequence[str]) -> np.ndarray:
    """float32 (phrases, WIDTH), each of length 1."""
    folder = Location.of(cache_folder()) / "siglip-phrases"
    files = {phrase: folder / f"{digest(WEIGHTS, phrase)}.npy" for phrase in phrases}
    known = {}
    for phrase, file in files.items():
        with suppress(FileNotFoundError, EOFError, ValueError):  # new, or damaged
            known[phrase] = np.load(io.BytesIO(file.read()))
    if new := [phrase for phrase in files if phrase not in known]:
        known |= zip(new, _run_tower(new), strict=True)
        for phrase in new:
            buffer = io.BytesIO()
            np.save(buffer, known[phrase])
            files[phrase].write(buffer.getvalue())
    return np.array([known[phrase] for phrase in phrases], np.float32).reshape(len(phrases), WIDTH)


def _run_tower(phrases: list[str]) -> np.ndarray:
    import torch
    import transformers

    print(f"Embedding {len(phrases)} phrases for tags (once)", file=sys.stderr)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = pretrained(WEIGHTS)
    tokenize = transformers.AutoTokenizer.from_pretrained(folder)
    tower = transformers.SiglipTextModel.from_pretrained(folder).eval()
    tokens = tokenize(
        [phrase.lower() for phrase in phrases],  # it was trained on lower case
        padding="max_length",
        truncation=True,
        max_length=_TOKENS,
        return_tensors="pt",
    ).input_ids
    with torch.inference_mode():
        embeddings = torch.cat([tower(batch).pooler_output for batch in tokens.split(_BATCH)])
    return torch.nn.functional.normalize(embeddings, dim=1).numpy()
