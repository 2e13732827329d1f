import json
import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from adpipe.store.formats import digest
from adpipe.store.location import Location
from adpipe.store.models import ModelCard, ModelFolder
from adpipe.store.tables import new_marker
from adpipe.tasks.sponsors.rows import Sponsor
from adpipe.tasks.tables import open_tables
from tests.outputs.tables import Labelled, write_tables

TALK = "Talk [dQw4w9WgXcQ].mp4"
SCENE_TRUTH = "video,start,end,tags\na,0,4,室内\na,4,12,天空\nb.mp4,0,12,室内\n"


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def tables_of(root, model, cut_s, tag, sponsor_end_s):
    facts = {"scenes_model": model, "sponsors_model": model}
    scenes = [(0, cut_s, 1, {"indoor": 0.9}), (cut_s, 12, 1, {tag: 0.9, "joy": 0.1})]
    videos = [
        Labelled("a.mp4", scenes=scenes, facts=facts),
        Labelled("b.mp4", scenes=[(0, 12, 1, {"indoor": 0.8})], facts=facts),
        Labelled(
            TALK,
            100,
            sponsors=[Sponsor(10, sponsor_end_s, 0.9, True)],
            facts={"sponsors_model": model},
        ),
        Labelled("aaaaaaaaaaa.mp4", facts={"status": "failed", "sponsor_status": "not_run"}),
    ]
    return write_tables(root, "/ads", videos)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return tables_of(tmp_path_factory.mktemp("old"), "first", 4, "sky", 30)


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return tables_of(tmp_path_factory.mktemp("new"), "second", 6, "[bold]cat", 20)


def test_the_competitions_scorer_cases(shared_data, saved, run_json):
    cases = (shared_data / "scorer/cases.jsonl").read_text("utf-8").splitlines()
    assert cases
    for case in map(json.loads, cases):
        truth = saved("truth.json", json.dumps(case["truth"]))
        pred = saved("pred.json", json.dumps(case["submission"]))
        tags = saved("tags.txt", "\n".join(case["tags"]))
        result = run_json("evaluate", "scenes", "--truth", truth, "--pred", pred, "--tags", tags)
        scores = {key: result[key] for key in case["expected"]}
        assert scores == pytest.approx(case["expected"], abs=1e-8), case["name"]


def test_chinese_truth_scores_english_tables(old, saved, run_json):
    result = run_json("evaluate", "scenes", "--truth", saved("t.csv", SCENE_TRUTH), "--pred", old)
    assert (result["score"], result["videos"], list(result["by_tag"])) == (1, 2, ["室内", "天空"])


def test_english_truth_scores_a_chinese_submission_with_scores_as_text(saved, run_json):
    result = [{"segment": [0, 9], "labels": ["室内"], "scores": ["0.9"]}]
    pred = saved("p.json", json.dumps({"a.mp4": {"result": result}}))
    truth = saved("t.csv", "video,start,end,tags\na,0,9,Indoor")
    assert run_json("evaluate", "scenes", "--truth", truth, "--pred", pred)["avg_map"] == 1


def test_missing_and_trained_on_videos_are_reported(tmp_path, saved, run_adpipe):
    tables = open_tables(Location.of(tables_of(tmp_path / "tables", "m", 4, "sky", 30)))
    remembered = new_marker("/ads") | {"models": {"scenes": "m"}}
    tables.remember(remembered)
    card = ModelCard("scenes", "scenes", {}, {}, trained_on=[digest("b.mp4"), digest(TALK)])
    ModelFolder.save(tables.store(remembered).model_folder("m"), card, {})
    truth = saved("t.csv", SCENE_TRUTH + "gone,0,5,天空")
    run = run_adpipe("evaluate", "scenes", "--truth", truth, "--pred", tables.root, "--json")
    result = json.loads(run.stdout)
    assert (result["avg_map"], result["missing_videos"], result["trained_on_videos"]) == (
        0.75,
        1,
        1,
    )
    assert "count as missed: gone" in run.stderr
    assert "were trained on, so the scores are too high: b.mp4" in run.stderr


def test_only_labelled_videos_count_against_the_dump(old, saved, run_json):
    rows = "".join(f"{name},10,20,3,sponsor\n" for name in ("dQw4w9WgXcQ", "a" * 11, "b" * 11))
    dump = saved("dump.csv", "videoID,startTime,endTime,votes,category\n" + rows)
    result = run_json("evaluate", "sponsors", "--truth", dump, "--pred", old)
    assert (result["videos"], result["mean_iou"], result["frame_accuracy"]) == (1, 0.5, 0.9)
    extract = saved("segments.csv", rows.replace(",sponsor", ""))
    result = run_json("evaluate", "sponsors", "--truth", extract, "--pred", old)
    assert (result["missing_videos"], result["median_iou"], result["span_f1"]) == (2, 0, 0.5)


@pytest.mark.parametrize(
    "text",
    [
        "video,start,end\na,10,18",
        "a,10,18",
        "video_id;start_s;end_s;score;selected\na;50;60;0,2;FALSE\na;10;18;0,875;TRUE",
        '[{"videoID": "a", "segments": [{"segment": [10, 18], "category": "sponsor"},'
        '{"segment": [0, 5], "category": "intro"}]}]',
        '{"a": [{"segment": [10, 18]}]}',
    ],
)
def test_sponsor_prediction_files(saved, run_json, text):
    truth = saved("t.csv", "video,start,end\na,10,20")
    result = run_json("evaluate", "sponsors", "--truth", truth, "--pred", saved("p.txt", text))
    assert (result["mean_iou"], result["span_f1"]) == (0.8, 1)


def test_parquet_predictions_alone_or_as_a_table(tmp_path, saved, run_json):
    (tmp_path / "sponsors").mkdir()
    row = {"video_id": "a", "start_s": 10, "end_s": 18, "score": 0.5, "selected": False}
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "sponsors/all.parquet")
    truth = saved("t.csv", "video,start,end\na,10,20")
    for pred in (tmp_path, tmp_path / "sponsors/all.parquet"):
        result = run_json("evaluate", "sponsors", "--truth", truth, "--pred", pred)
        assert (result["mean_iou"], result["span_f1"]) == (0.8, 0)


def submission(segment, labels, scores):
    return json.dumps({"a": {"result": [{"segment": segment, "labels": labels, "scores": scores}]}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (submission([0, 4], ["x", "y"], [1]), "in a, a segment has 2 labels and 1 scores"),
        (submission([0, 4], ["x"], ["nan"]), "in a, a score is nan"),
        (submission([0, 4], ["x"], ["high"]), "'high'"),
        (submission([4, 0], ["x"], [1]), "4 to 0 is not a span"),
        ('{"a": []}', 'in a, expected {"result"'),
        ('{"other": {"result": []}}', "none of its videos"),
    ],
)
def test_bad_submissions(saved, run_adpipe, text, message):
    truth = saved("t.csv", SCENE_TRUTH)
    result = run_adpipe("evaluate", "scenes", "--truth", truth, "--pred", saved("p.json", text))
    assert result.exit_code == 2
    assert message in result.stderr


def test_evaluate_imports_neither_torch_nor_ray_and_prints_under_any_locale(old, saved):
    arguments = ["evaluate", "scenes", "--truth", saved("t.csv", SCENE_TRUTH), "--pred", old]
    command = [sys.executable, "-X", "importtime", "-m", "adpipe", *arguments]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run(
        command, capture_output=True, check=True, env=environment, encoding="utf-8"
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert imported & {"numpy", "torch", "ray"} == {"numpy"}
    assert "室内" in run.stdout


def test_compare(old, new, saved, run_json, run_adpipe):
    truth = saved("t.csv", SCENE_TRUTH)
    result = run_json("compare", old, new, "--truth", truth)
    scenes, sponsors = result["scenes"], result["sponsors"]
    assert (scenes["old_models"], scenes["new_models"]) == (["first"], ["second"])
    assert (scenes["videos"], scenes["changed_videos"], scenes["boundary_agreement"]) == (2, 1, 0)
    assert scenes["agreement"] == 16 / 32
    moves = [(move["tag"], move["gained"], move["lost"]) for move in scenes["moved_tags"]]
    assert sorted(moves[:2]) + moves[2:] == [("[bold]cat", 1, 0), ("sky", 0, 1), ("indoor", 0, 0)]
    change = {"video_id": "a.mp4", "agreement": pytest.approx(4 / 20)}
    assert scenes["most_changed"] == [change | {"gained": ["[bold]cat"], "lost": ["sky"]}]
    assert (sponsors["agreement"], sponsors["most_changed"][0]["video_id"]) == (0.5, TALK)
    assert (result["truth"]["old"]["score"], result["truth"]["new"]["score"]) == (1, 0)
    text = run_adpipe("compare", old, new, "--truth", truth).stdout
    assert all(part in text for part in ("first -> second", "[bold]cat", TALK, "avg_map"))


def test_tables_agree_with_themselves(old, run_json):
    for task in run_json("compare", old, old).values():
        assert (task["agreement"], task["moved_tags"], task["most_changed"]) == (1, [], [])


def test_a_folder_that_is_not_tables(old, tmp_path, saved, run_adpipe):
    truth = saved("t.csv", SCENE_TRUTH)
    for command in (("compare", old), ("evaluate", "scenes", "--truth", truth, "--pred")):
        result = run_adpipe(*command, tmp_path / "typo")
        assert result.exit_code == 2
        assert f"{tmp_path}/typo" in result.stderr
