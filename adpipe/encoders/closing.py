"""`closing`: SigLIP2's embedding of a last frame, of length 1: the video's, and any card's.

An ad's logo is often drawn, or faded in, only after the middle of its last shot, which is all
that `siglip` sees of it. Inside a broadcast, no ad's end is known yet, so pixels choose the shots.
"""

import numpy as np

from adpipe.encoders.feature import Feature
from adpipe.encoders.siglip import SIGLIP, embedding_feature
from adpipe.media.chunks import SQUARE_VIEW, ShotChunk
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows

VIEW = SQUARE_VIEW._replace(middle_only=False)
LONGEST_S = 2.0  # that one frame may speak for
_SHORTEST_CARD_S, _PLAIN_SHARE, _CHANGED_SHARE = 3.0, 0.5, 0.02
_LIKE_LEVEL = 24  # of 255


def feature(settings: Settings) -> Feature:
    definition = {**SIGLIP.definition, "frame": "last"}
    return embedding_feature(
        "closing", definition, VIEW, _last_frames, cpu_s=0.004, stored_bytes=70
    )


def becomes_a_card(middle: np.ndarray, last: np.ndarray, length_s: float) -> bool:
    """Whether a long shot ends on something new, against a plain ground."""
    step = max(len(last) // 32, 1)
    middle, last = (picture[::step, ::step].astype(int) for picture in (middle, last))

    def share_unlike(other: np.ndarray) -> float:
        return np.mean(np.abs(last - other).max(axis=2) > _LIKE_LEVEL)

    plain = _PLAIN_SHARE < 1 - share_unlike(np.median(last, axis=(0, 1))) < 1
    return length_s > _SHORTEST_CARD_S and plain and share_unlike(middle) > _CHANGED_SHARE


def _last_frames(chunk: ShotChunk) -> FeatureRows:
    """A row begins no earlier than the middle of its shot."""
    if not len(chunk.start_s):
        return FeatureRows()
    shots = zip(chunk.keyframes[VIEW], chunk.end_s - chunk.start_s, strict=True)
    chosen = np.array(
        [becomes_a_card(frames[1], frames[2], length_s) for frames, length_s in shots]
    )
    chosen[-1] |= chunk.last
    start_s = np.maximum((chunk.start_s + chunk.end_s) / 2, chunk.end_s - LONGEST_S)
    return FeatureRows(start_s[chosen], chunk.end_s[chosen], chunk.keyframes[VIEW][chosen, -1])
