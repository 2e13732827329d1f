"""`loudness`: the sound's level in each tenth of a second, in decibels. No rows without sound."""

import numpy as np

from adpipe.encoders.feature import Feature, each
from adpipe.media.chunks import LEVELS_A_SECOND, SAMPLE_RATE, LevelChunk, Needs
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows


def feature(settings: Settings) -> Feature:
    return Feature(
        "loudness",
        {"sample_rate": SAMPLE_RATE, "steps": LEVELS_A_SECOND, "revision": 1},
        each(_rows),
        (LevelChunk,),
        Needs(levels=True),
        cpu_s=0.001,
        stored_bytes=60,
    )


def _rows(chunk: LevelChunk) -> FeatureRows:
    edges_s = np.arange(len(chunk.decibels) + 1) / LEVELS_A_SECOND
    return FeatureRows(edges_s[:-1], edges_s[1:], chunk.decibels)
