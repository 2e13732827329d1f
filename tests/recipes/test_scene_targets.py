from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.timeline import Scene
from adpipe.recipes.scene_targets import lost_boundaries, scene_targets
from adpipe.store.feature_rows import FeatureRows


def shots_between(*edges_s):
    return FeatureRows(np.array(edges_s[:-1], float), np.array(edges_s[1:], float))


def test_boundaries_go_to_the_nearest_cut():
    scenes = (
        Scene(0, 4.2, ("a",)),
        Scene(4.2, 4.6, ("b",)),
        Scene(4.6, 7.2, ()),
        Scene(7.2, 10, ("b",)),
    )
    truth, shots = VideoTruth(scenes), shots_between(0, 2, 4, 6, 8, 10)
    targets = scene_targets(truth, shots, ["a", "b"])
    assert (targets.first.tolist(), targets.last.tolist()) == ([0, 2, 4], [1, 3, 4])
    assert targets.tags.tolist() == [[1, 0], [0, 0], [0, 1]]
    assert targets.boundary.tolist() == [0, 1, 0, 1]
    assert lost_boundaries(truth, shots) == (2, 3)


def test_time_without_a_scene_is_unknown():
    truth = VideoTruth((Scene(2, 4, ("a",)),), tags=("b",))
    targets = scene_targets(truth, shots_between(*range(7)), ["a", "b"])
    assert targets.run_of_shot.tolist() == [-1, -1, 0, 0, -1, -1]
    assert targets.boundary.tolist() == [0, 1, 0, 1, 0]
    assert targets.boundary_known.tolist() == [False, True, True, True, False]
    assert targets.tags.tolist() == [[1, 1]]


def test_tags_of_the_whole_video_say_nothing_of_boundaries():
    targets = scene_targets(VideoTruth(tags=("b",)), shots_between(0, 1, 2, 3), ["a", "b"])
    assert (targets.first.tolist(), targets.last.tolist()) == ([0], [2])
    assert targets.tags.tolist() == [[0, 1]]
    assert not targets.is_scene.any()
    assert not targets.boundary_known.any()


@given(st.sets(st.integers(0, 60), max_size=12), st.sets(st.integers(0, 70), max_size=8))
def test_runs_are_in_order_and_agree_with_the_boundaries(cuts, edges):
    shots, edges = shots_between(*sorted(cuts)), sorted(edges)
    truth = VideoTruth(tuple(Scene(a, b, ()) for a, b in pairwise(edges) if a % 3))
    targets = scene_targets(truth, shots, [])
    for run, (first, last) in enumerate(zip(targets.first, targets.last, strict=True)):
        assert np.flatnonzero(targets.run_of_shot == run).tolist() == list(range(first, last + 1))
    assert targets.boundary.tolist() == (np.diff(targets.run_of_shot) != 0).tolist()
    lost, total = lost_boundaries(truth, shots)
    assert 0 <= lost <= total
