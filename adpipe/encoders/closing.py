"""`closing`: SigLIP2's embedding of a video's last frame, of length 1.

An ad's logo is often drawn, or faded in, only after the middle of its last shot, which is all
that `siglip` sees of it.
"""

import numpy as np

from adpipe.encoders.feature import Feature
from adpipe.encoders.siglip import SIGLIP, embedding_feature
from adpipe.media.chunks import SQUARE_VIEW, ShotChunk
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows

VIEW = SQUARE_VIEW._replace(middle_only=False)
LONGEST_S = 2.0  # that one frame may speak for


def feature(settings: Settings) -> Feature:
    definition = {**SIGLIP.definition, "frame": "last"}
    return embedding_feature("closing", definition, VIEW, _last_frame, cpu_s=0.003, stored_bytes=50)


def _last_frame(chunk: ShotChunk) -> FeatureRows:
    """Its row begins no earlier than the middle of its shot."""
    if not chunk.last or not len(chunk.start_s):
        return FeatureRows()
    start_s, end_s = chunk.start_s[-1:], chunk.end_s[-1:]
    start_s = np.maximum((start_s + end_s) / 2, end_s - LONGEST_S)
    return FeatureRows(start_s, end_s, chunk.keyframes[VIEW][-1:, -1])
