"""From video files to tables, on the features that need no pretrained encoder."""

import json

import pyarrow.parquet as pq
import pytest

from adpipe.store.location import Location
from adpipe.store.models import ModelFolder
from tests.format_1.conftest import stored  # noqa: F401
from tests.videos import make_video

QUICK = ["--set", "epochs=1", "--set", "hidden=4", "--set", "picture_size=16", "--runner", "local"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ads")
    (folder / "videos").mkdir()
    scenes = [{"segment": [0, 2], "labels": ["室内"]}, {"segment": [2, 3], "labels": ["室外"]}]
    truth = {}
    for seed in range(5):
        make_video(folder / f"videos/{seed}.mp4", shots_s=[1.0, 1.0, 1.0], seed=seed)
        truth[f"{seed}.mp4"] = {"annotations": scenes}
    (folder / "truth.json").write_text(json.dumps(truth))
    return folder


def data(folder):
    return [folder / "videos", "--truth", folder / "truth.json", "--store", folder / "store"]


def test_a_trained_recipe_labels_a_catalog(folder, run_json):
    model, tables = folder / "model", folder / "tables"
    choice = ["--set", "features=length", "--set", "tag_features=mel,image"]
    run_json("train", "boundary-segment-tag", *data(folder), "--out", model, *choice, *QUICK)
    run_json(
        "label", folder / "videos", "--out", tables, "--store", folder / "store",
        "--model", model, "--tasks", "scenes", "--runner", "local",
    )  # fmt: skip
    segments = pq.read_table(tables / "segments").to_pylist()
    assert sum(row["end_s"] - row["start_s"] for row in segments) == pytest.approx(15, abs=0.5)
    assert set(pq.read_table(tables / "tags")["tag"].to_pylist()) == {"室内", "室外"}


def test_ablate_scores_each_video_once_and_prints_both_tables(folder, run_json, run_adpipe):
    command = ["ablate", *data(folder), "--features", "mel", "--folds", 2, *QUICK]
    result = run_json(*command)
    assert (result["scored_videos"], result["folds"]) == (5, 2)
    [tagging], [boundaries] = result["tagging"], result["boundaries"]
    assert (tagging["features"], tagging["epochs"]) == (["mel"], [1, 1])
    _, first, second = run_adpipe(*command).stdout.strip().split("\n\n")
    assert first.startswith("Tagging") and f"{tagging['map']:.4f}" in first
    assert second.startswith("Boundaries") and f"{boundaries['map']:.4f}" in second


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--features", "siglip"], "choose from resnet50, inception, image, mel, ocr"),
        (["--features", "length"], "part of every subset"),
        (["--set", "features=mel"], "every subset of --features"),
        (["--features", "mel", "--folds", 9], "only 5 videos"),
    ],
)
def test_ablate_names_a_wrong_argument(folder, run_adpipe, flags, cause):
    result = run_adpipe("ablate", *data(folder), *flags)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_model_that_marks_no_boundary_is_not_written(folder, run_adpipe, tmp_path):
    command = ["train", "boundary-tag", *data(folder), "--out", tmp_path / "model", *QUICK]
    command += ["--set", "features=length", "--set", "boundary_threshold=0.999"]
    result = run_adpipe(*command, "--epochs", 5)
    assert (result.exit_code, "marks no scene boundary" in result.stderr) == (1, True)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("recipe", ["boundary-segment-tag", "segment"])
def test_a_format_1_model_can_start_a_training(stored, folder, run_json, tmp_path, recipe):  # noqa: F811
    old = stored / "models" / recipe
    flags = ["--init", old, "--epochs", 1, "--set", "rate=1e-9", "--runner", "local"]
    run_json("train", recipe, *data(folder), "--out", tmp_path, *flags)
    before, after = (ModelFolder.open(Location.of(path)).weights() for path in (old, tmp_path))
    added = after.keys() - before.keys()
    assert added and all(abs(after[name]).max() < 1e-6 for name in added)
