"""Whatever is emptied, cut or deleted is made again, and said so."""

import shutil
from pathlib import Path

import pytest

import adpipe
from adpipe.stages import encode, predict
from tests.catalogs import all_rows, read_table, videos
from tests.videos import make_video

HARMS = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-20]),
    "deleted": Path.unlink,
}
harms = pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)


def part_with_rows(tables, name):
    return max((tables / name).iterdir(), key=lambda path: path.stat().st_size)


@harms
def test_objects_are_computed_again(labelled, tables, tmp_path, harm):
    before = all_rows(tables)
    for path in tables.glob("_store/objects/*/*/*"):
        harm(path)
    shutil.rmtree(tables / "videos")
    record = labelled()
    assert (record["done"], record["decoded"], all_rows(tables)) == (3, 3, before)
    assert sum(".arrow: damaged" in line for line in record["repaired"]) == 3 * (
        harm != Path.unlink
    )
    assert labelled()["done"] == 0


def test_what_a_reader_misses_the_next_run_computes(labelled, catalog, tables):
    for path in tables.glob("_store/objects/*/*/mel-*"):
        HARMS["cut"](path)
    asked = tables / "_store", catalog / "clip-0.mp4", "mel"
    with pytest.raises(adpipe.AdpipeError, match=r"mel-.*arrow: damaged"):
        adpipe.features(*asked)
    assert (labelled()["decoded"], len(adpipe.features(*asked))) == (1, 3)


def test_training_computes_damaged_features_again(run_json, catalog, tmp_path):
    truth = [f"clip-{n},{span}" for n in range(3) for span in ("0,1,day", "1,3.5,night")]
    (tmp_path / "truth.csv").write_text("\n".join(["video,start,end,tags", *truth]))
    train = ["train", "boundary-tag", catalog, "--truth", tmp_path / "truth.csv", "--epochs", 2]
    train += ["--store", tmp_path / "store", "--out", tmp_path / "model"]
    train += ["--set", "features=mel,length", "--set", "hidden=4"]
    model = run_json(*train)["model_id"]
    for path in [*tmp_path.glob("store/objects/*/*/*"), *tmp_path.glob("store/training/[cs]*/*")]:
        HARMS["cut"](path)
    assert run_json(*train)["model_id"] == model


@pytest.mark.parametrize("harm", list(HARMS.values())[:2])
@pytest.mark.parametrize("pattern", ["_store/index/*", "_claims/*"])
def test_an_index_or_claim_is_made_again(labelled, tables, pattern, harm):
    before = all_rows(tables)
    (tables / "_claims/1.json").write_text('{"host": "elsewhere", "machine": "m", "pid": 1}' * 2)
    (path,) = tables.glob(pattern)
    harm(path)
    record = labelled()
    assert (record["decoded"], all_rows(tables)) == (0, before)
    assert f"{path}: damaged" in record["repaired"]
    assert (labelled()["repaired"], labelled()["skipped"]) == ([], 3)


def test_other_emptied_files_stop_nothing(labelled, run_json, tables, cheap_model):
    before = all_rows(tables)
    (tables / "_publishing.json").touch()
    for pattern in ("_checked.json", "_runs/*", "_store/*.json", "_store/[um]*/**/*.*"):
        for path in tables.glob(pattern):
            path.write_bytes(b"")
    assert (labelled("--model", cheap_model)["skipped"], all_rows(tables)) == (3, before)
    assert (labelled()["repaired"], run_json("status", tables)["ok"]) == ([], 3)


@harms
@pytest.mark.parametrize("table", ["videos", "tags"])
def test_a_table_file_is_published_again(labelled, run_adpipe, run_json, tables, table, harm):
    before, path = all_rows(tables), part_with_rows(tables, table)
    harm(path)
    assert [str(path) in fault for fault in run_json("status", tables)["faults"]] == [True]
    refused = run_adpipe("export", "csv", tables, "--out", tables.parent / "x.csv")
    assert (refused.exit_code, str(path) in refused.stderr) == (2, True)
    record = labelled()
    assert (record["decoded"], all_rows(tables)) == (0, before)
    assert [str(path) in fault for fault in record["repaired"]] == [True]


def test_rows_are_restored_for_videos_that_this_run_leaves_out(labelled, catalog, tables):
    before = all_rows(tables)
    shutil.rmtree(tables / "segments")
    (catalog / "clip-2.mp4").unlink()
    assert (labelled("--include", "clip-0*")["runner"], all_rows(tables)) == (None, before)


@pytest.mark.parametrize("lost", [["videos"], ["tags", "_store/objects"]])
def test_no_rows_are_left_that_videos_does_not_account_for(labelled, catalog, tables, lost):
    (catalog / "clip-2.mp4").unlink()
    for folder in lost:
        shutil.rmtree(tables / folder)
    labelled()
    with_scenes = {name for name, row in videos(tables).items() if row["scenes_model"]}
    assert with_scenes == {"clip-0.mp4", "clip-1.mp4"}
    for name in ("shots", "segments", "tags"):
        assert {row["video_id"] for row in read_table(tables, name)} == with_scenes


def test_a_resumed_video_encodes_only_what_it_lacks(run_json, tmp_path, monkeypatch):
    long = make_video(tmp_path / "long.mp4", [1.0] * 115, (32, 32), fps=8)
    extract = ("extract", long, "--store", tmp_path / "store", "--features", "image")
    run_json(*extract)
    whole = adpipe.features(tmp_path / "store", long, "image").values
    for path in [*tmp_path.glob("store/objects/*/*/*.[23].*"), *tmp_path.glob("store/index/*")]:
        path.unlink()
    real, parts = encode.Encode._encode, []

    def counted(stage, name, chunks):
        parts.extend(chunk.part for chunk in chunks if name == "image")
        return real(stage, name, chunks)

    monkeypatch.setattr(encode.Encode, "_encode", counted)
    assert (run_json(*extract)["done"], parts) == (1, [2, 3])
    assert (adpipe.features(tmp_path / "store", long, "image").values == whole).all()


def test_an_unexpected_error_keeps_its_traceback(labelled, catalog, monkeypatch):
    def broken_facts(*arguments):
        raise ZeroDivisionError("no facts")

    monkeypatch.setattr(predict, "_facts", broken_facts)
    make_video(catalog / "new.mp4")
    record = labelled()
    assert record["failures"] == {"new.mp4": "ZeroDivisionError: no facts"}
    assert "in broken_facts" in Path(record["log"]).read_text()
