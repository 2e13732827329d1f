"""`siglip`: SigLIP2's embedding of a shot's middle frame, of length 1."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np

from adpipe.encoders.feature import Encoder, Feature
from adpipe.encoders.shots import shot_rows
from adpipe.media.chunks import SQUARE_VIEW, Needs, ShotChunk, View
from adpipe.runtimes import load_network, prepare_network
from adpipe.runtimes.network import Device, Network, Runtime
from adpipe.runtimes.weights import pretrained
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows

if TYPE_CHECKING:
    import torch


WEIGHTS = "google/siglip2-base-patch16-224"

WIDTH = 768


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
    per_token=True,
)


_running: WeakValueDictionary[Device, Runtime] = WeakValueDictionary()
_in_use = Lock()  # a runtime serves one thread at a time


def feature(settings: Settings) -> Feature:
    return embedding_feature(
        "siglip", SIGLIP.definition, SQUARE_VIEW, _middles, cpu_s=0.05, stored_bytes=1000
    )


def embedding_feature(
    name: str,
    definition: Mapping[str, Any],
    view: View,
    choose: Callable[[ShotChunk], FeatureRows],
    **estimates: Any,
) -> Feature:
    """Embeds the pictures that are the values of `choose`'s rows. All share one loaded network."""

    def load(device: Device) -> Encoder:
        with _in_use:
            run = _running[device] = _running.get(device) or load_network(SIGLIP, device)

        def encode(chunks: Sequence[ShotChunk]) -> list[FeatureRows]:
            chosen = list(map(choose, chunks))
            pictures = [picture for rows in chosen for picture in rows.values]
            values = (_embed(run, pictures) if pictures else np.zeros(0)).astype(np.float16)
            parts = np.split(values, np.cumsum(list(map(len, chosen)))[:-1])
            return [replace(rows, values=part) for rows, part in zip(chosen, parts, strict=True)]

        return encode

    return Feature(
        name,
        definition,
        load,
        (ShotChunk,),
        Needs(shots=True, views=frozenset([view])),
        upstream="shots",
        prepare=partial(prepare_network, SIGLIP),
        **estimates,
    )


def _middles(chunk: ShotChunk) -> FeatureRows:
    return shot_rows(chunk, np.array([shot[0] for shot in chunk.keyframes[SQUARE_VIEW]]))


def _embed(run: Runtime, pictures: list[np.ndarray]) -> np.ndarray:
    with _in_use:
        embeddings = run(pictures)
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
