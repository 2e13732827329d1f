"""What release 0.1.0 stored opens whole, labels, reports and exports."""

import json

import pytest

import adpipe
from adpipe.outputs.exports import FORMATS
from tests.catalogs import read_table

RECIPES = {
    "scenes": ("scenes", "boundary-tag", "segment-tag", "segment", "boundary-segment-tag"),
    "sponsors": ("sponsors", "sponsor-frame", "sponsor-pointer"),
}


def test_the_tables_are_counted_reported_and_exported(stored, run_json, tmp_path):
    tables = stored / "tables"
    status = run_json("status", tables)
    assert (status["ok"], status["failed"], status["rows"]["shots"]) == (6, 1, 48)
    run_json("report", tables, "--out", tmp_path / "report")
    details = "".join(path.read_text() for path in tmp_path.glob("report/*/data/details-*.js"))
    assert details.count('"/9j/') == 48  # a JPEG for each shot
    for name in FORMATS:
        assert run_json("export", name, tables, "--out", tmp_path / name)["files"] > 0, name
    spans = {
        v["videoID"]: v["segments"] for v in json.loads((tmp_path / "sponsorblock").read_text())
    }
    assert spans["dQw4w9WgXcQ"][0]["segment"] == [12, 24]
    truth = ["--truth", stored / "sponsors.csv", "--pred", tables]
    assert run_json("evaluate", "sponsors", *truth)["mean_iou"] > 0.99


def test_the_features_are_read(stored):
    def shape(video, name):
        return adpipe.features(
            stored / "tables/_store", stored / "videos" / video, name
        ).values.shape

    assert shape("two-parts.mp4", "siglip") == (34, 768)
    assert shape("clip-0.mp4", "dino") == (4, 3, 384)
    assert shape("clip-0.mp4", "text") == (48, 384)
    assert shape("sound.mp4", "mel") == (2, 64, 64)


@pytest.mark.parametrize(("task", "recipe"), [(t, r) for t in RECIPES for r in RECIPES[t]])
def test_each_recipes_model_answers_as_it_did(stored, run_json, tmp_path, task, recipe):
    choice = ["--model", stored / "models" / recipe, "--tasks", task, "--include", "clip-*"]
    run_json("label", stored / "videos", "--out", tmp_path / "tables", *choice)
    # On these drawn pictures, 0.1.0's int8 SigLIP itself moved scores by 0.06 from fp32's.
    slack = 0.1 if recipe == "scenes" else 0.05
    for name in ("segments", "tags") if task == "scenes" else ("sponsors",):
        then, now = (
            [row for row in read_table(tables, name) if row["score"] > 0.02]
            for tables in (stored / "answers" / recipe, tmp_path / "tables")
        )
        assert len(then) == len(now) > 0
        for old, new in zip(then, now, strict=True):
            if task == "sponsors":  # naming needed a list then
                old["brand"] = "NordVPN" if recipe == "sponsors" else None
            assert {column: new[column] for column in old} == pytest.approx(old, abs=slack)


def test_a_sponsor_model_is_trained_further_in_its_own_shape(stored, run_json, tmp_path):
    start = ["--init", stored / "models/sponsors", "--epochs", 1, "--set", "written=false"]
    places = ["--store", stored / "tables/_store", "--out", tmp_path / "model"]
    truth = ["--truth", stored / "sponsors.csv", "--runner", "local"]
    run_json("train", "sponsors", stored / "videos", *truth, *start, *places)
    settings = json.loads((tmp_path / "model/model.json").read_text())["settings"]
    assert (settings["version"], settings["commercials"]) == (1, False)
