"""The score from which a tag is selected. The paper only ranks tags, so it fixes none."""

from collections.abc import Sequence

import numpy as np

from adpipe.metrics.timeline import Spans, covered_s, overlaps
from adpipe.store.rows import LOWEST_SCORE
from adpipe.training.example import Example
from adpipe.training.recipe import Predictor

DEFAULT_THRESHOLD = 0.5


def best_tag_threshold(predict: Predictor, videos: Sequence[Example], tags: Sequence[str]) -> float:
    """The one with the best F1 over all tags, where a scene counts from an IoU of 0.5."""
    scores, hits, true_count = [np.zeros(0)], [np.zeros(0, bool)], 0
    for video in videos:
        guess, scenes = predict(video.features()), video.truth.scenes
        segments = Spans(np.zeros(len(guess.score), int), guess.start_s, guess.end_s)
        true_spans = Spans.of([scenes])
        right = np.zeros(guess.tag_scores.shape, bool)
        for segment, scene, iou in zip(*overlaps(segments, true_spans), strict=True):
            right[segment] |= np.isin(tags, scenes[scene].tags) & (iou >= 0.5)
        known = covered_s(segments, true_spans) >= (guess.end_s - guess.start_s) / 2
        scores.append(guess.tag_scores[known].ravel())
        hits.append(right[known].ravel())
        true_count += sum(len(scene.tags) for scene in scenes)

    pooled = np.concatenate(scores)
    order = np.argsort(-pooled)
    f1 = 2 * np.concatenate(hits)[order].cumsum() / (np.arange(len(order)) + 1 + true_count)
    if not f1.any():
        return DEFAULT_THRESHOLD
    last_in_and_first_out = pooled[order[f1.argmax() :][:2]]
    return max(float(last_in_and_first_out.mean()), LOWEST_SCORE)
