"""Search and repeats through the commands, with the real networks."""

import locale
import shutil

import cv2
import numpy as np
import pyarrow as pa
import pytest

import adpipe
from adpipe.outputs.search.passages import literal_matches, plain_words, sureness
from tests.catalogs import read_table, upload
from tests.reels import Part, make_reel, picture

AD = Part(1, 0, 10)
SAID = {
    2: "The harbour ferry leaves at seven,",
    13: "unless the fog comes in. Don’t forget your café loyalty card.",
    45: "My grandmother baked bread and cakes in her kitchen every morning.",
    80: "今天我们来测试这块显卡的温度",
}


def srt(cues):
    def clock(seconds):
        return f"00:{seconds // 60:02}:{seconds % 60:02},000"

    return "".join(
        f"{n}\n{clock(s)} --> {clock(s + 9)}\n{cues[s]}\n\n" for n, s in enumerate(cues, 1)
    )


@pytest.fixture(scope="module")
def made(tmp_path_factory, run_json):
    root = tmp_path_factory.mktemp("search")
    make_reel(root / "videos/ad.mp4", [AD], fps=12)
    show = [Part(2, 0, 5), AD, Part(None, 0, 2), Part(3, 0, 3)]
    make_reel(root / "videos/show.mp4", show, fps=15, size=(160, 90), has_logo=True)
    (root / "videos/talk.srt").write_text(srt(SAID))
    run_json("label", root / "videos", "--out", root / "tables", "--runner", "local")
    return root


@pytest.fixture
def tables(made, tmp_path):
    return shutil.copytree(made / "tables", tmp_path / "tables")


@pytest.fixture(scope="module")
def opened(made):
    return adpipe.Tables(made / "tables")


def test_an_airing_is_found_and_takes_the_brand_that_a_reviewer_gave(made, tables, run_json):
    ad, airing = sorted(read_table(tables, "repeats"), key=lambda row: row["video_id"])
    assert ad["clip_id"] == airing["clip_id"]
    edges = [row[edge] for row in (ad, airing) for edge in ("start_s", "end_s")]
    assert edges == pytest.approx([0, 10, 5, 15], abs=0.3)

    def shown(table):
        rows = (
            r for r in read_table(tables, table) if r["video_id"] == "show.mp4" and r["selected"]
        )
        return [(round(r["start_s"]), r["brand"], "repeat" in r.get("evidence", ())) for r in rows]

    before, sheet = shown("promotions"), tables.parent / "ads.csv"
    sheet.write_text("video,start_s,end_s,category,brand\nad.mp4,0,10,sponsor,Zorvia\n")
    run_json("label", "--out", tables, "--corrections", sheet)
    assert (5, "Zorvia", True) in shown("promotions")
    assert [brand for _, brand, _ in shown("sponsors")] == ["Zorvia"]
    assert {m.video_id for m in adpipe.Tables(tables).search("zorvia", limit=2)} == {
        "ad.mp4",
        "show.mp4",
    }

    shutil.rmtree(tables / "_overlays")
    fewer = shutil.copytree(made / "videos", tables.parent / "fewer")
    (fewer / "ad.mp4").unlink()
    run_json("label", fewer, "--out", tables, "--switch-catalog", "--prune")
    assert (shown("promotions"), read_table(tables, "repeats")) == (before, [])
    assert "ad.mp4" not in {m.video_id for m in adpipe.Tables(tables).search("circles", limit=99)}


@pytest.mark.parametrize("is_relabelled", [False, True])
def test_a_reviewed_airing_keeps_what_the_link_gave_it(tables, saved, run_json, is_relabelled):
    def correct(text, *flags):
        run_json("label", "--out", tables, "--corrections", saved("ads.csv", text), *flags)
        rows = (row for row in read_table(tables, "promotions") if row["selected"])
        [ad] = (row for row in rows if row["video_id"] == "show.mp4")
        return ad["reviewed"], ad["brand"], "repeat" in ad["evidence"]

    header = "video,start,end,brand,code,url\n"
    assert correct(header + "ad.mp4,0,10,Zorvia,,") == (False, "Zorvia", True)
    flags = ["--brands", saved("brands.txt", "Acme")] * is_relabelled
    assert correct("video,start,end\nshow.mp4,5,15", *flags) == (True, "Zorvia", True)
    assert correct(header + "show.mp4,5,15,Other,ZV20,zv.com/go") == (True, "Other", True)
    for phrase in ("zv20", "zv.com/go"):
        [first] = adpipe.Tables(tables).search(phrase, limit=1)
        assert (first.video_id, first.start_s, first.end_s) == ("show.mp4", 5, 15)


@pytest.mark.parametrize(
    ("phrase", "start_s"),
    [
        ("HARBOUR ferry", 2),
        ("at seven unless the fog", 2),
        ("dont forget your cafe", 13),
        ("显卡的温度", 80),
        ("mi abuela horneaba pan y pasteles en su cocina cada mañana", 45),
    ],
)
def test_speech_is_found_by_its_words_or_their_meaning(opened, phrase, start_s):
    first = opened.search(phrase)[0]
    assert (first.video_id, round(first.start_s), first.matched) == ("talk", start_s, "speech")


def test_results_are_ranked_brief_and_from_different_scenes(made, opened, run_json):
    results = run_json("search", made / "tables", "a black screen", "--limit", 50)["results"]
    assert list(results[0]) == ["video_id", "start_s", "end_s", "score", "matched"]
    assert (results[0]["video_id"], round(results[0]["start_s"])) == ("show.mp4", 15)
    assert [r["score"] for r in results] == sorted((r["score"] for r in results), reverse=True)
    assert all(0 < r["end_s"] - r["start_s"] <= 30 for r in results)
    assert sum(r["matched"] == "picture" for r in results) == len(opened.table("segments"))


def test_loading_the_networks_leaves_the_locale_alone(made):
    before = locale.setlocale(locale.LC_ALL)
    assert adpipe.Tables(made / "tables").search("ferry")
    assert locale.setlocale(locale.LC_ALL) == before


def test_a_picture_or_a_moment_finds_the_same_shot(opened, tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), picture(AD, 6.25)[..., ::-1])
    found = opened.search(image=tmp_path / "still.png", limit=2)
    assert {(m.video_id, round(m.start_s)) for m in found} == {("ad.mp4", 5), ("show.mp4", 10)}
    first = opened.search(like="ad.mp4@6")[0]
    assert (first.video_id, round(first.start_s), first.matched) == ("show.mp4", 10, "picture")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ([], "give one thing to search for"),
        (["dog", "--like", "ad.mp4@1"], "give one thing to search for"),
        ([" "], "from 1 to 1,000 characters"),
        (["dog", "--limit", "0"], "it must be from 1 to 10,000"),
        (["--like", "ad.mp4"], "ad.mp4: a moment is a video's id and its seconds"),
        (["--like", "ad.mp4@99"], "ad.mp4: lasts 10.0 s"),
        (["--like", "gone.mp4@1"], "has no video with the id gone.mp4"),
        (["--like", "talk@1"], "talk: these tables have no pictures of it"),
        (["--image", __file__], "test_search.py: is not a picture"),
    ],
)
def test_bad_questions_are_named(made, run_adpipe, asked, message):
    result = run_adpipe("search", made / "tables", *asked)
    assert (result.exit_code, message in result.output) == (2, True), result.output


def test_embeddings_are_the_stored_ones(made, opened):
    table = opened.embeddings().sort_by("video_id")
    columns = ["video_id", "shot_index", "start_s", "end_s"]
    assert table.select(columns) == opened.table("shots").select(columns)
    stored = adpipe.features(made / "tables/_store", made / "videos/ad.mp4", "siglip").values
    np.testing.assert_array_equal(table["embedding"].to_pylist()[: len(stored)], stored)


def test_a_lost_index_is_made_again_by_a_search_or_a_run(opened, tables, run_json):
    expected, repeats = opened.search("circles"), read_table(tables, "repeats")
    half_open = adpipe.Tables(tables)
    half_open.search(like="ad.mp4@6")
    shutil.rmtree(tables / "_index")
    assert half_open.search("circles") == expected
    shutil.rmtree(tables / "_index")
    shutil.rmtree(tables / "_overlays")
    shutil.rmtree(tables / "repeats")
    assert run_json("label", "--out", tables, "--tasks", "sponsors")["done"] == 0
    shutil.rmtree(tables / "_store")
    assert adpipe.Tables(tables).search("circles") == expected
    assert read_table(tables, "repeats") == repeats


def test_tables_that_cannot_be_written_are_searched_all_the_same(opened, tables):
    shutil.rmtree(tables / "_index")
    (tables / "_index").symlink_to("/proc/self/nothing")
    assert adpipe.Tables(tables).search(like="ad.mp4@6") == opened.search(like="ad.mp4@6")


def test_on_s3(made, opened, s3, run_json):
    upload((made / "videos").glob("*.mp4"), f"{s3}/videos")
    flags = "--store", made / "tables/_store", "--tasks", "repeats", "--runner", "local"
    run_json("label", f"{s3}/videos", "--out", f"{s3}/tables", *flags)
    remote = adpipe.Tables(f"{s3}/tables")
    assert remote.table("repeats") == opened.table("repeats")
    assert remote.search(like="ad.mp4@6")[0] == opened.search(like="ad.mp4@6")[0]


@pytest.mark.parametrize(
    ("phrase", "shares"),
    [
        ("fog", [0, 1, 1, 0, 0]),
        ("the fog", [0, 1, 0.7, 0, 0]),
        ("seven the fog", [1, 0, 0, 0, 0]),
        ("显 卡", [0, 0, 0, 0, 1]),
        ("fog " * 9, [0.7, 0.7, 0.7, 0, 0]),
    ],
)
def test_words_match_whole_and_in_the_passage_where_they_begin(phrase, shares):
    texts = ["S at seven | the fog ", "S the fog ", "T fog on the ", "S foggy ", "S 显 卡 "]
    chunks = [pa.array(["S x ", *texts[:2]], pa.large_string())[1:], texts[2:], []]
    scores = literal_matches(pa.chunked_array(chunks, pa.large_string()), phrase.split())
    assert scores / sureness(phrase.split()) == pytest.approx(shares)


def test_plain_words():
    assert plain_words("Ça, c’est l'ÉTÉ! 50%-off") == ["ca", "cest", "lete", "50", "off"]
    assert plain_words("GPU显卡 नमस्ते 한국어") == ["gpu", "显", "卡", "नमस्ते", "한국어"]


def test_one_video_has_no_repeats(made):
    with pytest.raises(adpipe.AdpipeError, match="compares videos"):
        adpipe.label(made / "videos/ad.mp4", tasks="repeats")
