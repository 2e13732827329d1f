import os
import shutil
import subprocess
import sys
from itertools import pairwise

import duckdb
import pytest

import adpipe
from adpipe.models.scenes import matching
from adpipe.store.location import Location
from adpipe.store.publishing import Claim
from tests.catalogs import SCHEMAS, all_rows, make_clips, read_table, train_cheap_model, videos
from tests.videos import make_video

TALK = "1\n00:00:00,000 --> 00:00:03,000\n" + "we walked down to the river and {} " * 6 + "\n"


def test_the_tables_read_as_they_stand(labelled, tables):
    counts = {
        name: duckdb.sql(f"select count(*) from '{tables / name}/*.parquet'").fetchall()[0][0]
        for name in SCHEMAS
    }
    assert (counts["videos"], counts["shots"], counts["sponsors"]) == (3, 9, 0)
    spans = [
        (r["start_s"], r["end_s"]) for r in read_table(tables, "segments") if "0" in r["video_id"]
    ]
    assert (spans[0][0], spans[-1][1]) == (0, 3.5)
    assert all(one[1] == other[0] for one, other in pairwise(spans))
    row = videos(tables)["clip-0.mp4"]
    assert (row["width"], row["has_audio"], row["sponsor_status"]) == (64, True, "not_run")
    assert (tables / "_SUCCESS").exists()


def test_python_gives_the_rows_of_the_command(labelled, catalog, tables, cheap_model):
    labels = adpipe.label(catalog / "clip-1.mp4", tasks=["scenes"], models=[cheap_model])
    rows = [row for row in read_table(tables, "tags") if row["video_id"] == "clip-1.mp4"]
    assert [(t.tag, t.score) for t in labels.tags] == [(r["tag"], r["score"]) for r in rows] != []
    (catalog / "bad.mp4").write_text("no")
    with pytest.raises(adpipe.AdpipeError, match=r"bad\.mp4: not a video"):
        adpipe.label(catalog / "bad.mp4", tasks=["scenes"], models=[cheap_model])


def test_a_night_with_nothing_new_loads_nothing(labelled, tables):
    before = {path: path.stat().st_mtime_ns for path in tables.rglob("*.parquet")}
    code = "import sys; from adpipe.cli import main; main(sys.argv[1:], standalone_mode=False); "
    code += "assert not {'ray', 'torch', 'openvino', 'av'} & set(sys.modules)"
    for command in (["label", "--out", tables], ["status", tables]):
        subprocess.run([sys.executable, "-c", code, *command], check=True)
    assert {path: path.stat().st_mtime_ns for path in tables.rglob("*.parquet")} == before


def test_only_what_changed_is_done(labelled, run_json, catalog, tables, tmp_path, cheap_model):
    untouched = videos(tables)["clip-0.mp4"]
    make_clips(catalog, 1, first_seed=7)
    make_video(catalog / "clip-1.mp4", [2.0])
    (catalog / "clip-2.mp4").rename(catalog / "moved.mp4")
    plan = labelled("--dry-run", "--prune")
    assert (plan["reasons"], plan["to_prune"]) == ({"new": 2, "changed": 1}, 1)
    assert len(videos(tables)) == 3
    record = labelled()
    assert (record["done"], record["decoded"], record["skipped"]) == (3, 2, 1)
    assert videos(tables)["clip-0.mp4"] == untouched
    assert "clip-2.mp4" in videos(tables)
    assert labelled("--prune", "--include", "clip-0*")["pruned"] == 1
    run_json(
        "label", catalog, "--out", tmp_path / "new", "--tasks", "scenes", "--model", cheap_model
    )
    assert all_rows(tables) == all_rows(tmp_path / "new")

    assert run_json("clean", tables)["objects"] == 0
    assert run_json("clean", tables, "--keep-hours", 0)["objects"] == 4  # the replaced clip's
    shutil.rmtree(tables / "videos")
    assert labelled()["decoded"] == 0


def test_a_new_model_needs_no_decoding_and_can_be_rolled_back(labelled, tables, tmp_path):
    before = all_rows(tables)
    newer = train_cheap_model(tmp_path / "newer", seed=1)
    record = labelled("--model", newer)
    assert (record["done"], record["decoded"], all_rows(tables) != before) == (3, 0, True)
    shutil.rmtree(newer)
    assert labelled()["done"] == 0
    for _ in range(2):
        labelled("--model", "previous")
        assert all_rows(tables) == before


def test_a_vocabulary_is_remembered(labelled, tables, tmp_path):
    (tmp_path / "tags.txt").write_text("NIGHT\n")
    assert labelled("--tags", tmp_path / "tags.txt")["decoded"] == 0
    (tmp_path / "tags.txt").unlink()
    assert labelled()["done"] == 0
    assert {row["tag"] for row in read_table(tables, "tags")} == {"NIGHT"}


def test_captions_change_the_sponsor_rows_alone(labelled, catalog, tables):
    scenes = read_table(tables, "tags"), videos(tables)["clip-0.mp4"]["scenes_labelled_at"]
    for word in ("swam", "fished"):
        for name in ("clip-0.en.srt", "alone.en.srt"):
            (catalog / name).write_text(TALK.format(*[word] * 6))
        record = labelled("--tasks", "sponsors", "--include", "clip-0*", "--include", "alone*")
        assert (record["done"], record["decoded"]) == (2, 0)
        said = {row["video_id"] for row in read_table(tables, "transcripts") if word in row["text"]}
        assert said == {"clip-0.mp4", "alone"}
    assert "swam" not in str(read_table(tables, "transcripts"))
    assert scenes == (
        read_table(tables, "tags"),
        videos(tables)["clip-0.mp4"]["scenes_labelled_at"],
    )


def test_a_bad_file_is_a_row_and_is_not_tried_every_night(labelled, run_json, catalog, tables):
    good = (catalog / "clip-0.mp4").read_bytes()
    (catalog / "clip-0.mp4").write_bytes(good[:2000])
    (catalog / "empty.mp4").touch()
    assert labelled()["failed"] == 2
    assert videos(tables)["empty.mp4"]["error"] == "the file is empty"
    assert {row["video_id"] for row in read_table(tables, "shots")} == {"clip-1.mp4", "clip-2.mp4"}
    assert [group["count"] for group in run_json("status", tables)["failures"]] == [1, 1]
    again = labelled()
    assert (again["failed"], again["failed_before"], again["runner"]) == (0, 2, None)
    assert labelled("--retry-failed", "--max-failures", 1, status=1)["failed"] == 2
    (catalog / "clip-0.mp4").write_bytes(good)
    assert (labelled()["done"], videos(tables)["clip-0.mp4"]["error"]) == (1, None)


def test_a_bad_file_is_tried_once_for_each_kind_of_work(labelled, run_json, catalog, tables):
    (catalog / "bad.mp4").write_text("no")
    extract = ("extract", catalog, "--store", tables / "_store", "--features", "image")
    nights = [(labelled()["failed"], run_json(*extract)["failed"]) for _ in range(2)]
    assert nights == [(1, 1), (0, 0)]


def test_a_lone_caption_file_gives_way_to_its_media(labelled, catalog, tables):
    (catalog / "talk.en.srt").write_text(TALK)
    labelled()
    assert "talk" in videos(tables)
    shutil.copy(catalog / "clip-0.mp4", catalog / "talk.mp4")
    labelled()
    assert [name for name in videos(tables) if name.startswith("talk")] == ["talk.mp4"]


def test_a_deleted_table_is_written_again(labelled, tables):
    before = all_rows(tables)
    shutil.rmtree(tables / "tags")
    assert (labelled()["decoded"], all_rows(tables)) == (0, before)


def test_a_setting_that_fails_is_not_remembered(labelled, run_adpipe, tables):
    result = run_adpipe("label", "--out", tables, "--features", "ocr", "--ocr-models", "nowhere")
    assert (result.exit_code, labelled()["skipped"]) == (2, 3)


def test_any_characters_in_a_name(labelled, catalog, tables):
    names = ["-a 'b' [c]*?#%41.MP4", "视频\n2.mp4", "concat:x|y.mp4", os.fsdecode(b"caf\xe9.mp4")]
    for name in names[: 3 if sys.platform == "darwin" else 4]:
        shutil.copy(catalog / "clip-0.mp4", catalog / name)
    assert (labelled()["failed"], labelled()["done"]) == (0, 0)
    assert set(names[:3]) <= set(videos(tables))


def test_a_manifests_columns_follow_it_and_a_missing_file_loses_nothing(
    labelled, run_json, catalog, tables
):
    manifest = catalog / "list.csv"
    label = ("label", manifest, "--out", tables)
    manifest.write_text("id,uri,client\nclip-0.mp4,clip-0.mp4,Acme\n../b,clip-1.mp4,\n")
    run_json(*label, "--switch-catalog", "--prune")
    manifest.write_text(manifest.read_text().replace("Acme", "Zenith"))
    assert run_json(*label)["done"] == 1
    assert {i: row["client"] or "" for i, row in videos(tables).items()} == {
        "clip-0.mp4": "Zenith",
        "../b": "",
    }
    before, tags = all_rows(tables), read_table(tables, "tags")
    (catalog / "clip-1.mp4").rename(catalog / "away")
    record = run_json(*label, "--prune")
    assert (record["failed"], record["runner"], read_table(tables, "tags")) == (1, None, tags)
    row = videos(tables)["../b"]
    assert row["status"] == "ok"
    assert row["warning"] == f"earlier rows are kept: {catalog}/clip-1.mp4: no such file"
    assert run_json(*label)["failed_before"] == 1
    (catalog / "away").rename(catalog / "clip-1.mp4")
    assert (run_json(*label)["runner"], all_rows(tables)) == (None, before)


def test_sample_and_max_hours_leave_the_rest(labelled, catalog, tables):
    make_clips(catalog, 12, first_seed=10)
    sampled = labelled("--sample", 2)
    assert (sampled["done"], sampled["left"], len(videos(tables))) == (2, 10, 5)
    timed = labelled("--max-hours", 1e-9)
    assert timed["left"] > 0 < timed["done"] == len(videos(tables)) - 5
    assert labelled()["done"] == timed["left"]


def test_tables_are_guarded(labelled, run_adpipe, catalog, tables, tmp_path):
    before = all_rows(tables)
    other = run_adpipe("label", catalog / "clip-0.mp4", "--out", tables)
    assert (other.exit_code, "another catalog" in other.stderr) == (2, True)
    with Claim(Location.of(tables)):
        assert run_adpipe("label", "--out", tables).exit_code == 3
    for clip in catalog.iterdir():
        clip.unlink()
    assert run_adpipe("label", "--out", tables, "--prune").exit_code == 2
    assert all_rows(tables) == before


def test_a_model_refuses_features_of_another_definition(
    run_adpipe, catalog, tables, cheap_model, tmp_path
):
    card = shutil.copytree(cheap_model, tmp_path / "old") / "model.json"
    card.write_text(card.read_text().replace('"hop": 256', '"hop": 128'))
    result = run_adpipe("label", catalog, "--out", tables, "--model", card.parent)
    assert (result.exit_code, "another definition of the feature mel" in result.stderr) == (2, True)


def test_zero_shot_phrases_and_weights_are_in_the_key(labelled, tmp_path, monkeypatch):
    (tmp_path / "tags.txt").write_text("night\nindoor\n")
    labelled("--tags", tmp_path / "tags.txt")
    for name, changed in (("TEMPLATES", ["a {}"]), ("WEIGHTS", "other/tower")):
        with monkeypatch.context() as patch:
            patch.setattr(matching, name, changed)
            assert labelled("--dry-run")["to_do"] == 3
    assert labelled("--dry-run")["to_do"] == 0
