"""Rows and features go only when they are known to be unwanted."""

import errno
import os
import shutil

import pytest

from tests.catalogs import all_rows, make_clips, read_table, train_cheap_model, videos

TALK = "1\n00:00:00,000 --> 00:00:03,000\n" + "we walked down to the river and swam " * 6


@pytest.fixture
def clean(run_json, tables):
    return lambda path=tables: run_json("clean", path, "--keep-hours", 0)["objects"]


@pytest.mark.parametrize("fault", ["unmounted", "empty mount point", "scandir", "stat"])
def test_what_could_not_be_listed_is_not_gone(
    labelled, clean, catalog, tables, tmp_path, monkeypatch, fault
):
    make_clips(tmp_path / "disk", 1, first_seed=5)
    (catalog / "more").symlink_to(tmp_path / "disk")
    labelled()
    before = all_rows(tables)
    with monkeypatch.context() as patch:
        if fault in ("scandir", "stat"):  # permissions would not stop root
            real = getattr(os, fault)

            def refuse(path, **keywords):
                if f"more{'/' * (fault == 'stat')}" in str(path):
                    raise PermissionError(errno.EACCES, "Permission denied", path)
                return real(path, **keywords)

            patch.setattr(os, fault, refuse)
        else:
            (tmp_path / "disk").rename(tmp_path / "away")
            if fault == "empty mount point":
                (tmp_path / "disk").mkdir()
        record = labelled("--prune")
    assert (record["pruned"], all_rows(tables), clean()) == (0, before, 0)
    assert [path.startswith(f"{catalog}/more") for path in record["unlisted"]] == [True]
    (catalog / "more").unlink()
    assert (labelled("--prune")["pruned"], clean()) == (1, 4)


def test_a_manifests_missing_file_keeps_its_features(run_json, clean, catalog, tmp_path):
    (catalog / "list.txt").write_text("clip-0.mp4\nclip-1.mp4\n")
    extract = ("extract", catalog / "list.txt", "--store", tmp_path / "store", "--features", "mel")
    run_json(*extract)
    (catalog / "clip-1.mp4").unlink()
    assert (run_json(*extract, "--prune")["failed"], clean(tmp_path / "store")) == (1, 0)


def test_narrowed_tasks_are_accounted_for_and_pruned(run_json, catalog, tables, cheap_model):
    (catalog / "clip-0.srt").write_text(TALK)

    def night(tasks, *flags):
        (catalog / "list.csv").write_text(f"path,tasks\nclip-0.mp4,{tasks}\n")
        run_json("label", catalog / "list.csv", "--out", tables, "--model", cheap_model, *flags)
        row = videos(tables)["clip-0.mp4"]
        return row["sponsor_status"], bool(read_table(tables, "transcripts")), row["warning"]

    assert night("") == ("checked", True, None)
    assert not videos(tables)["clip-0.mp4"]["sponsors_licence"]
    before = all_rows(tables)
    kept = "earlier rows are kept: the manifest no longer asks for sponsors and repeats"
    kept += " (--prune drops them)"
    assert night("scenes") == ("checked", True, kept)
    assert night("scenes", "--prune") == ("not_run", False, None)
    assert (night(""), all_rows(tables)) == (("checked", True, None), before)


def test_superseded_predictions_go_unless_other_tables_hold_them(
    labelled, run_json, clean, catalog, tables, tmp_path, cheap_model
):
    trial = ["--out", tmp_path / "trial", "--store", tables / "_store", "--tasks", "scenes"]
    run_json("label", catalog, *trial, "--model", cheap_model)
    before = all_rows(tables)
    labelled("--model", train_cheap_model(tmp_path / "newer", seed=1))
    assert clean() == 0
    shutil.rmtree(tmp_path / "trial")
    assert clean() == 3
    assert (labelled("--model", "previous")["decoded"], all_rows(tables)) == (0, before)


def test_the_index_of_a_former_catalog_goes(labelled, run_json, clean, catalog, tables):
    (catalog / "list.txt").write_text("clip-0.mp4\n")
    run_json("label", catalog / "list.txt", "--out", tables, "--switch-catalog")
    assert (clean(), len(list(tables.glob("_store/index/*")))) == (1, 1)
    run_json("label", "--out", tables, "--prune")
    assert clean() == 8


def test_training_state_goes(labelled, run_json, clean, tables):
    (tables / "_store/training/shards").mkdir(parents=True)
    old, new = (tables / "_store/training/shards" / name for name in ("old", "new"))
    for path in (old, new):
        path.touch()
    os.utime(old, (0, 0))
    assert run_json("clean", tables)["objects"] == 0  # something is training
    assert clean() == 2


@pytest.mark.parametrize("harm", [lambda path: path.write_bytes(b"PAR1"), os.remove])
def test_clean_waits_until_a_lost_index_is_whole(run_adpipe, run_json, catalog, tmp_path, harm):
    store = tmp_path / "store"
    extract = ("extract", catalog, "--store", store, "--features", "mel")
    run_json(*extract)
    (index,) = store.glob("index/*")
    harm(index)
    for flags in (["--include", "clip-0*"], ["--sample", 1], []):
        refused = run_adpipe("clean", store, "--keep-hours", 0)
        assert (refused.exit_code, str(index) in refused.stderr) == (1, True)
        assert run_json(*extract, *flags)["decoded"] == 0
    assert run_json("clean", store, "--keep-hours", 0)["objects"] == 0
