"""An upgrade relabels nothing unasked."""

import os
import shutil

import pyarrow.parquet as pq
import pytest

import adpipe
from adpipe.pipelines.settle import settle
from adpipe.settings import Settings
from adpipe.store.location import Location
from adpipe.tasks.tables import open_tables
from tests.catalogs import SCHEMAS, make_clips, read_table, videos

NEW_COLUMNS = ("adpipe_version", "scenes_licence", "sponsors_licence", "sponsor_evidence")
NEW_COLUMNS += ("scenes_review_key", "sponsors_review_key", "prints_key")
NEW_COLUMNS += tuple(name for name in SCHEMAS["videos"].names if name.startswith("repeats_"))


@pytest.fixture
def night(stored, run_json):
    return lambda *flags: run_json("label", "--out", stored / "tables", *flags)


def good_rows(stored):
    tables = stored / "tables"
    rows = {name: read_table(tables, name) if (tables / name).exists() else [] for name in SCHEMAS}
    ok = (row for row in rows["videos"] if row["status"] == "ok")
    rows = {name: [{"reviewed": None} | row for row in rows[name]] for name in rows}
    return rows | {"videos": [dict.fromkeys(NEW_COLUMNS) | row for row in ok]}


def test_the_first_night_adds_columns_and_tries_the_failed_file_once(stored, night):
    before = good_rows(stored)
    first, second = night(), night()
    assert (first["skipped"], first["failed"], first["older"], first["done"]) == (6, 1, 6, 0)
    assert (second["failed"], second["failed_before"], second["runner"]) == (0, 1, None)
    assert good_rows(stored) == before
    for name, schema in SCHEMAS.items():
        assert {pq.read_schema(part) for part in (stored / "tables" / name).iterdir()} == {schema}


def test_rows_stay_through_a_lost_index_a_touched_file_and_cleaning(stored, night, run_json):
    before = good_rows(stored)
    shutil.rmtree(stored / "tables/_store/index")
    os.utime(stored / "videos/clip-0.mp4")
    assert (night()["decoded"], good_rows(stored)) == (0, before)
    assert run_json("clean", stored / "tables", "--keep-hours", 0)["objects"] == 0


@pytest.mark.parametrize("table", ["tags", "transcripts"])
def test_a_lost_table_comes_back_as_it_was(stored, night, table):
    before = good_rows(stored)
    shutil.rmtree(stored / "tables" / table)
    assert (night()["decoded"], good_rows(stored)) == (0, before)


def test_lost_videos_rows_come_back_with_no_decoding(stored, night):
    before = good_rows(stored)["shots"]
    shutil.rmtree(stored / "tables/videos")
    record = night()
    assert (record["decoded"], record["older"], good_rows(stored)["shots"]) == (0, 6, before)


def test_new_choices_use_the_stored_features(stored, night):
    tags, captions = good_rows(stored)["tags"], stored / "videos/clip-0.en.srt"
    captions.write_text(captions.read_text().replace("garden", "meadow"))
    (stored / "brands.txt").write_text("Nord VPN Ltd, NordVPN, Nord VPN")
    record = night("--brands", stored / "brands.txt")
    assert (record["done"], record["decoded"], record["older"]) == (6, 0, 6)
    assert read_table(stored / "tables", "tags") == tags
    assert {row["brand"] for row in read_table(stored / "tables", "sponsors")} == {"Nord VPN Ltd"}
    assert "meadow" in str(read_table(stored / "tables", "transcripts"))
    assert night("--model", stored / "models/scenes")["decoded"] == 0
    assert night()["done"] == 0


def test_new_videos_and_redo_get_todays_code(stored, night, run_json, run_adpipe, tmp_path):
    make_clips(stored / "videos", 1, first_seed=9)
    assert night()["done"] == 1
    versions = {name: row["adpipe_version"] for name, row in videos(stored / "tables").items()}
    assert (versions["clip-9.mp4"], versions["clip-0.mp4"]) == (adpipe.__version__, None)
    summary = run_adpipe("label", "--out", stored / "tables").stdout
    assert "6 labelled by an older adpipe (--redo" in summary
    assert night("--redo", "--dry-run")["reasons"] == {"labelled by 0.1.0": 6}
    assert night("--redo", "--tasks", "sponsors", "--include", "clip-1*")["older"] == 6
    redone = night("--redo")
    assert (redone["done"], redone["older"], night("--redo")["done"]) == (6, 0, 0)
    assert run_json("status", stored / "tables")["versions"] == {adpipe.__version__: 8}


def test_what_its_report_downloaded_corrects_its_tables(stored, night, saved):
    before, tables = good_rows(stored), stored / "tables"
    ad = next(row for row in before["sponsors"] if row["selected"])
    header = "\ufeffvideo,start,end,tags\r\n"
    ads = saved("sponsors-truth.csv", f'{header}"{ad["video_id"]}",0.5,{ad["end_s"]:.3f},\r\n')
    scenes = saved("scenes-truth.csv", f"{header}clip-0.mp4,0,1,dog\r\n")
    record = night("--corrections", ads, "--corrections", scenes)
    assert (record["done"], record["older"], record["unapplied"]) == (0, 6, 0)
    [row] = read_table(tables, "promotions")
    assert (row["start_s"], row["brand"], row["reviewed"]) == (0.5, ad["brand"], True)
    reviewed = [row for row in read_table(tables, "tags") if row["reviewed"]]
    assert [row["tag"] for row in reviewed] == ["dog"]
    night("--corrections", "none")
    assert good_rows(stored) == before


def test_the_summary_names_a_newer_starter(stored, night, run_adpipe):
    summary = run_adpipe("label", "--out", stored / "tables").stdout
    assert "newer starter for scenes: --model starter --tasks scenes" in summary
    assert night("--model", "starter", "--tasks", "scenes")["newer_starters"] == []


def test_extract_keeps_older_features_until_redo(stored, run_json):
    extract = ["extract", stored / "videos", "--store", stored / "tables/_store"]
    extract += ["--features", "mel", "--include", "sound*"]
    assert [run_json(*extract, *flags)["decoded"] for flags in ([], ["--redo"])] == [0, 1]


def test_its_tables_and_its_store_keep_their_text_model(stored, tmp_path):
    """Or else the text that `extract` reads would no longer reach the tables."""
    old, new = (open_tables(Location.of(folder / "tables")) for folder in (stored, tmp_path))
    store = old.store(old.remembered()).root.url
    runs = (
        settle(old, old.remembered(), store=str(tmp_path / "store"))[0],
        settle(new, None, catalog=str(stored / "videos"), store=store)[0],
        Settings.of(store=store),
    )
    assert {settings.text_model for settings in runs} == {"google-bert/bert-base-chinese"}
