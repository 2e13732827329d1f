"""Self-promotion, videos that are themselves ads, and the export that is a truth file."""

import json

import pytest

from adpipe.inputs.truth_files import read_truth
from adpipe.store.formats import digest
from adpipe.store.location import Location
from adpipe.tasks.sponsors.rows import Promotion, Sponsor
from tests.outputs.tables import Labelled, write_tables
from tests.outputs.test_serve import ID, ask

SHOW, AD, CLEAN = f"show [{ID}].mp4", "ad [aaaaaaaaaaa].mp4", "clean.mp4"
SCENE = [(0.0, 12.0, 0.9, {"indoor": 0.8})]


@pytest.fixture
def tables(tmp_path):
    show = Labelled(
        SHOW,
        scenes=SCENE,
        sponsors=[Sponsor(2.0, 5.0, 0.9, True, "", "=Acme")],
        promotions=[
            Promotion(2.0, 5.0, brand="=Acme", code="TEN", url="acme.com"),
            Promotion(6.0, 7.0, "selfpromo", score=0.1, selected=False),
            Promotion(9.0, 12.0, "selfpromo"),
        ],
    )
    whole = [Promotion(0.0, 12.0, form="commercial")]
    ad = Labelled(AD, scenes=SCENE, sponsors=[Sponsor(0.0, 12.0, 0.9, True)], promotions=whole)
    return write_tables(tmp_path / "tables", tmp_path, [show, ad, Labelled(CLEAN)])


def test_self_promotion_is_served_to_those_who_ask(tables, serve):
    port = serve(tables).server_address[1]

    def served(query):
        return [(s["category"], s["segment"]) for s in json.loads(ask(port, query)[1])]

    assert served(f"?videoID={ID}") == [("sponsor", [2, 5])]
    assert served(f"?videoID={ID}&category=selfpromo") == [("selfpromo", [9, 12])]
    assert len(served(f"?videoID={ID}&category=selfpromo&category=sponsor")) == 2
    assert ask(port, "?videoID=aaaaaaaaaaa")[0] == 404


def test_an_ad_is_not_skipped_or_chaptered_as_a_whole(tables, run_json, tmp_path):
    for name in ("kodi-edl", "webvtt"):
        run_json("export", name, tables, "--out", tmp_path / name)
    assert [file.stem for file in (tmp_path / "kodi-edl").glob("*.edl")] == [SHOW[:-4]]
    ad, show = (tmp_path / "webvtt" / f"{name[:-4]}.chapters.vtt" for name in (AD, SHOW))
    assert "Sponsor" not in ad.read_text()
    assert "00:00:09.000 --> 00:00:12.000\nSelf-promotion" in show.read_text()


def test_the_export_is_truth_that_the_tables_match(tables, run_json, tmp_path):
    file = tmp_path / "ads.csv"
    run_json("export", "promotions", tables, "--out", file)
    assert ""","'=Acme","","TEN","acme.com",""" in file.read_text("utf-8-sig")
    truth = read_truth(Location.of(file), "sponsors").videos
    assert [truth[name].content_hash for name in (SHOW, CLEAN)] == [digest(SHOW), digest(CLEAN)]
    for predictions in (tables, file):
        scores = run_json("evaluate", "promotions", "--truth", file, "--pred", predictions)
        assert scores["span_f1"] == {"sponsor": 1, "selfpromo": 1}
        assert [scores[key] for key in ("brand", "code", "url", "brand_precision")] == [1] * 4
        assert scores["videos"] == 3
