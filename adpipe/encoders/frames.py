"""`frames`: one JPEG a second, as the sponsor paper uses."""

import numpy as np

from adpipe.encoders.feature import Feature, each
from adpipe.encoders.shots import require_decoder
from adpipe.media.chunks import FRAME_QUALITY, FRAME_VIEW, FrameChunk, Needs
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows


def feature(settings: Settings) -> Feature:
    return Feature(
        "frames",
        {"picture": list(FRAME_VIEW[:2]), "quality": FRAME_QUALITY, "revision": 1},
        each(lambda chunk: FeatureRows(chunk.start_s, chunk.end_s, np.array(chunk.jpegs, object))),
        (FrameChunk,),
        Needs(frames=True),
        method={"decoder": settings.decoder},
        prepare=lambda device: require_decoder(settings.decoder),
        cpu_s=0.002,
        stored_bytes=8000,
    )
