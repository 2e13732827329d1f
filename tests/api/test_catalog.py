import inspect
import shutil
import subprocess
import sys

import numpy as np
import pytest

import adpipe
from adpipe.cli.label import label as command
from adpipe.cli.progress import progress_bar
from adpipe.inputs.brands import given_brands
from adpipe.inputs.vocabulary import given_vocabulary
from tests.catalogs import make_clips, read_table


def test_a_catalog_is_labelled_once_and_read(tmp_path, cheap_model, capsys):
    make_clips(tmp_path / "videos", 2)
    out, chosen = tmp_path / "t", {"tasks": "scenes", "model": cheap_model, "tags": ["Night"]}
    plan = adpipe.label_catalog(tmp_path / "videos", out, dry_run=True, **chosen)
    assert (plan.summary["to_do"], out.exists()) == (2, False)
    tables = adpipe.label_catalog(tmp_path / "videos", out, **chosen)
    printed = capsys.readouterr()
    assert (printed.out, "2/2 videos" in printed.err, "2 done" in printed.err) == ("", True, True)
    rows = sorted(read_table(out, "tags"), key=lambda row: row["video_id"])
    assert tables.table("tags").to_pylist() == rows
    assert {row["tag"] for row in rows} == {"Night"}

    assert adpipe.label_catalog(None, out, progress=False).summary["skipped"] == 2
    assert capsys.readouterr().err == ""
    code = "import sys, adpipe; assert len(adpipe.Tables(sys.argv[1]).table('videos')) == 2; "
    code += "assert not {'ray', 'torch', 'openvino', 'av'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, out], check=True)

    (tmp_path / "videos/bad.mp4").write_text("no")
    with pytest.raises(adpipe.AdpipeError, match="too many videos failed"):
        adpipe.label_catalog(None, out, max_failures=0)
    with pytest.raises(adpipe.AdpipeError, match="unknown table 'scenes'"):
        tables.table("scenes")
    shutil.rmtree(out / "tags")
    with pytest.raises(adpipe.AdpipeError, match="missing"):
        tables.table("tags")


def test_every_flag_is_a_keyword():
    flags = {flag.opts[0].lstrip("-").replace("-", "_") for flag in command.params}
    assert flags - inspect.signature(adpipe.label_catalog).parameters.keys() == {"json"}


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"device": "gpu"}, "device: 'gpu' is not one of"),
        ({"sample": 0}, "sample: 0 is not in the range"),
        ({"store": 5}, "store: expected str"),
        ({"tags": []}, "tags: the list is empty"),
        ({"tags": ["dog", None]}, "tags: each is a name, as text, not None"),
        ({"brands": {"Acme": [1]}}, "the aliases of Acme"),
    ],
)
def test_a_wrong_keyword_is_named(tmp_path, keywords, cause):
    with pytest.raises(adpipe.AdpipeError, match=cause):
        adpipe.label_catalog(tmp_path, tmp_path / "t", **keywords)


def test_a_folder_is_no_video_and_no_tables(tmp_path):
    with pytest.raises(adpipe.AdpipeError, match=r"is a folder; use adpipe\.label_catalog"):
        adpipe.label(tmp_path)
    with pytest.raises(adpipe.AdpipeError, match="not a folder of tables"):
        adpipe.Tables(tmp_path)


def test_each_item_of_a_list_is_one_name():
    assert given_vocabulary(np.array([" dog", "Dog", "salt, pepper"])) == ["dog", "salt, pepper"]
    assert given_brands(["Acme, Inc."]) == {"Acme, Inc.": []}
    aliased = {"Acme": "ack me", "acme": ["akmy"], "Bolt": None}
    assert given_brands(aliased) == {"Acme": ["ack me", "akmy"], "Bolt": []}


def test_a_notebook_gets_one_line_that_is_redrawn(monkeypatch, capsys):
    shell = type("ZMQInteractiveShell", (), {})
    monkeypatch.setattr("builtins.get_ipython", shell, raising=False)
    with progress_bar() as bar:
        bar.begin(1, 100)
        bar.advance(100, failed=False)
    _, first, last = capsys.readouterr().err.split("\r")
    assert (first, last[:31], last.count("\n")) == (
        f"{'░' * 20} 1 videos to do",
        f"{'█' * 20} 1/1 videos",
        1,
    )
