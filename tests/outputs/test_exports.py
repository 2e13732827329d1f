"""Each format, read by the program that it is for."""

import csv
import json
import subprocess
import sys

import av
import opentimelineio as otio
import pytest

from adpipe.inputs.truth_files import read_truth
from adpipe.outputs.exports import FORMATS
from adpipe.store.location import Location
from tests.outputs.tables import AD, CLEAN, MARKUP, TALK, Labelled, write_tables

AD_STEM = AD.removesuffix(".mp4")
AD_CHAPTERS = [
    (0, 2, "indoor, 室内"),
    (2, 5, "Sponsor: Acme"),
    (5, 6, "indoor, 室内"),
    (6, 9, "Scene 2"),
    (9, 12, "logo"),
]


@pytest.fixture
def export(run_adpipe, sample, tmp_path):
    def run(name, *options):
        result = run_adpipe("export", name, sample.tables, "--out", tmp_path / name, *options)
        assert result.exit_code == 0, result.output
        return tmp_path / name

    return run


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_submission_scores_as_the_tables_do(export, run_adpipe, sample, tmp_path):
    truth = tmp_path / "truth.csv"
    truth.write_text(
        f'video,start,end,tags\n"{AD}",0,6,outdoor\n"{AD}",6,12,logo|indoor\n'
        f"{CLEAN},0,3,outdoor\n{CLEAN},3,12,indoor\n"
    )
    submission = export("tencent")
    of_tables, of_export = (
        json.loads(run_adpipe("evaluate", "scenes", "--truth", truth, "--pred", p, "--json").stdout)
        for p in (sample.tables, submission)
    )
    for key in ("avg_map", "boundary_f1", "scene_f1", "score"):
        assert of_export[key] == of_tables[key] > 0
    first = json.loads(submission.read_text())[AD]["result"][0]
    assert (first["labels"], first["scores"]) == (["indoor", "室内", "outdoor"], [0.8, 0.6, 0.2])


def test_csv_holds_what_is_selected_and_no_formula(export):
    path = export("csv")
    query = "SELECT kind, start_s, end_s, tags, brand FROM read_csv(?) WHERE video_id = ?"
    assert pytest.importorskip("duckdb").execute(query, [str(path), AD]).fetchall() == [
        ("scene", 0, 6, "indoor|室内", None),
        ("scene", 6, 9, None, None),
        ("scene", 9, 12, "logo", None),
        ("sponsor", 2, 5, None, "Acme"),
    ]
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {f"'{CLEAN}", f"'{MARKUP}"} <= cells
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_any_tag_comes_back_whole_from_csv(run_json, tmp_path):
    tags = ["salt, pepper", "rock|roll", "a; b", '"Hot", cold', "红，白", "=1", "None"]
    scenes = [(n, n + 1, 0.9, {tag: 0.9}) for n, tag in enumerate(tags)]
    scenes.append((7, 12, 0.9, dict.fromkeys(tags, 0.9)))
    tables = write_tables(tmp_path / "tables", tmp_path, [Labelled("a.mp4", scenes=scenes)])
    run_json("export", "csv", tables, "--out", tmp_path / "a.csv")
    truth = read_truth(Location.of(tmp_path / "a.csv"), "scenes").videos["a.mp4"]
    assert [scene.tags for scene in truth.scenes] == [tuple(scene[3]) for scene in scenes]


def test_sponsorblock_json(export):
    found = {v["videoID"]: v["segments"] for v in json.loads(export("sponsorblock").read_text())}
    assert set(found) == {"dQw4w9WgXcQ", "-bcdefghijk", f"{MARKUP}.mp4"}
    assert [(s["segment"], s["videoDuration"]) for s in found["dQw4w9WgXcQ"]] == [([2, 5], 12)]


def test_kodi_edl_marks_commercial_breaks(export):
    folder = export("kodi-edl")
    assert (folder / f"{AD_STEM}.edl").read_text() == "2.000\t5.000\t3\n"
    assert not list(folder.glob("-clean*"))


def test_mpv_plays_the_video_less_its_sponsor(export, program):
    folder = export("mpv-edl")
    quiet = ["--no-config", "--load-scripts=no", "--ytdl=no", "--vo=null", "--ao=null"]
    said = output_of(
        program("mpv"), *quiet, "--frames=1", "--term-playing-msg=length=${=duration}",
        folder / f"{AD_STEM}.mpv.edl",
    )  # fmt: skip
    assert "length=9.000" in said
    assert not list(folder.glob("talk*")) + list(folder.glob("broken*"))


def test_base_url_takes_the_place_of_the_catalog(export):
    folder = export("mpv-edl", "--base-url", "http://127.0.0.1/media/")
    url = "http://127.0.0.1/media/-clean%20%5Baaaaaaaaaaa%5D.mp4"
    assert next(folder.glob("-clean*")).read_text().endswith(f"%{len(url)}%{url},0.000,12.000\n")


def chapters_in(path):
    with av.open(str(path)) as container:
        return [
            (c["start"] * c["time_base"], c["end"] * c["time_base"], c["metadata"]["title"].strip())
            for c in container.chapters()
        ]


def test_ffmpeg_takes_the_chapters(export, program, sample, tmp_path):
    folder, joined = export("ffmetadata"), tmp_path / "joined.mkv"
    output_of(
        program("ffmpeg"), "-i", sample.catalog / AD, "-i", folder / f"{AD_STEM}.ffmetadata",
        "-map_chapters", "1", "-codec", "copy", "-avoid_negative_ts", "disabled", joined,
    )  # fmt: skip
    assert chapters_in(joined) == AD_CHAPTERS
    titles = [title for _, _, title in chapters_in(next(folder.glob("=1*")))]
    assert titles == [MARKUP, f"Sponsor: {MARKUP}", MARKUP]
    assert chapters_in(folder / f"{TALK}.ffmetadata") == [
        (0, 30, "Content"),
        (30, 60, "Sponsor"),
        (60, 3700, "Content"),
    ]


def test_a_browser_reads_the_webvtt_chapters(export, page):
    folder = export("webvtt")
    read_cues = """(text) => new Promise((resolve) => {
        const video = document.createElement("video");
        const element = video.appendChild(document.createElement("track"));
        element.kind = "chapters";
        element.src = URL.createObjectURL(new Blob([text]));
        element.onload = () => resolve([...element.track.cues].map(
            (cue) => [cue.startTime, cue.endTime, cue.getCueAsHTML().textContent]));
        element.track.mode = "hidden";
    })"""

    def cues(pattern):
        return [
            tuple(cue) for cue in page.evaluate(read_cues, next(folder.glob(pattern)).read_text())
        ]

    assert cues("ads/*") == AD_CHAPTERS
    assert cues("=1*")[0] == (0, 6, MARKUP)
    assert cues("talk*")[-1] == (60, 3700, "Content")


def test_otio_reads_the_timeline(export, sample):
    timeline = otio.adapters.read_from_file(str(export("otio") / f"{AD_STEM}.otio"))
    clips = list(timeline.find_clips())
    ranges = [clip.source_range for clip in clips]
    assert [
        (span.start_time.to_seconds(), span.end_time_exclusive().to_seconds(), clip.name)
        for span, clip in zip(ranges, clips, strict=True)
    ] == AD_CHAPTERS
    assert [len(clip.markers) for clip in clips] == [0, 1, 0, 0, 0]
    assert clips[0].media_reference.target_url == (sample.catalog / AD).as_uri()


@pytest.mark.parametrize("name", FORMATS)
def test_tables_with_no_rows(run_adpipe, tmp_path, name):
    tables = write_tables(tmp_path / "tables", tmp_path, [])
    result = run_adpipe("export", name, tables, "--out", tmp_path / "out", "--json")
    assert json.loads(result.stdout)["files"] == (tmp_path / "out").is_file()


def test_wrong_arguments_are_named(run_adpipe, sample, tmp_path):
    (tmp_path / "file").touch()
    for arguments, cause in [
        (("csv", tmp_path, "--out", tmp_path / "x.csv"), "not a folder of tables"),
        (("csv", sample.tables, "--out", tmp_path), "is a folder"),
        (("otio", sample.tables, "--out", tmp_path / "file"), "is a file"),
        (("otio", sample.tables, "--out", tmp_path, "--base-url", "s3://b"), "give an http"),
    ]:
        result = run_adpipe("export", *arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.output


def test_from_a_bucket_to_a_bucket(run_adpipe, sample, s3):
    tables = write_tables(f"{s3}/tables", f"{s3}/videos", sample.videos)
    for command in (("export", "kodi-edl"), ("report",)):
        assert run_adpipe(*command, tables, "--out", f"{s3}/out").exit_code == 0
    out = Location.of(f"{s3}/out")
    assert (out / f"{AD_STEM}.edl").read() == b"2.000\t5.000\t3\n"
    assert b"/9j/" in (out / "adpipe-report/data/details-0.js").read()  # how a JPEG starts


def test_exports_import_neither_torch_nor_ray(sample, tmp_path):
    script = f"""
import sys
from adpipe.cli import main
for name in {list(FORMATS)}:
    main(["export", name, sys.argv[1], "--out", f"{{sys.argv[2]}}/{{name}}"], standalone_mode=False)
print(sorted({{"pyarrow", "ray", "torch"}} & set(sys.modules)))
"""
    assert output_of(sys.executable, "-c", script, sample.tables, tmp_path).endswith(
        "['pyarrow']\n"
    )
