"""A task that adpipe has never heard of needs one object, and one line in TASKS."""

import sys
from dataclasses import dataclass, field

import pytest

import adpipe.stages.indexing  # noqa: F401 (it notes the tasks on import, so before the toy joins)
from adpipe.tasks import TASKS
from adpipe.tasks.task import Inputs, Task
from tests.catalogs import make_clips, read_table, videos


@dataclass(frozen=True)
class Light:
    start_s: float
    end_s: float
    level: int
    brightest: bool = False


@dataclass(frozen=True)
class LightRows:
    light_status: str = "not_run"
    lights: list[Light] = field(default_factory=list)


class Lighting(Task):
    name, answer, needs_picture = "lighting", LightRows, True

    def inputs(self, settings):
        return Inputs(("colours",))

    def labeller(self, settings, device):
        def label(features):
            colours = features["colours"]
            light = Light(0.0, float(colours.end_s[-1]), int(colours.values.mean()))
            return LightRows("measured", [light])

        return label

    def link(self, settings, catalog):
        lights = {video_id: catalog.predicted(video_id)["lights"] for video_id in catalog.videos}
        top = max(rows["level"] for rows in lights.values())
        for video_id, rows in lights.items():
            yield video_id, {"lights": rows | {"brightest": [rows["level"] == top]}}


@pytest.fixture
def night(run_json, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "toy", type("toy", (), {"TASK": Lighting()}))
    make_clips(tmp_path / "videos", 3)
    return lambda *flags: run_json("label", tmp_path / "videos", "--out", tmp_path / "t", *flags)


def test_it_is_planned_published_linked_pruned_and_shown(night, run_json, tmp_path, monkeypatch):
    monkeypatch.setitem(TASKS, "lighting", "toy:TASK")
    tables = tmp_path / "t"
    assert night("--tasks", "lighting", "--dry-run")["reasons"] == {"new": 3}
    assert (night("--tasks", "lighting")["done"], night()["skipped"]) == (3, 3)
    *_, second, first = sorted(read_table(tables, "lights"), key=lambda row: row["level"])
    assert (first["end_s"], first["brightest"], second["brightest"]) == (3.5, True, False)

    (tmp_path / "videos" / first["video_id"]).unlink()
    assert night("--prune")["pruned"] == 1
    brightest = [row["video_id"] for row in read_table(tables, "lights") if row["brightest"]]
    assert brightest == [second["video_id"]]
    status = run_json("status", tables)
    assert (status["rows"]["lights"], status["light_status"]) == (2, {"measured": 2})


def test_it_joins_tables_that_were_written_without_it(night, tmp_path, monkeypatch, cheap_model):
    night("--tasks", "scenes", "--model", cheap_model)
    tags = read_table(tmp_path / "t", "tags")
    monkeypatch.setitem(TASKS, "lighting", "toy:TASK")
    assert (night()["done"], read_table(tmp_path / "t", "lights")) == (0, [])
    assert {row["light_status"] for row in videos(tmp_path / "t").values()} == {None}
    assert night("--tasks", "lighting")["done"] == len(read_table(tmp_path / "t", "lights")) == 3
    assert read_table(tmp_path / "t", "tags") == tags
