from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from adpipe.errors import InputError
from adpipe.inputs.video_truth import VideoTruth
from adpipe.media.jpeg import encode_jpeg
from adpipe.metrics.timeline import Scene
from adpipe.models.model import Model
from adpipe.models.shot_encoder import PICTURE_WEIGHTS
from adpipe.models.structuring import StructuringSettings, runs_between_boundaries
from adpipe.recipes import ablation, scoring
from adpipe.recipes.recipe import get_recipe, with_kept_tags
from adpipe.recipes.scene_targets import scene_targets
from adpipe.recipes.structuring import proposal_overlaps
from adpipe.runtimes.network import Device
from adpipe.runtimes.weights import pretrained
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef, FeatureStore, StoredVideo
from adpipe.store.formats import digest
from adpipe.store.location import Location
from adpipe.training.objective import Example
from adpipe.training.training import Training

RECIPES = ["boundary-tag", "segment-tag", "segment", "boundary-segment-tag"]
TAGS = ("red", "green", "blue")
# These ads' scenes end at marks that only the LSTM can learn, so nothing holds it back.
SMALL = StructuringSettings(
    features=["resnet50"], hidden=32, dropout=0, weight_decay=0, epochs=30, batch_size=4, rate=0.005
)


def shots_of(count, values=None):
    return FeatureRows(
        np.arange(count) * 1.0,
        np.arange(count) + 1.0,
        np.zeros(count) if values is None else values,
    )


def stored_ad(store, seed, scenes=3):
    """`resnet50` shows a scene's colour and its ends, `image` its colour. The rest is noise."""
    rng = np.random.default_rng(seed)
    colours = rng.integers(1, 3, scenes).cumsum() % 3
    lengths = rng.integers(1, 4, scenes)
    shown, ends = np.eye(3)[colours.repeat(lengths)], lengths.cumsum()
    pictures = [np.full((24, 24, 3), 255 * colour, np.uint8) for colour in shown]
    marks = [np.isin(np.arange(len(shown)), edge) for edge in (ends - lengths, ends - 1)]
    seen = np.column_stack([shown, *marks])
    values = {
        "shots": None,
        "resnet50": (2 * seen + rng.normal(0, 0.1, seen.shape)).astype(np.float16),
        "image": np.array([encode_jpeg(picture, 90) for picture in pictures], object),
        "ocr": rng.normal(size=(len(shown), 4)).astype(np.float16),
        "mel": rng.normal(size=(len(shown), 64, 64)).astype(np.float16),
        "inception": rng.normal(size=(len(shown), 2048)).astype(np.float16),
    }
    refs = {name: FeatureRef(digest(seed), name, "0") for name in values}
    for name, ref in refs.items():
        store.write(ref, shots_of(len(shown), values[name]))
    spans = zip((ends - lengths).tolist(), ends.tolist(), colours, strict=True)
    truth = VideoTruth(tuple(Scene(start, end, (TAGS[colour],)) for start, end, colour in spans))
    return Example(f"ad-{seed}", truth, StoredVideo(store, digest(seed), refs))


@pytest.fixture(scope="module")
def ads(tmp_path_factory):
    store = FeatureStore(Location.of(tmp_path_factory.mktemp("store")))
    return [stored_ad(store, seed) for seed in range(30)]


@pytest.fixture(scope="module")
def training(ads):
    return Training(SMALL, ads[:20], ads[20:24], ads[0].video.store, TAGS)


def changed(training, **settings):
    return replace(
        training, settings=StructuringSettings(**training.settings.model_dump() | settings)
    )


def trained(name, training):
    result = get_recipe(name).train(training)
    model = Model(training.settings, training.tags, result.weights, result.learned)
    return model, get_recipe(name).model.predictor(model, Device())


def is_right(guess, ad):
    tags = [tuple(np.array(TAGS)[selected]) for selected in guess.selected]
    return list(zip(guess.start_s, guess.end_s, tags, strict=True)) == list(ad.truth.scenes)


@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_finds_the_scenes_and_tags_of_unseen_ads(name, training, ads):
    _, predict = trained(name, training)
    assert sum(is_right(predict(ad.features()), ad) for ad in ads[24:]) >= 4


def edited_ad(store, seed):
    """Like real features, its vectors have a large part in common, and no place is seen twice."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(2, 7, 4)
    places = rng.normal(size=(4, 128)).repeat(lengths, axis=0)
    vectors = (3 + places + rng.normal(size=places.shape)).astype(np.float16)
    refs = {name: FeatureRef(digest("edited", seed), name, "0") for name in ("shots", "resnet50")}
    store.write(refs["shots"], shots_of(len(vectors)))
    store.write(refs["resnet50"], shots_of(len(vectors), vectors))
    edges = pairwise([0, *lengths.cumsum().tolist()])
    truth = VideoTruth(tuple(Scene(start, end, TAGS[:1]) for start, end in edges))
    return Example(f"edited-{seed}", truth, StoredVideo(store, digest("edited", seed), refs))


@pytest.mark.parametrize("seed", [0, 1])
def test_the_defaults_find_boundaries_between_places_that_they_never_saw(seed, training):
    ads = [edited_ad(training.store, number) for number in range(30)]
    training = Training(
        StructuringSettings(features=["resnet50", "length"]),
        ads[:17],
        ads[17:20],
        training.store,
        TAGS,
        seed,
    )
    model, _ = trained("boundary-tag", training)
    predicted = scoring.predict("boundary-tag", model, ads[20:], training.workers)
    assert scoring.measure("scenes", predicted, TAGS)["boundary_f1"] > 0.85


def test_recipes_share_their_trained_submodels(training):
    trained("boundary-tag", training)
    trained("segment-tag", training)
    trained("boundary-segment-tag", replace(training, observer=lambda name, *_: pytest.fail(name)))


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.parametrize("count", [0, 1, 2000])
def test_segments_tile_a_video_of_any_length(name, count, training):
    _, predict = trained(name, training)
    unchanging = shots_of(count, np.tile(np.float16([2, 0, 0, 0, 0]), (count, 1)))
    guess = predict({"shots": unchanging, "resnet50": unchanging})
    assert [0, *guess.end_s] == [*guess.start_s, count]
    assert guess.tag_scores.shape == guess.selected.shape == (len(guess.score), 3)
    assert ((guess.tag_scores >= 0) & (guess.tag_scores <= 1)).all()


def test_each_submodel_has_its_own_features_and_both_cnns_are_trained(training):
    choice = {"boundary_features": ["inception", "length"], "tag_features": ["mel", "image"]}
    training = changed(
        replace(training, train=training.train[:3]), **choice, epochs=1, picture_size=16
    )
    assert set(get_recipe("boundary-tag").features(training.settings)) == {
        "shots", "inception", "image", "mel"
    }  # fmt: skip
    model, _ = trained("boundary-tag", training)

    imagenet = safetensors.numpy.load_file(pretrained(PICTURE_WEIGHTS) / "model.safetensors")
    first_layer = model.weights["tag/encoder.branches.image.resnet.conv1.weight"]
    assert 0.001 < np.abs(first_layer - imagenet["conv1.weight"]).max() < 0.1
    assert model.weights["tag/encoder.branches.mel.layers.1.1.bias"].any()  # it starts at zero
    training_rows = np.concatenate([ad.read("inception").values for ad in training.train])
    pca_mean = model.weights["boundary/encoder.branches.inception.mean"]
    np.testing.assert_allclose(pca_mean, training_rows.mean(0, float), atol=1e-6)

    for kept in Path(training.store.root.url).glob("training/pca/*"):
        kept.write_bytes(b"cut short")
    again, _ = trained("boundary-tag", training)
    np.testing.assert_allclose(again.weights["boundary/encoder.branches.inception.mean"], pca_mean)


@pytest.mark.parametrize("name", ["boundary-tag", "segment"])
def test_init_carries_each_tag_over_to_another_vocabulary(name, training, ads):
    model, before = trained(name, training)
    again = replace(training, initial=model, tags=("blue", "new", "red", "green"))
    _, after = trained(name, changed(again, epochs=1, rate=1e-9))
    old, new = before(ads[25].features()), after(ads[25].features())
    np.testing.assert_allclose(new.tag_scores[:, [2, 3, 0]], old.tag_scores, atol=1e-4)


@pytest.mark.parametrize("name", ["boundary-tag", "segment"])
def test_init_keeps_the_tags_that_it_does_not_train(name, training, ads):
    (model, before), recipe = trained(name, training), get_recipe(name)
    again = replace(training, initial=model, tags=("green",))
    further, _ = trained(name, changed(again, epochs=1, rate=1e-9))
    after = recipe.model.predictor(
        with_kept_tags(further, model, TAGS, recipe.tag_weights), Device()
    )
    old, new = before(ads[25].features()), after(ads[25].features())
    np.testing.assert_allclose(new.tag_scores, old.tag_scores, atol=1e-4)


def test_init_refuses_a_network_of_another_shape(training):
    model, _ = trained("segment", training)
    with pytest.raises(InputError, match="--init"):
        trained("segment", changed(replace(training, initial=model), hidden=5))


def test_a_boundary_counts_from_the_threshold_itself():
    runs = runs_between_boundaries(np.array([0.25, 0.65, 0.9]), 0.65)
    assert runs == [(0, 2, 0.65), (2, 3, 0.65), (3, 4, 0.9)]


def test_proposal_targets_are_ious_by_tag_and_unknown_outside_the_truth():
    truth = VideoTruth((Scene(0, 2, ("red",)), Scene(2, 3, ("blue",))))
    overlaps = proposal_overlaps(scene_targets(truth, shots_of(4), TAGS), shots_of(4), longest=2)
    np.testing.assert_allclose(overlaps[..., 0], [[0.5, 0.5, 0, -1], [1, 1 / 3, -1, -1]], atol=1e-3)
    np.testing.assert_allclose(overlaps[..., 2], [[0, 0, 1, -1], [0, 0.5, -1, -1]])


def test_the_ablations_have_the_papers_subsets():
    features = ["resnet50", "inception", "image", "mel", "ocr"]
    assert len(set(ablation.tagging_subsets(features))) == 31
    boundaries = ablation.boundary_subsets(features)
    assert len(set(boundaries)) == 8
    assert all("resnet50" in subset and "ocr" not in subset for subset in boundaries)


@pytest.mark.parametrize("name", ["tag", "boundary"])
def test_the_ablation_tells_a_useful_feature_from_noise(name, training, ads):
    folds = [(changed(training, epochs=12), ads[24:])]
    useful, noise = (ablation.score_subset(name, (f,), folds).map for f in ("resnet50", "ocr"))
    assert useful > 0.95 and noise < 0.8
