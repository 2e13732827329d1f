"""`image`: a shot's middle frame as a JPEG, for networks that train end to end."""

import numpy as np

from adpipe.encoders.feature import Feature, each
from adpipe.encoders.shots import shot_rows
from adpipe.media.chunks import SMALL_VIEW, Needs, ShotChunk
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows

SIDE, QUALITY = 224, 90


def feature(settings: Settings) -> Feature:
    return Feature(
        "image",
        {"picture": [SIDE, SIDE], "from": list(SMALL_VIEW[:2]), "quality": QUALITY, "revision": 1},
        each(_rows),
        (ShotChunk,),
        Needs(shots=True, views=frozenset([SMALL_VIEW])),
        upstream="shots",
        cpu_s=0.001,
        stored_bytes=8000,
    )


def _rows(chunk: ShotChunk) -> FeatureRows:
    import cv2

    from adpipe.media.jpeg import encode_jpeg

    middles = (cv2.resize(shot[1], (SIDE, SIDE)) for shot in chunk.keyframes[SMALL_VIEW])
    return shot_rows(chunk, np.array([encode_jpeg(middle, QUALITY) for middle in middles], object))
