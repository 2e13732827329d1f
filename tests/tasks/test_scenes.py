import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import adpipe
from adpipe.encoders import get_feature, siglip_phrases
from adpipe.models.scenes import programmes
from adpipe.models.scenes.pieces import SLIVER_S
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.stages.keys import Keys
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.models import starter_model
from adpipe.store.tables import LOWEST_SCORE
from adpipe.tasks.scenes import TASK
from adpipe.tasks.scenes.labelling import SceneLabeller, SceneRows
from tests.footage import footage, showing, starter_weights

STARTER = starter_model("scenes")


@pytest.fixture(scope="module")
def label():
    return SceneLabeller(STARTER, None, Device())


@pytest.fixture
def no_text_tower(monkeypatch):
    monkeypatch.setattr(siglip_phrases, "_run_tower", lambda phrases: pytest.fail(f"ran {phrases}"))


def ends_s(rows):
    return [round(segment.end_s, 1) for segment in rows.segments]


def test_the_starter_is_small_english_and_made_from_todays_features():
    assert sum(file.size for file in STARTER.location.files()) < 5e6
    assert all(tag.isascii() for tag in STARTER.card.tags)
    assert "model-labelled" in (STARTER.location / "README.md").read().decode()
    for name, definition in STARTER.card.features.items():
        assert get_feature(name, Settings()).means(definition)


def test_a_new_place_begins_a_scene_but_an_insert_does_not(label):
    assert ends_s(label(footage([1, 1, 1, 2, 2, 2]))) == [6, 12]
    lengths_s = [2, 2, 2, 1, 2, 2, 2]
    same_light = {"colours": footage([1] * 7, lengths_s)["colours"]}
    assert ends_s(label(footage([1, 1, 1, 2, 1, 1, 1], lengths_s) | same_light)) == [13]


@pytest.mark.parametrize("shot_s", [1, 4])
def test_reverse_shots_are_one_scene_whether_quick_or_held(label, shot_s):
    same_light = {"colours": footage([1] * 8, shot_s)["colours"]}
    assert ends_s(label(footage([1, 2] * 4, shot_s) | same_light)) == [8 * shot_s]


def test_quick_unlike_shots_are_one_montage_and_held_ones_are_scenes(label):
    places = [1, 1, 1, *range(10, 16), 2, 2, 2]
    quick = label(footage(places, [2] * 3 + [0.8] * 6 + [2] * 3))
    assert ends_s(quick) == [6, 10.8, 16.8]
    assert "montage" in [tag.tag for tag in quick.tags if tag.segment_index == 1 and tag.selected]
    assert len(label(footage(places, [2] * 3 + [5] * 6 + [2] * 3)).segments) == 8


def test_what_one_brief_shot_shows_counts_for_its_scene(label):
    def chance(features):
        rows = label(features)
        assert len(rows.segments) == 1
        return sum(tag.score for tag in rows.tags if tag.tag == "sky") / rows.segments[0].score

    sky = starter_weights()["tagger/phrases"][STARTER.card.tags.index("sky")]
    plain, with_sky = (footage([1] * 5, [2, 2, 0.4, 2, 2]) for _ in range(2))
    showing(with_sky, [2], sky)
    assert chance(with_sky) > 2 * chance(plain) + 0.02


@given(st.lists(st.tuples(st.integers(0, 5), st.floats(0.04, 20)), min_size=1, max_size=12))
def test_segments_tile_the_picture_and_scores_are_chances(label, shots):
    features = footage(*zip(*shots, strict=True))
    rows = label(features)
    edges_s = [0, *(segment.end_s for segment in rows.segments)]
    assert [segment.start_s for segment in rows.segments] == edges_s[:-1]
    assert edges_s[-1] == features["shots"].end_s[-1]
    assert len(rows.segments) == 1 or np.diff(edges_s).min() >= SLIVER_S
    for tag in rows.tags:
        segment = rows.segments[tag.segment_index]
        assert (tag.start_s, tag.end_s) == (segment.start_s, segment.end_s)
        assert 0 <= tag.score <= segment.score <= 1
        assert tag.selected or tag.score >= LOWEST_SCORE


def test_an_hours_programme_has_a_scene_for_each_place(label, monkeypatch):
    monkeypatch.setattr(programmes, "find_commercials", lambda features: [])
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(60), 15)
    assert len(label(footage(places, rng.uniform(1, 7, len(places)))).segments) == 60


def test_a_file_with_no_picture_has_no_rows(label):
    assert label(dict.fromkeys(["shots", *STARTER.card.features], FeatureRows())) == SceneRows()


def test_shots_carry_their_on_screen_text(label):
    features = footage([1, 2])
    with_text = features | {"ocr": replace(features["shots"], text=["SALE", ""])}
    assert [shot.text for shot in label(with_text).shots] == ["SALE", ""]
    assert [shot.text for shot in label(features).shots] == [None, None]


def test_known_tags_use_the_trained_head_in_the_users_spelling(label, no_text_tower):
    features, spellings = footage([0, 0, 8, 8]), {"home": "家", "office": "OFFICE"}
    found = SceneLabeller(STARTER, ["OFFICE", "家"], Device())(features).tags
    own = [tag for tag in label(features).tags if tag.tag in spellings]
    assert own
    assert set(found) == {replace(tag, tag=spellings[tag.tag]) for tag in own}


def test_only_an_unknown_tag_adds_siglip_to_another_recipes_features():
    card = replace(STARTER.card, features={"resnet50": {}}, tags=["室内"])

    def features(tags):
        settings = Settings(models={"scenes": replace(STARTER, card=card)}, tags=tags)
        return TASK.inputs(settings).features

    assert features(None) == features(["Indoor"]) == ("shots", "resnet50")
    assert features(["indoor", "dog"]) == ("shots", "resnet50", "siglip")


def test_planning_imports_no_torch():
    code = "import sys, adpipe.tasks.scenes; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_phrase_is_embedded_once(request):
    first = siglip_phrases.embed_phrases(["dog", "狗", "volcano"])
    assert first[0] @ first[1] > first[0] @ first[2]
    request.getfixturevalue("no_text_tower")
    np.testing.assert_array_equal(siglip_phrases.embed_phrases(["狗", "狗"]), first[[1, 1]])


def test_zero_shot_tags_find_the_dog_in_a_real_ad(shared_data, tmp_path):
    (tmp_path / "tags.txt").write_text("dog\n狗\nvolcano\n室内\n")
    video = shared_data / "ads/videos/tv-43.mp4"
    result = adpipe.label(video, tasks=["scenes"], tags=tmp_path / "tags.txt")
    selected = {(tag.tag, tag.source) for tag in result.tags if tag.selected}
    assert selected == {("dog", "zero_shot"), ("狗", "zero_shot"), ("室内", "trained")}
    best = max((tag for tag in result.tags if tag.tag == "dog"), key=lambda tag: tag.score)
    assert best.score > max(0.9, result.segments[best.segment_index].score)


def test_scenes_alone_read_captions_but_transcribe_nothing():
    keys = Keys(Settings(models={"scenes": STARTER}))
    assert {"transcript", "text"} <= set(keys.feature_names(["scenes"], has_captions=True))
    assert not {"transcript", "text"} & set(keys.feature_names(["scenes"]))
