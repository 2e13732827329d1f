"""`resnet50` and `inception`: the last hidden layer, averaged over a shot's three keyframes."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from adpipe.encoders.feature import Feature, FeatureSettings
from adpipe.encoders.runtime import Network, Runtime
from adpipe.encoders.shots import picture_feature
from adpipe.encoders.weights import pretrained
from adpipe.media.records import SMALL_VIEW

if TYPE_CHECKING:
    import torch

# An end frame within this mean difference (of 255) of the middle one is not encoded again.
ALIKE = 8.0


def _build(weights: str) -> "torch.nn.Module":
    import timm
    import torch

    from adpipe.encoders.pictures import Preprocess

    model = timm.create_model(f"local-dir:{pretrained(weights)}", pretrained=True, num_classes=0)
    config = timm.data.resolve_model_data_config(model)
    preprocess = Preprocess(config["input_size"][-1], config["mean"], config["std"])
    return torch.nn.Sequential(preprocess, model).eval()


def _samples() -> list[tuple[np.ndarray, ...]]:
    from adpipe.encoders.pictures import calibration_pictures

    return calibration_pictures(SMALL_VIEW.width, SMALL_VIEW.height)


def _network(name: str, weights: str) -> Network:
    definition = {"weights": weights, "picture": list(SMALL_VIEW[:2]), "revision": 1}
    # Resizing in int8 alone would take the cosine to fp32 from 0.996 to 0.975.
    preprocessing = (r"__module\.0/.*",)
    return Network(name, definition, partial(_build, weights), _samples, keep_float=preprocessing)


RESNET50 = _network("resnet50", "timm/resnet50.tv_in1k")
INCEPTION = _network("inception", "timm/inception_v3.tv_in1k")


def resnet50(settings: FeatureSettings) -> Feature:
    return _feature(RESNET50, cpu_s=0.015)


def inception(settings: FeatureSettings) -> Feature:
    return _feature(INCEPTION, cpu_s=0.02)


def _feature(network: Network, cpu_s: float) -> Feature:
    definition = {**network.definition, "alike": ALIKE}
    return picture_feature(
        network, SMALL_VIEW, mean_of_keyframes, definition, cpu_s=cpu_s, stored_bytes=2400
    )


def mean_of_keyframes(run: Runtime, shots: list[np.ndarray]) -> np.ndarray:
    return each_keyframe(run, shots).mean(axis=1)


def each_keyframe(run: Runtime, shots: list[np.ndarray]) -> np.ndarray:
    pictures: list[np.ndarray] = []
    uses = np.empty((len(shots), 3), int)
    for use, (first, middle, last) in zip(uses, shots, strict=True):
        use[:] = len(pictures)
        pictures.append(middle)
        for position, end in ((0, first), (2, last)):
            if np.abs(end[::4, ::4].astype(np.int16) - middle[::4, ::4]).mean() > ALIKE:
                use[position] = len(pictures)
                pictures.append(end)
    return run(pictures)[uses]
