"""`adpipe demo`, with the real models."""

import json

import pyarrow.parquet as pq
import pytest

from adpipe.demo import PHRASE
from adpipe.demo.ads import BRUMALO, TARNWICK
from adpipe.demo.catalog import VIDEOS, WEEKEND
from adpipe.demo.film import starts_s


@pytest.fixture(scope="module")
def demo(run_adpipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    (out / "notes.txt").write_text("mine")
    result = run_adpipe("demo", "--out", out)
    assert result.exit_code == 0, result.output
    return out, result.stdout


def rows(out, table):
    return pq.read_table(out / "tables" / table).to_pylist()


def printed_lines(printed, title):
    """Of one part, below its headings."""
    part = printed.partition(f"{title}\n")[2].partition("\n\n")[0]
    return [line.split() for line in part.splitlines()[1:]]


def drawn(name, piece):
    """When a part or a shot is on."""
    parts = VIDEOS[name]
    pieces = parts if piece in parts else [shot for part in parts for shot in part.shots]
    start_s = starts_s(pieces)[pieces.index(piece)]
    return start_s, start_s + piece.seconds


def test_only_the_broken_file_fails(demo):
    out, printed = demo
    statuses = {row["video_id"]: row["status"] for row in rows(out, "videos")}
    assert statuses == dict.fromkeys(VIDEOS, "ok") | {"cut-off-upload.mp4": "failed"}
    assert [line[0] for line in printed_lines(printed, "failed")] == ["cut-off-upload.mp4"]


def test_scenes_begin_on_drawn_cuts_and_are_tagged(demo):
    out, printed = demo
    for name, parts in VIDEOS.items():
        found = {
            round(row["start_s"], 1) for row in rows(out, "segments") if row["video_id"] == name
        }
        assert found <= set(starts_s([shot for part in parts for shot in part.shots]))
    assert len(printed_lines(printed, "Scenes")) == len(rows(out, "segments")) > len(VIDEOS)
    tags = {row["tag"] for row in rows(out, "tags") if row["selected"]}
    assert {"outdoor", "product shot"} <= tags
    assert "outdoor" in printed


def test_each_ad_is_found_with_its_brand_and_code(demo):
    out, printed = demo
    expected = [
        ("night-shift.mp4", BRUMALO, "commercial", "Brumalo", "SUNRISE"),
        ("the-coast.mp4", TARNWICK, "commercial", "Tarnwick", "SUMMIT"),
        ("the-coast.mp4", BRUMALO, "commercial", "Brumalo", "SUNRISE"),
        ("weekend-trip.mp4", WEEKEND[2], "read", "Tarnwick", "LAKE"),
    ]
    ads = [row for row in rows(out, "promotions") if row["selected"]]
    ads.sort(key=lambda row: (row["video_id"], row["start_s"]))
    lines = printed_lines(printed, "Promotions")
    for ad, line, (name, piece, *facts) in zip(ads, lines, expected, strict=True):
        assert [ad[column] for column in ("video_id", "form", "brand", "code")] == [name, *facts]
        assert [line[0], *line[2:]] == [name, *facts]
        slack_s = 1 if ad["form"] == "commercial" else 10  # words have no cut to end on
        assert (ad["start_s"], ad["end_s"]) == pytest.approx(drawn(name, piece), abs=slack_s)


def test_the_ad_that_airs_twice_is_one_clip(demo):
    out, printed = demo
    airings = sorted(rows(out, "repeats"), key=lambda row: row["video_id"])
    assert [row["video_id"] for row in airings] == ["night-shift.mp4", "the-coast.mp4"]
    for row in airings:
        span_s = row["start_s"], row["end_s"]
        assert span_s == pytest.approx(drawn(row["video_id"], BRUMALO), abs=1)
    clips = [line[-1] for line in printed_lines(printed, "more than once")]
    assert clips == [row["clip_id"] for row in airings] == 2 * clips[:1]


def test_the_search_finds_the_coffee(demo):
    results = printed_lines(demo[1], f'"{PHRASE}"')
    assert len(results) == 3
    for name, span, *_ in results:
        start_s, end_s = drawn(name, BRUMALO)
        assert int(start_s) <= int(span.partition("-")[0].removeprefix("0:")) < end_s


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
