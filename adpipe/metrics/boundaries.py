"""Boundary F1: inner boundaries, strictly under half a second apart, one to one."""

import numpy as np

from adpipe.metrics.timeline import Spans, covered_s, f1, position

TOLERANCE_S = 0.5
_SAME_EDGE_S = 0.1  # one scene's end and the next one's start may be a frame apart


def boundary_f1(guesses: Spans, truth: Spans) -> float:
    """True spans are ordered. A guess in time that none covers is neither right nor wrong."""
    guessed, true = inner_boundaries(guesses), inner_boundaries(truth)
    hit = _hits(guessed, true)
    wrong = _in_known_time(guessed, guesses, truth) & ~hit
    return f1(int(hit.sum()), int(hit.sum() + wrong.sum()), len(true))


def inner_boundaries(spans: Spans) -> Spans:
    """As ordered spans of no length: every edge but each video's first and last."""
    ends = position(spans.video, spans.end_s)
    starts, sorted_ends = position(spans.video, spans.start_s), np.sort(ends)
    ends_before = [np.searchsorted(sorted_ends, starts + s) for s in (-_SAME_EDGE_S, _SAME_EDGE_S)]
    after_gap = ends_before[0] == ends_before[1]
    video = np.concatenate([spans.video, spans.video[after_gap]])
    time_s = np.concatenate([spans.end_s, spans.start_s[after_gap]])
    first_s, last_s = _extents(spans, video)
    inner = np.flatnonzero((time_s > first_s) & (time_s < last_s))
    distinct = np.unique(position(video[inner], time_s[inner].round(3)), return_index=True)[1]
    return Spans(video, time_s, time_s)[inner[distinct]]


def _extents(spans: Spans, videos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first start and the last end among the spans of each of `videos`."""
    count = max(spans.video.max(initial=0), videos.max(initial=0)) + 1
    first_s, last_s = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(first_s, spans.video, spans.start_s)
    np.maximum.at(last_s, spans.video, spans.end_s)
    return first_s[videos], last_s[videos]


def _hits(guessed: Spans, true: Spans) -> np.ndarray:
    """Each guess takes the earliest free boundary in reach, which pairs as many as can be."""
    hit = np.zeros(len(guessed), dtype=bool)
    free = list(zip(true.video.tolist(), true.start_s.tolist(), strict=True))[::-1]
    reach_s = TOLERANCE_S - 1e-9
    for row, (video, time_s) in enumerate(
        zip(guessed.video.tolist(), guessed.start_s.tolist(), strict=True)
    ):
        while free and free[-1] < (video, time_s - reach_s):
            free.pop()
        if free and free[-1] < (video, time_s + reach_s):
            free.pop()
            hit[row] = True
    return hit


def _in_known_time(guessed: Spans, guesses: Spans, truth: Spans) -> np.ndarray:
    time_s = guessed.start_s
    covered = covered_s(Spans(guessed.video, time_s - 0.01, time_s + 0.01), truth) > 0.005
    # Where the video goes on past its truth, the truth's outer edge may well be a boundary.
    true_first, true_last = _extents(truth, guessed.video)
    first, last = _extents(guesses, guessed.video)
    at_start = (first < true_first - TOLERANCE_S) & (time_s < true_first + TOLERANCE_S)
    at_end = (last > true_last + TOLERANCE_S) & (time_s > true_last - TOLERANCE_S)
    return covered & ~at_start & ~at_end
