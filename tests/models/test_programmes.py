from dataclasses import replace
from functools import cache
from itertools import pairwise, product

import numpy as np
import pytest

from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.timeline import Scene
from adpipe.models.commercials import Spot
from adpipe.models.model import Model, load_model
from adpipe.models.scenes import programmes
from adpipe.models.scenes.predictor import predictor
from adpipe.models.scenes.programmes import LEARNED, Cuttings
from adpipe.recipes.scenes import recipe
from adpipe.runtimes.network import Device
from adpipe.store.features import FeatureStore
from adpipe.store.location import Location
from adpipe.store.models import starter_model
from adpipe.training.training import Training
from tests.footage import footage, stored_example

BREAD = """To bake bread, mix the flour with warm water, yeast and a spoon of salt. Knead the dough
on the table until it is smooth and springs back. Cover the bowl with a cloth and let it rise for
an hour. Then shape the loaf, dust it with flour and cut the top with a sharp knife. Heat the oven
well, and put a tray of water under the loaf for a crisp crust. Rye and wholemeal flour need more
water than white flour does. A sourdough starter gives a richer taste, but the dough rises slowly.
Let the bread cool on a rack before you slice it, and eat it with butter, cheese or soup. Stale
slices make good toast, or crumbs for frying fish. Rolls bake faster than a loaf, so watch the
oven."""
PLANETS = """Jupiter is the largest planet, and has dozens of moons in orbit around it. A small
telescope shows four of them, and the rings of Saturn too. Mars is red because its rocks are rich
in iron, and rovers have searched its craters for signs of life. Beyond Neptune lies a belt of
comets and dwarf planets. Light from the sun takes hours to get that far, and years to reach the
nearest star. Our galaxy holds billions of stars, and a black hole at its centre. Astronomers
measure how fast distant galaxies move away, and so they know the age of the universe. Probes have
now left the solar system, and still send faint signals back to Earth from deep space."""


@pytest.fixture(autouse=True)
def spots(monkeypatch):
    """The commercials that are found: made-up footage would look like one."""
    found = []
    monkeypatch.setattr(programmes, "find_commercials", lambda features: found)
    return found


@cache
def starter():
    return load_model(starter_model("scenes"))


def boundaries(features, model=None):
    scenes = predictor(model or starter(), Device())(features)
    assert (scenes.start_s[0], scenes.end_s[-1]) == (0, features["siglip"].end_s[-1])
    assert (scenes.end_s - scenes.start_s >= 0.6).all()
    assert ((scenes.score > 0) & (scenes.score <= 1)).all()
    assert (scenes.tag_scores <= scenes.score[:, None] + 1e-6).all()
    return scenes.start_s[1:].round(1).tolist()


def filmed(places, shot_s=4.0):
    """Unlike slides, its pictures never keep still."""
    features = footage(places, shot_s)
    features["colours"].values[::2] += 3
    return features


def painted(features, from_s, to_s, pixels, value):
    steps = slice(round(10 * from_s), round(10 * to_s))
    features["colours"].values.reshape(-1, 144, 3)[steps, pixels] = value
    return features


@pytest.mark.parametrize("shot_s", [1.5, 4, 20])
def test_reverse_shots_stay_in_scenes_of_any_size_at_any_pace(shot_s):
    places = [1, 2] * 40 + [3, 4, 5] * 5 + [6] * 20
    assert boundaries(filmed(places, shot_s)) == [80 * shot_s, 95 * shot_s]


def test_a_scene_of_very_many_shots_keeps_its_score():
    assert predictor(starter(), Device())(filmed([1, 2] * 400, 1.0)).score > [0.9]


def test_jump_cuts_and_cutaways_stay_in_a_talk():
    places = [1, 1, 1, 2, 1, 1, 1, 3, 4, 1, 1, 1, 1, 5, 5, 5, 5, 5, 1, 6, 1, 1, 1]
    is_speaker = np.equal(places, 1)
    talk = filmed(places, np.where(is_speaker, 15, 4))
    talk["dino"].values[is_speaker] = talk["dino"].values[0]  # the camera has not moved
    assert boundaries(talk) == []


def test_a_long_report_between_a_presenters_words_is_no_cutaway():
    assert boundaries(filmed([1] * 4 + [2] * 9 + [1] * 4, 8)) == [32, 104]


def test_a_heading_opens_its_part_of_a_talk_and_a_title_closes_a_scene():
    for after, boundary_s in ((1, 60), (3, 64)):
        features = filmed([1, 1, 2, after, after], [30, 30, 4, 30, 30])
        assert boundaries(painted(features, 60, 64, slice(None), 10)) == [boundary_s]


def test_a_new_slide_is_a_scene_but_a_line_added_to_one_is_not():
    deck = painted(footage([1], 180), 0, 180, slice(None), 250)
    painted(deck, 0, 100, slice(20, 28), 40)
    painted(deck, 50, 100, slice(52, 60), 40)
    assert boundaries(painted(deck, 100, 180, slice(70, 76), 40)) == [100]


def test_a_new_subject_parts_an_unbroken_shot(spoken):
    words, times_s = spoken([BREAD, PLANETS])
    talk = filmed([1], times_s[-1])
    assert boundaries(talk | words) == [pytest.approx(times_s[1], abs=1)]
    assert boundaries(talk) == []


def test_commercials_are_cut_as_ads_and_never_joined_to_the_programme(spots):
    spans = (0.8, 20.8, 1), (60.8, 80.8, 1), (100.8, 120.8, 0.3)
    spots += [Spot(*span, selected=span[2] > 0.5, evidence=()) for span in spans]
    places = [1] * 31 + [2] * 5 + [3] * 5 + [1] * 30
    found = boundaries(filmed(places, [0.8] + [2] * 70))
    assert found == [20.8, 60.8, 70.8, 80.8]


@pytest.mark.parametrize("seed", range(12))
def test_any_video_is_tiled(seed):
    rng = np.random.default_rng(seed)
    count = [1, 2, 3, 60][seed % 4]
    lengths_s = rng.permutation([66, *rng.choice([0.1, 0.5, 0.7, 3, 9], count - 1)])
    features = footage(rng.integers(4, size=count), lengths_s)
    painted(features, 0, [0, 5, 999][seed % 3], slice(None), 0)
    assert len(boundaries(features)) <= count


@pytest.mark.parametrize("seed", range(4))
def test_sums_over_ways_to_cut_agree_with_listing_them(seed):
    rng = np.random.default_rng(seed)
    edges_s, gains = np.cumsum([0, *rng.choice([2, 9, 20, 45], 8)]), rng.normal(0, 2, 7)
    cuttings, takes = Cuttings(edges_s, gains, -0.7), np.array([*product([0, 1], repeat=7)])
    ways = [np.flatnonzero([1, *taken, 1]) for taken in takes]
    short = np.array([np.log(30 / np.diff(edges_s[way])).clip(0).sum() for way in ways])
    scores = takes @ gains - 0.7 * short
    chances = np.exp(scores) / np.exp(scores).sum()
    np.testing.assert_allclose(cuttings.chances[1:-1], chances @ takes)
    assert cuttings.shortness() == pytest.approx(chances @ short)
    best = ways[np.argmax(scores + 0.85 * takes.sum(axis=1))]
    assert cuttings.best().tolist() == best.tolist()

    def match(way):
        starts_s, ends_s, end_s = edges_s[way[:-1]], edges_s[way[1:]], edges_s[best[1]]
        iou = (np.minimum(ends_s, end_s) - starts_s) / np.maximum(ends_s, end_s)
        return (2 * iou - 1).clip(0).sum()

    assert cuttings.match_chance(*best[:2]) == pytest.approx(chances @ [*map(match, ways)])


def test_a_card_without_the_setting_cuts_every_video_as_an_ad():
    folder = starter_model("scenes")
    settings = {name: v for name, v in folder.card.settings.items() if name != "programmes"}
    old = load_model(replace(folder, card=replace(folder.card, settings=settings)))
    features = filmed([1] * 100)
    assert boundaries(features) == []
    assert len(boundaries(features, old)) >= 2


@pytest.mark.parametrize("shots_a_scene", [1, 24])
def test_training_follows_truth_that_is_finer_or_coarser(tmp_path, shots_a_scene):
    """It changes place every twelve shots, and that is where the starter cuts."""

    def video(first):
        return filmed(np.repeat([[first, first + 1], [first + 2] * 2], 6, axis=0).ravel())

    store, edges_s = FeatureStore(Location.of(tmp_path)), np.arange(0, 97, 4 * shots_a_scene)
    truth = VideoTruth(tuple(Scene(a, b, ("sky",)) for a, b in pairwise(edges_s.tolist())))
    examples = [stored_example(store, f"video{n}", video(3 * n), truth) for n in range(6)]
    settings = starter().settings.model_copy(update={"epochs": 1})
    trained = recipe.train(Training(settings, examples, (), store, ["sky"], initial=starter()))
    model = Model(settings, ["sky"], trained.weights, trained.learned)
    assert boundaries(video(30)) == [48]
    assert boundaries(video(30), model) == edges_s[1:-1].tolist()
    for name in (name for name in trained.weights if name.startswith("scorer/")):
        np.testing.assert_array_equal(trained.weights[name], starter().weights[name])
    on_ads = [stored_example(store, "ad", footage([1, 2]), VideoTruth((Scene(0, 4, ("sky",)),)))]
    again = recipe.train(Training(settings, on_ads, (), store, ["sky"], initial=model))
    assert again.learned[LEARNED] == trained.learned[LEARNED]
