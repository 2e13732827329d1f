from dataclasses import replace

import numpy as np
import pytest
import torch

from adpipe.errors import InputError
from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.timeline import Scene
from adpipe.models.model import Model, load_model, unprefixed
from adpipe.models.scenes.cues import LONGEST
from adpipe.models.scenes.networks import SceneSettings
from adpipe.models.scenes.pieces import Pieces
from adpipe.recipes import scoring
from adpipe.recipes.scenes import recipe
from adpipe.recipes.scenes.objectives import TilingObjective, agreeing_spans, span_worth
from adpipe.runtimes.network import Device
from adpipe.store.features import FeatureStore
from adpipe.store.location import Location
from adpipe.store.models import starter_model
from adpipe.training.training import Training
from tests.footage import concepts, footage, starter_weights, stored_example, tagged_examples

# These are not what the made-up places show, so only training can get them right.
TAGS = ["sky", "宫格", "a tag of our own"]


@pytest.fixture
def store(tmp_path):
    return FeatureStore(Location.of(tmp_path))


@pytest.fixture(scope="module")
def starter():
    return load_model(starter_model("scenes"))


def trained(store, examples, tags, initial=None, epochs=30):
    training = Training(SceneSettings(epochs=epochs), examples, (), store, tags, initial=initial)
    return Model(training.settings, tags, recipe.train(training).weights, {})


def scores(model, store):
    unseen = tagged_examples(store, 6, TAGS, first_seed=100)
    workers = Training(model.settings, (), (), store).workers
    return scoring.measure("scenes", scoring.predict("scenes", model, unseen, workers), TAGS)


@pytest.mark.parametrize("from_starter", [False, True])
def test_it_learns_scenes_and_tags_for_unseen_videos(store, starter, from_starter):
    examples = tagged_examples(store, 24, TAGS)
    measured = scores(trained(store, examples, TAGS, starter if from_starter else None), store)
    assert measured["boundary_f1"] == 1
    assert measured["avg_map"] > 0.9


def test_known_tags_carry_on_from_the_initial_model_in_any_order_and_language(store, starter):
    model = trained(store, tagged_examples(store, 1, TAGS), TAGS, starter, epochs=1)
    old, new = (m.weights["tagger/weight"] for m in (starter, model))
    sources = [starter.tags.index(tag) for tag in ("sky", "split screen")]
    # One step of Adam moves a weight by its rate at most.
    np.testing.assert_allclose(new, [*old[sources], 0 * old[0]], atol=0.081)
    np.testing.assert_array_equal(
        model.weights["tagger/phrases"][:2], starter.weights["tagger/phrases"][sources]
    )


def test_a_model_cannot_be_trained_further_as_another_version(store, starter):
    first = replace(starter, settings=SceneSettings(version=1))
    with pytest.raises(InputError, match="`version`"):
        trained(store, tagged_examples(store, 1, TAGS), TAGS, first)


def test_tags_without_times_need_a_model_to_start_from(store, starter):
    examples = [
        replace(example, truth=VideoTruth(tags=("sky",)))
        for example in tagged_examples(store, 2, TAGS)
    ]
    with pytest.raises(InputError, match="--init starter"):
        trained(store, examples, TAGS)
    weights = trained(store, examples, TAGS, starter, epochs=2).weights
    assert weights["tagger/bias"][0] > starter.weights["tagger/bias"][starter.tags.index("sky")]
    assert (weights["scorer/edge.weight"] == starter.weights["scorer/edge.weight"]).all()


@pytest.mark.parametrize("shots", [1, 3 * LONGEST])
def test_one_video_of_one_scene_is_enough_to_train_on(store, shots):
    features, truth = footage([1] * shots), VideoTruth((Scene(0, 2.0 * shots, ("sky",)),))
    model = trained(store, [stored_example(store, "one", features, truth)], ["sky"], epochs=3)
    prediction = recipe.model.predictor(model, Device())(footage([1, 1, 2, 2]))
    assert np.isfinite(prediction.tag_scores).all()
    assert prediction.end_s[-1] == 8


def test_time_that_the_truth_leaves_out_may_be_tiled_in_any_way():
    truth = VideoTruth((Scene(0, 4, ()),))
    agrees = agreeing_spans(truth, Pieces.of(footage([1, 1, 2, 3])), 4)
    runs = {(last - k, last) for last, k in np.argwhere(agrees).tolist() if k <= last}
    assert runs >= {(0, 1), (2, 2), (3, 3), (2, 3)}
    assert not runs & {(0, 0), (0, 2), (1, 2), (0, 3)}


def test_a_span_is_worth_its_match_less_a_cost_and_nothing_where_the_truth_is_silent():
    worth = span_worth(VideoTruth((Scene(2, 8, ()),)), Pieces.of(footage([1, 2, 3, 4, 5])), 4)
    runs = {(1, 3): 0.75, (0, 3): 0.25, (1, 2): 1 / 3 - 0.25, (2, 2): -0.25, (0, 0): 0, (4, 4): 0}
    assert {(a, b): worth[b, b - a] for a, b in runs} == pytest.approx(runs)


@pytest.mark.parametrize(("tags", "readings"), [(["混剪"], [[0, 1], [1, 0]]), ([], [[1, 1]] * 2)])
def test_a_scene_is_read_as_a_montage_where_the_truth_says_so(store, tags, readings):
    truth = VideoTruth((Scene(0, 6, ("混剪",)), Scene(6, 12, ())))
    example = stored_example(store, "one", footage([1, 2, 3, 4, 4, 4]), truth)
    objective = TilingObjective(concepts(), 2, {}, np.zeros(1), tags)
    assert next(objective.prepare(example))["agrees"][[2, 5], 2].tolist() == readings


def test_the_tiling_loss_has_the_slope_that_it_claims_and_ignores_padding(store):
    prior = unprefixed("scorer", starter_weights())
    objective = TilingObjective(concepts(), 2, prior, np.zeros(1))
    items = [next(objective.prepare(example)) for example in tagged_examples(store, 3, TAGS)]
    assert len(set(map(objective.length, items))) > 1
    network = objective.network()

    def loss(items):
        batch = {name: torch.tensor(a) for name, a in objective.collate(items, None).items()}
        return objective.loss(network, batch)[0]

    together = loss(items)
    together.backward()
    with torch.no_grad():
        assert together.item() == pytest.approx(sum(loss([i]).item() for i in items), abs=1e-3)
        network.edge.bias += 0.01
        slope = (loss(items) - together) / 0.01
    assert float(slope) == pytest.approx(float(network.edge.bias.grad), abs=0.02)
