"""`resnet50` and `inception`: the last hidden layer, averaged over a shot's three keyframes."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from adpipe.encoders.feature import Feature
from adpipe.encoders.shots import each_keyframe, picture_feature
from adpipe.media.chunks import SMALL_VIEW
from adpipe.runtimes.network import Network, Runtime
from adpipe.runtimes.weights import pretrained
from adpipe.settings import Settings

if TYPE_CHECKING:
    import torch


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


# Each `alike` costs a mean cosine of 0.007 to the mean of all three frames.
def resnet50(settings: Settings) -> Feature:
    return _feature(RESNET50, alike=17.0, cpu_s=0.015)


def inception(settings: Settings) -> Feature:
    return _feature(INCEPTION, alike=12.0, cpu_s=0.02)


def _feature(network: Network, alike: float, cpu_s: float) -> Feature:
    def embed(run: Runtime, shots: list[np.ndarray]) -> np.ndarray:
        return each_keyframe(run, shots, alike).mean(axis=1)

    definition = {**network.definition, "alike": alike}
    return picture_feature(network, SMALL_VIEW, embed, definition, cpu_s=cpu_s, stored_bytes=2400)
