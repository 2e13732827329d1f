"""`shots`: each shot's times and thumbnail. Every per-shot feature comes from it."""

from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from adpipe.encoders.feature import Encoder, Feature, each
from adpipe.errors import InputError
from adpipe.media.chunks import Needs, ShotChunk, View
from adpipe.runtimes import load_network, prepare_network
from adpipe.runtimes.network import Device, Network, Runtime
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows


def feature(settings: Settings) -> Feature:
    return Feature(
        "shots",
        {"revision": 1},
        each(lambda chunk: shot_rows(chunk, np.array(chunk.thumbnails, object))),
        (ShotChunk,),
        Needs(shots=True),
        method={"decoder": settings.decoder},
        prepare=lambda device: require_decoder(settings.decoder),
        cpu_s=0.02,
        stored_bytes=4000,
    )


def require_decoder(decoder: str) -> None:
    if decoder == "decord" and find_spec("decord") is None:
        raise InputError("the decoder decord is not installed: pip install '.[decord]'")


def shot_rows(chunk: ShotChunk, values: np.ndarray) -> FeatureRows:
    return FeatureRows(chunk.start_s, chunk.end_s, values)


def picture_feature(
    network: Network,
    view: View,
    embed: Callable[[Runtime, list[np.ndarray]], np.ndarray],
    definition: Mapping[str, Any],
    **estimates: Any,
) -> Feature:
    """A float16 row a shot. `embed` is given the keyframes of several videos' shots at once."""

    def load(device: Device) -> Encoder:
        run = load_network(network, device)

        def encode(chunks: Sequence[ShotChunk]) -> list[FeatureRows]:
            shots = [shot for chunk in chunks for shot in chunk.keyframes[view]]
            values = (embed(run, shots) if shots else np.zeros(0)).astype(np.float16)
            ends = np.cumsum([len(chunk.start_s) for chunk in chunks])
            return list(map(shot_rows, chunks, np.split(values, ends[:-1])))

        return encode

    return Feature(
        network.name,
        definition,
        load,
        (ShotChunk,),
        Needs(shots=True, views=frozenset([view])),
        upstream="shots",
        prepare=lambda device: prepare_network(network, device),
        **estimates,
    )


def each_keyframe(run: Runtime, shots: list[np.ndarray], alike: float) -> np.ndarray:
    """(shots, 3, ...). An end frame within `alike` (of 255) of the middle one takes its result."""
    pictures: list[np.ndarray] = []
    uses = np.empty((len(shots), 3), int)
    for use, (first, middle, last) in zip(uses, shots, strict=True):
        use[:] = len(pictures)
        pictures.append(middle)
        for position, end in ((0, first), (2, last)):
            if np.abs(end[::4, ::4].astype(np.int16) - middle[::4, ::4]).mean() > alike:
                use[position] = len(pictures)
                pictures.append(end)
    return run(pictures)[uses]
