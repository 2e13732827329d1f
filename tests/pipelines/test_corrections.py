import random
import shutil
import subprocess
import sys
from functools import partial
from itertools import pairwise

import pytest

import adpipe
from adpipe.outputs.sponsorblock import SkipIndex
from adpipe.stages.publish import Publisher, predicted_rows
from adpipe.store.location import Location
from adpipe.tasks.tables import open_tables
from tests.catalogs import all_rows, make_clips, read_table, upload, videos

SCENES = "\ufeffvideo,start,end,tags,content_hash\r\n"
ADS = "video,start,end,category,brand,code,url\n"
TALK = "talk [dQw4w9WgXcQ]"


def rows_of(tables, name, video_id, *columns, **equal):
    rows = (row for row in read_table(tables, name) if row["video_id"] == video_id)
    wanted = (row for row in rows if row.items() >= equal.items())
    return [tuple(row[column] for column in columns) for row in wanted]


def test_scenes_tile_and_keep_the_candidates_of_unchanged_ones(labelled, tables, saved, run_json):
    before = all_rows(tables)
    assert {row["reviewed"] for name in ("shots", "tags") for row in read_table(tables, name)} == {
        False
    }
    own = rows_of(tables, "segments", "clip-1.mp4", "start_s", "end_s")
    text = SCENES + "clip-0,0.2,1,NIGHT|dog,\nclip-0,2,3.6,,\n"
    file = saved("a.csv", text + "".join(f"clip-1,{a:.3f},{b:.3f},cat,\n" for a, b in own))
    candidates = rows_of(tables, "tags", "clip-1.mp4", "start_s", "tag", selected=False)
    assert labelled("--corrections", file, "--dry-run")["to_correct"] == 2
    assert all_rows(tables) == before
    assert labelled("--corrections", file)["reviewed"] == 2
    assert rows_of(tables, "segments", "clip-0.mp4", "start_s", "end_s", "score", "reviewed") == [
        (0, 1, 1, True),
        (1, 2, 0, True),
        (2, 3.5, 1, True),
    ]
    assert rows_of(tables, "tags", "clip-0.mp4", "end_s", "tag", "reviewed", selected=True) == [
        (1, "night", True),
        (1, "dog", True),
    ]
    kept = rows_of(tables, "tags", "clip-1.mp4", "start_s", "tag", reviewed=False)
    assert kept == candidates != []
    assert run_json("evaluate", "scenes", "--truth", file, "--pred", tables)["reviewed_videos"] == 2

    stamps = {path: path.stat().st_mtime_ns for path in tables.rglob("*.parquet")}
    code = "import sys, adpipe; adpipe.label_catalog(None, sys.argv[1], corrections=sys.argv[2]); "
    code += "assert not {'ray', 'torch', 'openvino', 'av'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, tables, file.url], check=True)
    assert {path: path.stat().st_mtime_ns for path in tables.rglob("*.parquet")} == stamps
    assert labelled("--corrections", "none", "--include", "clip-1*")["reviewed"] == 1
    assert (labelled("--corrections", "none")["reviewed"], all_rows(tables)) == (0, before)


def test_what_cannot_be_applied_is_named(labelled, catalog, tables, saved, run_adpipe):
    for text, cause in (
        (SCENES + "clip-0,0,3500,dog,", "in clip-0.mp4, 0 to 3500 lies past the video's end"),
        (ADS + "clip-0,0,2,sponsor,A\nclip-0,1,3,sponsor,B", "1 to 3 s overlaps the one from 0"),
        (ADS + "clip-0,0,2,sponser,A", "line 2: the category is sponsor or selfpromo"),
        ("clip-0,0,2", "corrections need the header"),
    ):
        result = run_adpipe("label", "--out", tables, "--corrections", saved("a.csv", text))
        assert (result.exit_code, "a.csv" in result.stderr) == (2, True)
        assert cause in result.stderr
    (catalog / "bad.mp4").write_text("no")
    rows = "bad,0,1,a,\nclip-0,,,a,\nclip-1,0,1,a,old\nclip-9.mp4,0,1,a,\n"
    file = saved("a.csv", SCENES + rows + ADS + "clip-2,1,2,sponsor\n")
    assert labelled("--corrections", file)["corrections"] == [
        "bad.mp4: its correction of scenes waits, since the video failed",
        "clip-0.mp4: its correction of scenes is dropped: it gives no scene with times",
        "clip-1.mp4: its correction of scenes has lapsed, since the video's file is not the one "
        "that was reviewed",
        "clip-9.mp4: its correction of scenes waits, since the tables have no such video",
        "clip-2.mp4: its correction of sponsors waits for a run that labels the video's sponsors",
    ]
    make_clips(catalog, 1, first_seed=9)
    summary = run_adpipe("label", "--out", tables).stdout
    assert "1 reviewed\n  1 corrections not applied" in summary
    assert "clip-1.mp4: its correction of scenes has lapsed" in summary


def test_a_withdrawal_outlasts_a_lost_prediction(labelled, tables, saved):
    before = all_rows(tables)
    labelled("--corrections", saved("a.csv", SCENES + "clip-0,0,3.5,dog,"))
    for file in (tables / "_store").rglob("scenes-*.arrow"):
        file.write_text("")
    labelled("--corrections", "none")
    assert (labelled()["reviewed"], all_rows(tables)) == (0, before)


def test_in_a_bucket_and_on_a_cluster(s3, ray_cluster, run_json, catalog, cheap_model):
    """They wait for rows that Ray's workers make, and are then read back from the bucket."""
    upload(sorted(catalog.iterdir())[:2], f"{s3}/videos")
    tables, file = f"{s3}/tables", Location.of(f"{s3}/reviews/a.csv")
    file.write(f"{SCENES}clip-0,0,1,dog,\nclip-0.mp4,1,3.5,cat,\n".encode())
    label = partial(run_json, "label", f"{s3}/videos", "--out", tables, "--tasks", "scenes")
    record = label("--model", cheap_model, "--corrections", file, "--runner", "ray")
    assert (record["runner"], record["reviewed"]) == ("ray", 1)
    chosen = partial(rows_of, tables, "tags", "clip-0.mp4", "tag", "reviewed", selected=True)
    assert chosen() == [("dog", True), ("cat", True)]

    file.remove()
    Location.of(f"{tables}/_corrections.parquet").remove()
    assert (label()["reviewed"], chosen()) == (1, [("dog", True), ("cat", True)])
    assert label("--corrections", "none")["reviewed"] == 0
    assert not any(reviewed for _, reviewed in chosen())


@pytest.mark.parametrize("seed", [3])
def test_the_life_of_corrections(labelled, catalog, tables, saved, tmp_path, seed):
    """Whatever happens, a video shows the latest correction of its present file, or the model."""
    chance, ids = random.Random(seed), ["clip-0.mp4", "clip-1.mp4"]
    contents = [file.read_bytes() for file in sorted(catalog.iterdir())]
    hashes = [row["content_hash"] for _, row in sorted(videos(tables).items())]
    now, wanted = {ids[0]: 0, ids[1]: 1}, {}  # wanted: (video, content) -> tag
    vocabularies = [saved("tags.txt", "Day\nNight"), "none"]
    events = ["correct"] * 3 + ["change", "change", "prune", "model", "table", "file", "none"]
    for step, event in enumerate(chance.sample(events * 3, 30)):
        video, flags = chance.choice(ids), []
        if event == "correct":
            has_hash = video not in now or chance.random() < 0.5
            content = chance.randrange(3) if has_hash else now[video]
            wanted[video, content] = f"tag{step}"
            row = f"{video},0,{chance.uniform(1, 3.5):.3f},tag{step},{hashes[content] * has_hash}"
            flags = ["--corrections", saved("a.csv", SCENES + row)]
        elif event == "change":
            now[video] = chance.randrange(3)
            (catalog / video).write_bytes(contents[now[video]])
        elif event == "prune":
            now.pop(video, None)
            (catalog / video).unlink(missing_ok=True)
            flags = ["--prune"]
        elif event == "model":
            vocabularies.reverse()
            flags = ["--tags", vocabularies[1], "--redo"]
        elif event == "table":
            shutil.rmtree(tables / chance.choice(["videos", "tags", "segments"]))
        elif event == "file":
            (tables / "_corrections.parquet").write_text("")
            wanted = {key: tag for key, tag in wanted.items() if key in now.items()}
        else:
            wanted, flags = {}, ["--corrections", "none"]
        record = labelled(*flags)

        for video, content in now.items():
            tag = wanted.get((video, content))
            chosen = rows_of(tables, "tags", video, "tag", "reviewed", selected=True)
            assert (chosen == [(tag, True)]) if tag else not any(own for _, own in chosen)
            assert bool(videos(tables)[video]["scenes_review_key"]) == bool(tag)
            spans = rows_of(tables, "segments", video, "start_s", "end_s", reviewed=bool(tag))
            assert (spans[0][0], spans[-1][1]) == (0, 3.5)
            assert all(one[1] == other[0] for one, other in pairwise(spans))
            assert set(rows_of(tables, "tags", video, "start_s", "end_s")) <= set(spans)
            lapsed = any(video in note and "lapsed" in note for note in record["corrections"])
            assert lapsed == (not tag and any(key[0] == video for key in wanted))


def test_promotions_reach_every_reader_and_no_link_changes_them(tmp_path, saved, run_json):
    words = [f"we walked down to river number {n} and looked at the boats." for n in range(12)]
    cues = (
        f"{n}\n00:00:{5 * n:02},000 --> 00:00:{5 * n + 4:02},900\n{words[n]}\n\n" for n in range(12)
    )
    saved(f"videos/{TALK}.srt", "".join(cues))
    saved("videos/short.srt", "1\n00:00:00,000 --> 00:00:09,000\nhello\n")
    tables = tmp_path / "tables"
    adpipe.label_catalog(tmp_path / "videos", tables, tasks="sponsors")
    before = all_rows(tables)
    ads = ["10,20,sponsor,NordVPN,GO,https://nordvpn.com/go", "22,25,sponsor,Acme,,"]
    ads += ["40,45,sponsor,Acme,,", "50,55,selfpromo,,,"]
    file = saved("a.csv", ADS + "".join(f"{TALK},{ad}\n" for ad in ads) + "short,,,,,,\n")
    adpipe.label_catalog(None, tables, corrections=[file.url])

    named = "category", "form", "brand", "code", "url"
    assert rows_of(tables, "promotions", TALK, *named, reviewed=True, selected=True) == [
        ("sponsor", "read", "NordVPN", "GO", "nordvpn.com/go"),
        ("sponsor", "mention", "Acme", None, None),
        ("sponsor", "mention", "Acme", None, None),
        ("selfpromo", "mention", None, None, None),
    ]
    [(industry, text)] = rows_of(tables, "promotions", TALK, "industry", "text", code="GO")
    assert (bool(industry), text) == (True, " ".join(words[2:4]))
    breaks = rows_of(tables, "sponsors", TALK, "start_s", "end_s", "brand", "text", selected=True)
    assert breaks == [(10, 25, None, " ".join(words[2:5])), (40, 45, "Acme", words[8])]
    assert rows_of(tables, "videos", "short", "sponsor_status") == [("checked",)]
    opened = open_tables(Location.of(tables))
    assert len(SkipIndex(opened).of_video("dQw4w9WgXcQ")) == 3
    run_json("export", "promotions", tables, "--out", tmp_path / "ads.csv")
    scores = run_json("evaluate", "promotions", "--truth", file, "--pred", tmp_path / "ads.csv")
    assert (scores["brand"], scores["code"], scores["missing_videos"]) == (1, 1, 0)

    corrected, publisher = all_rows(tables), Publisher(opened, lambda: None)
    own = predicted_rows(opened.store(opened.require()), "sponsors", publisher.videos, TALK)
    linked = {"start_s": [10.0], "end_s": [20.0], "brand": ["Other"], "selected": [True]}
    with_ad = {
        name: {c: own[name].get(c, []) + linked.get(c, [None]) for c in {*own[name], *linked}}
        for name in ("promotions", "sponsors")
    }
    publisher.replace_rows(TALK, "sponsors", own | with_ad)
    publisher.finish()
    assert all_rows(tables) == corrected
    adpipe.label_catalog(None, tables, corrections="none", tasks="sponsors")
    assert all_rows(tables) == before
