from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adpipe.models.scenes.tiling import best_tiling, choose_scenes, match_chance, span_chances


def every_tiling(pieces, longest):
    """Each as a list of (last, k), the index of its spans."""
    for cuts in product([False, True], repeat=pieces - 1):
        edges = [0, *(n + 1 for n, cut in enumerate(cuts) if cut), pieces]
        if np.diff(edges).max() <= longest:
            yield [(after - 1, after - first - 1) for first, after in pairwise(edges)]


@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 99), st.sampled_from([1, 300]))
def test_chances_and_best_tiling_are_those_of_trying_every_tiling(pieces, longest, seed, spread):
    scores = np.random.default_rng(seed).normal(0, spread, (pieces, longest))
    tilings = list(every_tiling(pieces, longest))
    totals = np.array([sum(scores[span] for span in tiling) for tiling in tilings])
    log_sum = np.logaddexp.reduce(totals)
    expected = np.zeros_like(scores)
    for tiling, total in zip(tilings, totals, strict=True):
        expected[tuple(zip(*tiling, strict=True))] += np.exp(total - log_sum)

    chances, found_log_sum = span_chances(scores[None])
    np.testing.assert_allclose(chances[0], expected, atol=1e-9)
    assert found_log_sum[0] == pytest.approx(log_sum)
    first, last = best_tiling(scores)
    assert list(zip(last, last - first, strict=True)) == tilings[totals.argmax()]


def test_a_span_that_is_nearly_a_sure_scene_earns_part_of_its_chance():
    chances = np.zeros((3, 3))
    chances[1, 1] = chances[2, 0] = 1  # scenes from 0 to 9 s, and from 9 to 10 s
    edges_s = np.array([0.0, 4.0, 9.0, 10.0])
    assert match_chance(chances, edges_s, 0, 1) == 1
    assert match_chance(chances, edges_s, 0, 2) == pytest.approx(0.8)  # IoU 0.9
    assert match_chance(chances, edges_s, 0, 0) == 0  # IoU under 0.5


def test_a_boundary_is_worth_guessing_at_a_little_under_even_odds():
    def scenes(chance):
        chances = np.array([[chance, 0], [chance, 1 - chance]])
        return len(choose_scenes(chances, np.arange(3.0))[0])

    assert [scenes(0.2), scenes(0.45)] == [1, 2]
