import subprocess
import sys

import numpy as np
import pytest

from adpipe.models.scenes import matching
from adpipe.models.scenes.matching import LEAST_CHANCE, Queries, embed_queries, shipped_reference
from adpipe.store.feature_rows import FeatureRows, unit

USUAL = shipped_reference()
THINGS = unit(np.random.default_rng(1).normal(size=(10, 768)))


def queries(things=THINGS):
    return Queries(USUAL.phrase + 0.3 * things[:, None])


def pictures(count):
    """Of nothing in particular."""
    return unit(USUAL.picture + np.random.default_rng(0).normal(0, 0.02, (count, 768)))


def chances_in(shots, *edges_s):
    """Each shot lasts a second."""
    seconds, edges_s = np.arange(len(shots) + 1.0), np.array(edges_s, float)
    siglip = FeatureRows(seconds[:-1], seconds[1:], shots)
    return queries().scene_chances(siglip, edges_s[:-1], edges_s[1:])


@pytest.mark.parametrize("count", [4, 900])
def test_a_thing_in_one_shot_is_in_that_scene_alone_however_long(count):
    shots = pictures(count)
    shots[-2] = unit(shots[-2] + 0.4 * THINGS[3])
    chances = chances_in(shots, 0, 1, count - 1, count)
    assert np.argwhere(chances >= LEAST_CHANCE).tolist() == [[1, 3]]


def test_a_long_video_gains_no_tag_by_its_number_of_shots():
    shots = pictures(900)
    assert chances_in(shots, 0, 900).mean() <= chances_in(shots[:30], 0, 30).mean()


def test_a_chance_depends_on_its_own_picture_and_phrase_alone():
    shots = pictures(5)
    alone = queries(THINGS[2:3]).chances(shots[-1:])
    np.testing.assert_allclose(alone, queries().chances(shots)[-1:, 2:3], rtol=1e-4)


def test_vectors_and_chances_both_put_the_right_picture_first():
    shown = unit(pictures(len(THINGS)) + 0.3 * THINGS)
    for scores in (shown @ queries().vectors.T, queries().chances(shown)):
        assert scores.argmax(axis=0).tolist() == list(range(len(THINGS)))


def test_a_broad_word_needs_less_of_a_match_than_a_rare_one():
    [[broad, rare]] = embed_queries(["animal", "giraffe"]).chances(USUAL.picture[None])
    assert LEAST_CHANCE > broad > 3 * rare


def test_the_reference_is_small_and_search_needs_no_torch():
    assert matching.REFERENCE_FILE.stat().st_size < 3e6
    code = "import sys, adpipe.models.scenes.matching; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
