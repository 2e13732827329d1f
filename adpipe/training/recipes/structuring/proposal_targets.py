"""SegmentNet's targets, as BMN has them: each proposal's best IoU with a true scene."""

import numpy as np

from adpipe.store.feature_rows import FeatureRows
from adpipe.training.scene_targets import UNKNOWN, SceneTargets


def proposal_overlaps(truth: SceneTargets, shots: FeatureRows, longest: int) -> np.ndarray:
    """float16 (min(shots, longest), shots, scores); cell [d, s] is d + 1 shots from shot s.

    With tags there is a score for each, which counts only the scenes that have it. A proposal
    that passes the video's end, or holds a shot that no true scene covers, is UNKNOWN.
    """
    count = len(shots)
    firsts = np.arange(count)
    unclipped = firsts + np.arange(min(count, longest))[:, None]
    lasts = np.minimum(unclipped, count - 1)
    counts_for = truth.tags if truth.tags.shape[1] else np.ones((len(truth.tags), 1))

    best = np.zeros((*lasts.shape, counts_for.shape[1]), np.float16)
    for first, last, scores in zip(truth.first, truth.last, counts_for, strict=True):
        near = slice(max(first - longest + 1, 0), last + 1)  # other starts cannot reach it
        start_s, end_s = shots.start_s[near], shots.end_s[lasts[:, near]]
        true_start_s, true_end_s = shots.start_s[first], shots.end_s[last]
        shared_s = np.minimum(end_s, true_end_s) - np.maximum(start_s, true_start_s)
        whole_s = np.maximum(end_s, true_end_s) - np.minimum(start_s, true_start_s)
        best[:, near] = np.maximum(best[:, near], (shared_s / whole_s)[..., None] * scores)

    unknown_before = np.cumsum([0, *~truth.shot_known])
    best[(unclipped >= count) | (unknown_before[lasts + 1] > unknown_before[firsts])] = UNKNOWN
    return best
