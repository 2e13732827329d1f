"""docs/tables.md is true of the tables."""

import re
from pathlib import Path

import pytest

from tests.catalogs import SCHEMAS
from tests.outputs.tables import AD, BROKEN, CLEAN

PAGE = (Path(__file__).parents[2] / "docs" / "tables.md").read_text("utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("name", SCHEMAS)
def test_every_column_is_described(name):
    section = PAGE.split(f"## `{name}`")[1].split("\n## ")[0]
    described = re.findall(r"^\| `(\w+)` \| ([\w ]+) \|", section, re.MULTILINE)
    types = [re.sub(r"\[.*|>", "", str(field.type)) for field in SCHEMAS[name]]
    spelled = [kind.replace("<element:", " of") for kind in types]
    assert described == list(zip(SCHEMAS[name].names, spelled, strict=True))


def test_duckdb_queries(sample, monkeypatch):
    monkeypatch.chdir(sample.tables.parent)
    database = pytest.importorskip("duckdb").connect()
    answers = (database.sql(sql).fetchall() for sql in examples("sql"))
    seconds, shares, on_screen, airtime, codes, exposure, failed = answers
    assert airtime == [("Acme", "retail", 1, 3)]
    assert codes == [("ads", "Acme", "BIKES", "acme.com/bikes")]
    assert exposure == [("Acme", "speech", 1, 0.5)]
    assert seconds[0] == ("indoor", 15)
    assert (len(shares), dict(shares)[AD], dict(shares)[CLEAN]) == (4, 0.25, 0)
    assert on_screen == [("Acme", "indoor"), ("Acme", "室内")]
    assert failed == [(BROKEN, "breaks off at 3.2 s")]


def test_pandas_query(sample, monkeypatch):
    monkeypatch.chdir(sample.tables.parent)
    [example], names = examples("python"), {}
    exec(example, names)
    scenes = names["scenes"].set_index(["video_id", "segment_index"])
    assert (len(scenes), scenes.loc[(AD, 0), "tag"]) == (6, ["indoor", "室内"])
