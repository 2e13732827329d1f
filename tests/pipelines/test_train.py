import json
import shutil

import av
import numpy as np
import pytest
import timm
import torch

from adpipe.store.location import Location
from adpipe.store.models import ModelFolder, starter_model

VIDEOS = 10

HEADER = "video,start,end"


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """A timm folder, as the hub has them, of a very small ResNet with random weights."""
    folder = tmp_path_factory.mktemp("weights") / "tiny-resnet"
    torch.manual_seed(0)
    timm.models._hub.save_for_hf(timm.create_model("test_resnet"), folder, safe_serialization=True)
    return folder


@pytest.fixture(scope="session")
def sponsored(tmp_path_factory):
    """A folder with videos/, in which sponsored seconds are redder, and their truth as rows."""
    folder, rng, rows = tmp_path_factory.mktemp("sponsored"), np.random.default_rng(0), []
    (folder / "videos").mkdir()
    for number in range(VIDEOS):
        start = int(rng.integers(0, 9))
        end = start + int(rng.integers(3, 6))
        with av.open(str(folder / f"videos/video-{number:05d}.mp4"), "w") as container:
            stream = container.add_stream("libx264", rate=1, width=64, height=36)
            for second in range(int(rng.integers(14, 18))):
                picture = rng.integers(0, 120, (36, 64, 3), np.uint8)
                picture[..., 0] += np.uint8(130 * (start <= second < end))
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            container.mux(stream.encode())
        rows.append(f"video-{number:05d},{start},{end}")
    return folder, rows


@pytest.fixture
def train(sponsored, tiny_backbone, tmp_path, run_adpipe):
    """Runs `adpipe train` with truth made of the given lines. Later flags win over earlier."""
    folder, rows = sponsored

    def run(*flags, recipe="sponsor-frame", lines=(HEADER, *rows), catalog=folder / "videos"):
        (tmp_path / "truth.csv").write_text("\n".join(lines))
        places = ["--truth", tmp_path / "truth.csv", "--out", tmp_path / "model"]
        places += ["--store", folder / "store", "--runner", "local"]
        settings = [f"backbone={tiny_backbone}", "picture_height=32", "backbone_batch_size=8"]
        small = [word for pair in settings for word in ("--set", pair) if "sponsor-" in recipe]
        return run_adpipe("train", recipe, catalog, *places, *small, *flags)

    return run


def json_of(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def card_in(folder):
    return ModelFolder.open(Location.of(folder)).card


def test_the_frame_recipe_learns_and_its_card_tells_how(train, sponsored, tmp_path):
    voted = [f"{row},9" for row in sponsored[1]]  # DeepSponsorBlock's form
    result = train("--folds", 2, "--epochs", 6, "--note", "Generated <b>", lines=voted)
    assert result.exit_code == 0, result.output
    card, readme = card_in(tmp_path / "model"), (tmp_path / "model/README.md").read_text()
    folded = card.metrics["cross_validation"]
    assert folded["videos"] == len(card.trained_on) == 10
    assert folded["frame_mean_iou"] > 0.8
    figure = f"{folded['mean_iou']:.3f} ± {folded['spread']['mean_iou']:.3f}"
    assert card.metrics["videos_per_s"] > 0
    assert 0 <= card.metrics["data_wait_share"] < 1
    for text in (result.stdout, readme):
        assert figure in text
        assert "CC BY-NC-SA 4.0" in text
    assert "adpipe train sponsor-frame videos --truth truth.csv" in readme
    assert "Generated \\<b>" in readme
    assert str(tmp_path.parent) not in readme + (tmp_path / "model/model.json").read_text()

    again = json_of(train("--init", tmp_path / "model", "--out", tmp_path / "next", "--json"))
    assert again["licence"] == card.licence
    assert card_in(tmp_path / "next").settings["epochs"] == 6
    losses = [m["fits"]["frame"]["validation_loss"] for m in (again, card.metrics)]
    assert losses[0] < losses[1]
    other = train("--init", tmp_path / "model", recipe="sponsor-pointer")
    assert (other.exit_code, "of the recipe sponsor-frame" in other.stderr) == (2, True)

    edited = json.loads((tmp_path / "model/model.json").read_text())
    edited["features"]["frames"]["revision"] = 0
    (tmp_path / "model/model.json").write_text(json.dumps(edited))
    stale = train("--init", tmp_path / "model")
    assert (stale.exit_code, "another definition of frames" in stale.stderr) == (2, True)


def test_the_pointer_learns_and_labels(train, sponsored, tmp_path, run_adpipe, run_json):
    folder, rows = sponsored
    lines = [f"{HEADER},split", *(f"{r},{'test' if n < 3 else ''}" for n, r in enumerate(rows))]
    flags = ["--set", "backbone_epochs=6", "--epochs", 7, "--set", "batch_size=2", "--json"]
    trained = json_of(train(*flags, recipe="sponsor-pointer", lines=lines))
    assert (trained["test"]["videos"], trained["licence"]) == (3, "")
    assert trained["test"]["mean_iou"] > 0.6
    assert len(card_in(tmp_path / "model").trained_on) == 7

    label = ["--model", tmp_path / "model", "--tasks", "sponsors", "--store", folder / "store"]
    run_json("label", folder / "videos", "--out", tmp_path / "tables", "--runner", "local", *label)
    (tmp_path / "test.csv").write_text("\n".join([HEADER, *rows[:3]]))
    scored = run_json(
        "evaluate", "sponsors", "--truth", tmp_path / "test.csv", "--pred", tmp_path / "tables"
    )
    assert scored["mean_iou"] == pytest.approx(trained["test"]["mean_iou"])


def test_only_videos_with_truth_are_extracted(train, sponsored, tmp_path):
    folder, rows = sponsored
    shutil.copytree(folder / "videos", tmp_path / "videos")
    (tmp_path / "videos/broken.mp4").write_bytes(b"not a video")
    lines = [HEADER, *rows[:2], "broken,1,2", "absent,1,2"]
    flags = ["--store", tmp_path / "store", "--epochs", 1, "--json"]
    result = train(*flags, lines=lines, catalog=tmp_path / "videos")
    assert [json_of(result)[count] for count in ("unmatched_truth", "left_out")] == [1, 1]
    assert "(absent)" in result.stderr
    assert "(broken.mp4)" in result.stderr
    assert len(list(tmp_path.glob("store/objects/*/*/frames-*"))) == 2


@pytest.mark.parametrize(
    ("flags", "lines", "message"),
    [
        ([], [HEADER, "video-00000,1,2", "video-00001,5,2"], "truth.csv, line 3"),
        ([], [HEADER, "other,1,2"], "none of its videos"),
        ([], [HEADER, "video-00000,,"], "none of the catalog's videos a sponsor"),
        ([], [f"{HEADER},split", "video-00000,1,2,test"], "no video for training"),
        (["--folds", 3], [HEADER, "video-00000,1,2"], "only 1 videos"),
        (["--set", "epoch=3"], [], "epochs=21"),
        (["--set", "epochs"], [], "write key=value"),
        (["--set", "epochs=0"], [], "--set epochs=0: Input should be greater than 0"),
        (["--set", "backbone_rate=nan"], [], "backbone_rate=nan"),
        (["--init", "nowhere"], [], "not a model folder"),
    ],
)
def test_faults_are_reported_before_any_work(train, tmp_path, flags, lines, message):
    result = train("--store", tmp_path / "store", *flags, lines=lines)
    assert result.exit_code == 2
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["truth.csv"]


@pytest.mark.parametrize("name", ["README.md", "model.json", "sub/notes.txt"])
def test_out_spares_what_is_not_a_model(train, tmp_path, name):
    kept = tmp_path / "model" / name
    kept.parent.mkdir(parents=True)
    kept.write_text("{}")
    assert train().exit_code == train("--out", kept).exit_code == 2
    assert [path for path in (tmp_path / "model").rglob("*") if path.is_file()] == [kept]
    assert kept.read_text() == "{}"


def test_settings_can_come_from_the_file(train, sponsored, tiny_backbone, tmp_path, run_adpipe):
    folder, rows = sponsored
    (tmp_path / "truth.csv").write_text("\n".join([HEADER, *rows[:2]]))
    (tmp_path / "adpipe.toml").write_text(f"""
        [train]
        recipe = "sponsor-pointer"
        catalog = "{folder}/videos"
        truth = "{tmp_path}/truth.csv"
        store = "{folder}/store"
        out = "{tmp_path}/model"
        set = ["backbone={tiny_backbone}", "Backbone-Epochs = 1", "rate_factors=0.5, 1", "epochs=9"]
    """)
    json_of(run_adpipe("--config", tmp_path / "adpipe.toml", "train", "--epochs", 1, "--json"))
    settings = card_in(tmp_path / "model").settings
    assert [settings[n] for n in ("backbone_epochs", "rate_factors", "epochs")] == [1, [0.5, 1], 1]


def scaled(rows, factor):
    cells = (row.split(",") for row in rows)
    return [f"{video},{int(start) * factor},{int(end) * factor}" for video, start, end in cells]


@pytest.mark.parametrize(("factor", "cause"), [(1000, "in milliseconds"), (25, "in frames")])
def test_truth_in_other_units_is_refused(train, sponsored, tmp_path, factor, cause):
    result = train(lines=[HEADER, *scaled(sponsored[1], factor)])
    assert result.exit_code == 2
    assert all(part in result.stderr for part in ("truth.csv", "video-0000", cause))
    assert not (tmp_path / "model").exists()


def test_a_mark_may_overrun_a_little_and_one_stray_video_is_left_out(train, sponsored):
    lines = [HEADER, "video-00000,12,21", "video-00001,0,9000", *sponsored[1][2:4]]
    result = train("--epochs", 1, "--json", lines=lines)
    assert json_of(result)["left_out"] == 1
    assert "video-00001.mp4 lasts" in result.stderr


def test_a_caption_file_is_only_as_long_as_its_words(train, tmp_path):
    (tmp_path / "talks").mkdir()
    (tmp_path / "talks/a.srt").write_text("1\n00:00:01,000 --> 00:00:40,000\nBuy a bike today\n")
    flags = ["--store", tmp_path / "store", "--init", "starter", "--epochs", 1]
    for row, is_refused in [("a,30,100", False), ("a,0,32000", True)]:
        result = train(*flags, recipe="sponsors", lines=[HEADER, row], catalog=tmp_path / "talks")
        assert ("in milliseconds" in result.stderr) == is_refused, result.stderr


@pytest.fixture
def train_scenes(train, sponsored, tmp_path):
    def run(tags, *flags, recipe="scenes", unit=1):
        parts = [f"0,{6 * unit},{tags[0]}", f"{6 * unit},{14 * unit},{tags[1]}"]
        lines = [f"video-0000{number},{part}" for number in range(4) for part in parts]
        return train("--epochs", 2, *flags, recipe=recipe, lines=[f"{HEADER},tags", *lines])

    return run


def test_scene_truth_in_milliseconds_is_refused_though_it_starts_at_0(train_scenes):
    result = train_scenes(["day", "night"], unit=1000)
    assert (result.exit_code, "in milliseconds" in result.stderr) == (2, True)


def test_init_keeps_the_tags_that_the_truth_does_not_use(train_scenes, tmp_path):
    starter = starter_model("scenes")

    def weights_of(folder, tag):
        return folder.weights()["tagger/weight"][folder.card.tags.index(tag)].tolist()

    scored = json_of(train_scenes(["night", "室内"], "--init", "starter", "--folds", 2, "--json"))
    model = ModelFolder.open(Location.of(tmp_path / "model"))
    others = [tag for tag in starter.card.tags if tag != "indoor"]
    assert model.card.tags == ["night", "室内", *others]
    assert set(scored["cross_validation"]["by_tag"]) == {"night", "室内"}
    assert all(weights_of(model, tag) == weights_of(starter, tag) for tag in others)
    assert weights_of(model, "室内") != weights_of(starter, "indoor")

    (tmp_path / "tags.txt").write_text("sky\nnight\nindoor\n")
    result = train_scenes(["night", "indoor"], "--init", "starter", "--tags", tmp_path / "tags.txt")
    model = ModelFolder.open(Location.of(tmp_path / "model"))
    assert model.card.tags == ["sky", "night", "indoor"]
    assert weights_of(model, "sky") == weights_of(starter, "sky")
    assert "leaves out 23 of the initial model's tags: outdoor, home" in result.stderr
