"""Truth files, predictions, vocabularies and brand lists."""

from adpipe.metrics.records import Scene, Span
from adpipe.truth.matching import match_truth
from adpipe.truth.sponsorblock import LEAST_VOTES
from adpipe.truth.truth_files import read_truth, truth_task
from adpipe.truth.video_truth import Truth, VideoTruth

__all__ = [
    "LEAST_VOTES", "Scene", "Span", "Truth", "VideoTruth", "match_truth", "read_truth", "truth_task"
]  # fmt: skip
