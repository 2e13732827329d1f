from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adpipe.metrics.ranking import average_precision, mean_average_precision
from adpipe.metrics.scenes import IOU_THRESHOLDS, SceneGuesses, score_scenes
from adpipe.metrics.sponsors import score_sponsors
from adpipe.metrics.timeline import Scene, Span, iou
from adpipe.tasks.scenes.labelling import SceneRows, Segment, Tag
from adpipe.tasks.sponsors.rows import Sponsor


def guessed(*rows):
    """Each row is (start, end, score) of the tag "x"."""
    segments = [Segment(n, start, end, 1) for n, (start, end, _) in enumerate(rows)]
    return SceneRows([], segments, [Tag(0, a, b, "x", p, p >= 0.5, "trained") for a, b, p in rows])


def scored(truth, predicted):
    answers = [predicted[video] for video in truth]
    guesses = SceneGuesses.of([a.segments for a in answers], [a.tags for a in answers], ["x"])
    return score_scenes(list(truth.values()), guesses, ["x"])


def scores(true_spans, *rows):
    truth = {"v": [Scene(*span, ("x",)) for span in true_spans]}
    return scored(truth, {"v": guessed(*rows)})


def looped_average_precision(truth, guesses, least):
    free = {(video, Span(*s[:2])) for video, scenes in truth.items() for s in scenes if s.tags}
    true_count, hits = len(free), []
    for _, video, span in sorted(guesses, reverse=True):
        best = max(((iou(span, t), t) for v, t in free if v == video), default=(0, None))
        hits.append(best[0] >= least)
        free -= {(video, best[1])} if hits[-1] else set()
    precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return sum(precisions[n:].max() for n, hit in enumerate(hits) if hit) / max(true_count, 1)


@given(st.integers(0, 10**6))
def test_average_map_is_that_of_a_plain_loop(seed):
    random = np.random.default_rng(seed)
    truth, guesses = {}, []
    for video in "abc":
        edges = [0, *np.sort(random.uniform(0, 30, random.integers(4))), 30]
        truth[video] = [Scene(a, b, ("x",) * random.integers(2)) for a, b in pairwise(edges)]
        for scene in truth[video] * 3:
            span = np.sort(np.clip(scene[:2] + random.normal(0, 2, 2), 0, 30))
            guesses.append((random.random(), video, Span(*span)))
    predicted = {v: guessed(*[(*span, p) for p, w, span in guesses if w == v]) for v in truth}
    expected = np.mean([looped_average_precision(truth, guesses, t) for t in IOU_THRESHOLDS])
    assert scored(truth, predicted).avg_map == pytest.approx(expected)


def test_a_guess_over_two_equal_halves_takes_the_free_one():
    result = scores([(0, 5), (5, 10)], (0, 5, 0.9), (0, 10, 0.8))
    assert result.avg_map == pytest.approx((1 + 9 * 0.5) / 10)


def test_time_that_no_scene_covers_is_unknown():
    rows = [(0, 4, 0.9), (4, 10.2, 0.9), (10.2, 20, 0.6), (20, 25, 0.9), (25, 30, 0.9)]
    result = scores([(10, 20), (30, 40)], *rows, (30, 39.8, 0.6), (39.8, 50, 0.9), (50, 60, 0.9))
    assert result.headline() == {"avg_map": 1, "boundary_f1": 1, "scene_f1": 1, "score": 1}


def test_boundaries_pair_as_many_as_can_be():
    truth = [(0, 10), (10, 10.6), (10.6, 20)]
    assert scores(truth, (0, 10.4, 1), (10.4, 11, 1), (11, 20, 1)).boundary_f1 == 1
    assert scores([(0, 0.2), (0.2, 9)], (0, 0.7, 1), (0.7, 9, 1)).boundary_f1 == 0


def test_precision_and_recall_are_of_selected_rows():
    tag = scores([(0, 10), (10, 20), (20, 30)], (0, 10, 0.9), (10, 12, 0.8), (20, 30, 0.1)).by_tag[
        "x"
    ]
    assert (tag.precision, tag.recall, tag.true_count, tag.selected_count) == (0.5, 1 / 3, 3, 2)


def test_plain_average_precision():
    labels, confidence = np.array([1, 0, 0, 1]), np.array([0.9, 0.8, 0.7, 0.6])
    assert average_precision(labels, confidence) == 0.75
    assert average_precision(np.array([1, 0, 0, 0]), np.ones(4)) == 0.25
    both = np.column_stack([labels, np.zeros(4)])
    assert mean_average_precision(both, np.column_stack([confidence] * 2)) == 0.75


def test_sponsor_scores():
    truth = {
        "a": [Span(0, 10), Span(50, 60)],
        "b": [Span(0, 10)],
        "missed": [Span(0, 10)],
        "clean": [],
    }
    predicted = {
        "a": [Sponsor(0, 5, 0.6, True), Sponsor(5, 10, 0.6, True), Sponsor(50, 58, 0.9, False)],
        "b": [Sponsor(0, 10, 0.2, False)],
        "clean": [Sponsor(0, 10, 0.9, True)],
        "no truth": [Sponsor(0, 10, 0.9, True)],
    }
    result = score_sponsors(truth, predicted, dict.fromkeys(truth, 100))
    assert result.iou_by_video == {"a": 0.8, "b": 1, "missed": 0}
    assert (result.mean_iou, result.median_iou) == (pytest.approx(0.6), 0.8)
    assert (result.span_precision, result.span_recall, result.span_f1) == (1 / 3, 1 / 4, 2 / 7)
    assert (result.frame_mean_iou, result.frame_median_iou) == (0.5 / 3, 0)
    assert result.frame_accuracy == 0.9
