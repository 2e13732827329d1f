import json

import click
import pytest

from adpipe.cli import main
from adpipe.cli.config import read_defaults


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch, saved):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ADPIPE_CONFIG", raising=False)
    saved("truth.csv", "video,start,end\na,0,10\n")
    saved("half.csv", "video,start,end\na,0,5\n")


def test_tables_win_over_the_top_and_flags_over_both(saved, run_adpipe):
    saved(
        "adpipe.toml",
        'truth = "truth.csv"\npred = "nowhere"\nstore = "for other commands"\n'
        '[evaluate]\ntask = "sponsors"\npred = "half.csv"\njson = true\nmin_votes = 0\n',
    )
    assert json.loads(run_adpipe("evaluate").stdout)["mean_iou"] == 0.5
    assert json.loads(run_adpipe("evaluate", "--pred", "truth.csv").stdout)["mean_iou"] == 1


def test_another_file_whose_paths_start_from_the_working_folder(saved, run_json, monkeypatch):
    file = saved("conf/night.toml", '\ufefftruth = "truth.csv"\r\npred = "half.csv"')
    assert run_json("--config", file, "evaluate", "sponsors")["mean_iou"] == 0.5
    monkeypatch.setenv("ADPIPE_CONFIG", file.url)
    assert run_json("evaluate", "sponsors")["mean_iou"] == 0.5


def test_lists_and_positional_arguments(saved):
    text = 'catalog = "ads"\nout = "t"\ntasks = ["scenes", "sponsors"]\nmodel = "m"\n'
    saved("adpipe.toml", text + 'exclude = ["a", "b"]\nmax-hours = 2')
    parent = click.Context(main)
    parent.invoked_subcommand = "label"
    parent.default_map = read_defaults(parent, main, None)
    given = main.get_command(parent, "label").make_context("label", [], parent).params
    assert (given["catalog"], given["max_hours"]) == ("ads", 2)
    assert (given["tasks"], given["models"]) == (("scenes", "sponsors"), ("m",))
    assert given["exclude"] == ("a", "b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('stor = "s"', "unknown key 'stor'; did you mean 'store'?"),
        ("[lable]", "did you mean 'label'?"),
        ('[label]\npred = "x"', "[label]: unknown key 'pred'"),
        ('[label]\ndevice = "gpu"', "device: 'gpu' is not one of"),
        ('[label]\nprune = "no"', "prune: expected true or false"),
        ("min-votes = true", "min-votes: expected a whole number"),
        ('pred = ["a", "b"]', "pred: expected text in quotes"),
        ('truth = ""', "truth: is empty"),
        ("min-votes = 1\nmin_votes = 2", "set twice"),
        ("\ntruth = a.csv", "line 2"),
    ],
)
def test_mistakes_name_the_file_and_key(saved, run_adpipe, text, message):
    saved("adpipe.toml", text)
    result = run_adpipe("evaluate")
    assert result.exit_code == 2
    assert "adpipe.toml" in result.stderr
    assert message in result.stderr


def test_a_named_file_must_exist(run_adpipe):
    result = run_adpipe("--config", "gone.toml", "evaluate")
    assert (result.exit_code, "gone.toml: no such file" in result.stderr) == (2, True)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_as_notepad_saves_it(saved, run_json, encoding):
    saved("café.csv", "video,start,end\na,0,5\n")
    saved("adpipe.toml", 'truth = "truth.csv"\r\npred = "café.csv"\r\n'.encode(encoding))
    assert run_json("evaluate", "sponsors")["mean_iou"] == 0.5


@pytest.mark.parametrize("setting", ['truth = ["{}"]', '[label]\ndevice = "{}"'])
def test_a_misplaced_address_keeps_its_secret(saved, run_adpipe, setting):
    saved("adpipe.toml", setting.format("https://u:SECRET@cdn.example/a?s=SECRET"))
    result = run_adpipe("evaluate")
    assert (result.exit_code, "SECRET" in result.stderr) == (2, False)
