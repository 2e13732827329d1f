from dataclasses import replace

import numpy as np
import pytest

from adpipe.errors import InputError
from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.promotions import Ad
from adpipe.metrics.timeline import Span, iou
from adpipe.models.model import Model, load_model
from adpipe.models.sponsors.network import SponsorSettings
from adpipe.recipes.sponsors import recipe
from adpipe.recipes.sponsors.written import KINDS, passages_by_language
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef, FeatureStore, StoredVideo
from adpipe.store.location import Location
from adpipe.store.models import starter_model
from adpipe.training.objective import Example
from adpipe.training.training import Training
from tests.passages import COMMERCIAL, READ, TALK

OWN = (
    "If you want to support the channel, my merch store has new shirts and mugs, and you can join "
    "my Patreon to see every video early. The links are in the description."
)
SHAPES = {"text": (384,), "siglip": (768,), "mel": (64, 64)}


def made_up(seed, names):
    """80 seconds of noise in the named features, each of which shows the read."""
    rng = np.random.default_rng(seed)
    start_s = 4.0 * rng.integers(1, 12)
    features = {}
    for name in names:
        step_s = 1 if name == "text" else 4
        times_s = np.arange(0.0, 80, step_s)
        values = rng.normal(size=(len(times_s), *SHAPES[name]))
        values[(times_s >= start_s) & (times_s < start_s + 20), :48] += 3
        features[name] = FeatureRows(times_s, times_s + step_s, values.astype(np.float16))
    if "text" in names:
        features["transcript"] = FeatureRows(np.arange(80.0), np.arange(1, 81.0), text=["a"] * 80)
    return features, Span(start_s, start_s + 20)


def trained(folder, videos, settings, initial=None):
    return recipe.model.predictor(model_of(folder, videos, settings, initial), Device())


def model_of(folder, videos, settings, initial=None):
    """Each video is its features, and its truth, its one read or None."""
    store, examples = FeatureStore(Location.of(folder)), []
    for number, (features, read) in enumerate(videos):
        refs = {name: FeatureRef(f"{number:04d}", name, "0") for name in features}
        for name, ref in refs.items():
            store.write(ref, features[name])
        video = StoredVideo(store, f"{number:04d}", refs)
        truth = read if isinstance(read, VideoTruth) else VideoTruth((), (read,) if read else ())
        examples.append(Example(str(number), truth, video))
    result = recipe.train(Training(settings, examples, (), store, initial=initial))
    return Model(settings, (), result.weights, result.learned)


def best_iou(found, read):
    top = found.score.argmax()
    return iou(Span(found.start_s[top], found.end_s[top]), read)


def test_text_pictures_and_sound_are_joined_and_any_may_be_missing(tmp_path):
    kinds = [tuple(SHAPES), ("text",), ("siglip", "mel"), tuple(SHAPES)]
    videos = [made_up(seed, kinds[seed % 4]) for seed in range(20)] + [({}, None)]
    settings = SponsorSettings(
        features=tuple(SHAPES), members=1, hidden=16, epochs=10, written=False
    )
    find = trained(tmp_path, videos, settings)
    for names in (tuple(SHAPES), ("text",), ("siglip",), ("mel",)):
        features, read = made_up(100, names)
        assert best_iou(find(features), read) > 0.7, names
    assert len(find({}).score) == 0


def test_the_starter_can_be_given_a_new_feature_and_keeps_what_it_knew(tmp_path, spoken):
    starter = load_model(starter_model("sponsors"))
    changes = {"features": ("text", "mel"), "members": 1, "epochs": 1, "written": False}
    videos = [made_up(seed, ("mel",)) for seed in range(3)]
    find = trained(tmp_path, videos, starter.settings.model_copy(update=changes), starter)
    features, times_s = spoken([TALK[0], READ, *TALK[1:]])
    assert best_iou(find(features), Span(*times_s[1:3])) > 0.7


def test_a_read_that_only_its_words_show_is_learned(tmp_path):
    def video(seed):
        features, read = made_up(seed, ("text",))
        features["text"].values[:] = 0
        said = np.random.default_rng(seed).choice(list("abcd"), 80)
        said[int(read[0]) : int(read[1])] = np.random.default_rng(seed).choice(list("wxyz"), 20)
        features["transcript"] = replace(features["transcript"], text=said.tolist())
        return features, read

    settings = SponsorSettings(members=1, hidden=16, epochs=12, rate=0.01, written=False)
    features, read = video(100)
    find = trained(tmp_path, map(video, range(16)), settings)
    assert best_iou(find(features), read) > 0.7


def with_own_promotion(seed):
    features, read = made_up(seed, ("text",))
    features["text"].values[70:78, 48:96] += 3
    ads = Ad(*read, "sponsor"), Ad(70, 78, "selfpromo")
    return features, VideoTruth(sponsors=(read,), promotions=ads)


def test_truth_with_categories_teaches_self_promotion_and_other_truth_does_not(tmp_path):
    videos = [with_own_promotion(seed) for seed in range(16)]
    settings = SponsorSettings(members=1, hidden=16, epochs=12, written=False)
    features, truth = with_own_promotion(100)
    found = trained(tmp_path, videos, settings)(features)
    assert found.category[found.selected].tolist() == ["sponsor", "selfpromo"]
    edges_s = np.column_stack([found.start_s, found.end_s])[found.selected]
    assert edges_s == pytest.approx(np.array([ad[:2] for ad in truth.promotions]), abs=2)

    paid = [(features, truth.sponsors[0]) for features, truth in videos]
    find = trained(tmp_path, paid, settings.model_copy(update={"epochs": 1}))
    assert "selfpromo" not in find(features).category


def test_the_starter_tells_reads_mentions_commercials_and_self_promotion_apart(spoken):
    find = recipe.model.predictor(load_model(starter_model("sponsors")), Device())
    for said, kind in [
        (READ, ("sponsor", False)),
        ("This video was sponsored by Pebblewise.", ("sponsor", False)),
        (COMMERCIAL, ("sponsor", True)),
        (OWN, ("selfpromo", False)),
    ]:
        features, times_s = spoken([TALK[0], said, *TALK[1:]])
        found = find(features)
        [at] = np.flatnonzero(found.selected)
        assert (found.category[at], found.commercial[at]) == kind
        assert iou(Span(found.start_s[at], found.end_s[at]), Span(*times_s[1:3])) >= 0.5


def test_truth_with_no_categories_leaves_the_starters_self_promotion_as_it_was(tmp_path, spoken):
    features, _ = spoken([*TALK, OWN])

    def own_scores(model):
        found = recipe.model.predictor(model, Device())(features)
        return found.score[found.category == "selfpromo"].tolist()

    model = starter = load_model(starter_model("sponsors"))
    settings = starter.settings.model_copy(update={"members": 1, "epochs": 1, "written": False})
    for _ in range(2):
        model = model_of(tmp_path, [made_up(seed, ("text",)) for seed in range(3)], settings, model)
        assert own_scores(model) == own_scores(starter) != []


def test_a_model_of_version_1_can_be_trained_further_and_keeps_its_version(tmp_path):
    videos = [with_own_promotion(seed) for seed in range(3)]
    settings = SponsorSettings(members=1, hidden=8, epochs=1, written=False, version=1)
    first = model_of(tmp_path, videos, settings)
    found = trained(tmp_path, videos, settings, first)(videos[0][0])
    assert "selfpromo" not in found.category
    with pytest.raises(InputError, match="--set version: the initial model has 1"):
        model_of(tmp_path, videos, settings.model_copy(update={"version": 2}), first)


def test_every_language_has_passages_of_every_kind():
    for language, passages in passages_by_language().items():
        assert {passage.kind for passage in passages} == set(KINDS), language


@pytest.fixture
def captions(tmp_path):
    """Three caption files with a read, one that is nothing else, and one with none."""
    folder, rows = tmp_path / "captions", ["video,start,end"]
    folder.mkdir()
    scripts = [[*TALK[:n], READ, *TALK[n:]] for n in range(3)] + [[READ], TALK]
    for number, script in enumerate(scripts):
        cues = [
            f"{n // 4:02d}:{n % 4 * 15:02d}.000 --> {n // 4:02d}:{n % 4 * 15 + 14}.900\n{passage}"
            for n, passage in enumerate(script)
        ]
        (folder / f"v{number}.en.vtt").write_text("\n\n".join(["WEBVTT", *cues]))
        start_s = 15 * script.index(READ) if READ in script else None
        rows.append(f"v{number},," if start_s is None else f"v{number},{start_s},{start_s + 15}")
    (tmp_path / "truth.csv").write_text("\n".join(rows))
    return folder


def test_train_from_the_starter_then_label_and_evaluate(captions, tmp_path, run_json):
    truth, model, tables = tmp_path / "truth.csv", tmp_path / "model", tmp_path / "tables"
    common = ("--store", tmp_path / "store", "--runner", "local")
    changes = ("--init", "starter", "--epochs", 2, "--set", "members=1")
    card = run_json(
        "train", "sponsors", captions, "--truth", truth, "--out", model, *changes, *common
    )
    assert not card["licence"]
    run_json("label", captions, "--out", tables, "--tasks", "sponsors", "--model", model, *common)
    scores = run_json("evaluate", "sponsors", "--truth", truth, "--pred", tables)
    assert scores["span_f1"] == 1
    assert scores["mean_iou"] > 0.8
