"""`adpipe demo`, with the real models."""

import json

import pyarrow.parquet as pq
import pytest

from adpipe.demo.catalog import VIDEOS, WEEKEND, starts_s


@pytest.fixture(scope="module")
def demo(run_adpipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    (out / "notes.txt").write_text("mine")
    result = run_adpipe("demo", "--out", out)
    assert result.exit_code == 0, result.output
    return out, result.stdout


def rows(out, table):
    return pq.read_table(out / "tables" / table).to_pylist()


def test_only_the_broken_file_fails(demo):
    out, printed = demo
    statuses = {row["video_id"]: row["status"] for row in rows(out, "videos")}
    assert statuses == dict.fromkeys(VIDEOS, "ok") | {"cut-off-upload.mp4": "failed"}
    assert "cut-off-upload.mp4\n  failed: " in printed


def test_the_drawn_scenes_are_found_and_tagged(demo):
    out, printed = demo
    for name, scenes in VIDEOS.items():
        found = {round(row["start_s"]) for row in rows(out, "segments") if row["video_id"] == name}
        assert found <= set(starts_s(scenes))
        assert len(found) >= len(scenes) - 1  # a product and its card may count as one
    tags = {row["tag"] for row in rows(out, "tags") if row["selected"]}
    assert {"outdoor", "indoor"} <= tags
    assert "outdoor" in printed


def test_the_sponsor_read_is_found_with_its_brand(demo):
    out, printed = demo
    ads = [row for row in rows(out, "promotions") if row["selected"]]
    bottle, coffee, span = sorted(ads, key=lambda row: row["video_id"])
    assert (span["video_id"], span["brand"], span["code"]) == (
        "weekend-trip.mp4",
        "Tarnwick",
        "LAKE",
    )
    whole = [(ad["start_s"], ad["end_s"], ad["form"], ad["brand"]) for ad in (bottle, coffee)]
    assert whole == [(0, 15, "commercial", "Tarnwick"), (0, 15, "commercial", "Brumalo")]
    read_s = starts_s(WEEKEND)[2], starts_s(WEEKEND)[4]
    assert (span["start_s"], span["end_s"]) == pytest.approx(read_s, abs=4)
    assert "Tarnwick: " in printed


def test_a_second_run_labels_nothing_again_and_spares_other_files(demo, run_adpipe):
    out, _ = demo
    before = rows(out, "videos")
    places = json.loads(run_adpipe("demo", "--out", out, "--json").stdout)
    assert places["tables"] == str(out / "tables")
    assert places["report"] == str(out / "report/index.html")
    assert (out / "report/index.html").stat().st_size
    assert rows(out, "videos") == before
    assert (out / "notes.txt").read_text() == "mine"


def test_a_folder_with_a_catalog_of_its_own_is_refused(run_adpipe, tmp_path):
    (tmp_path / "catalog").mkdir()
    (tmp_path / "catalog/ad.mp4").write_text("mine")
    result = run_adpipe("demo", "--out", tmp_path)
    assert result.exit_code == 2
    assert "not the demo's" in result.stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["catalog", "ad.mp4"]
