"""The report, opened from disk in a real browser."""

import json

import pytest

from adpipe.outputs.report import files, write_report
from adpipe.store.location import Location
from tests.outputs.browsing import expect, open_report, open_video, seek
from tests.outputs.tables import AD, BROKEN, CLEAN, MARKUP, TALK, Labelled, write_tables


def test_catalog_counts_searches_and_filters(page, report):
    open_report(page, report)
    names = page.locator(".card h3")
    expect(names).to_have_text([CLEAN, TALK, AD, f"{MARKUP}.mp4", BROKEN])  # least certain first
    expect(page.locator(".tile .figure")).to_have_text(["5", "6", "1.0%", "1"])
    expect(page.locator(".facet.tag").first).to_have_text("indoor2")
    expect(page.locator(".facet.cause")).to_have_text("breaks off at … s1")

    page.keyboard.press("/")
    for query, found in [
        ("ACME", [AD]),
        ("火山 glacier", [TALK]),
        ('"there, brought"', [AD]),
        ('"acme brought"', []),
        ("globex", [TALK]),
        ("passing remark", []),
        ("outdoor", [CLEAN]),
    ]:
        page.get_by_role("searchbox").fill(query)
        page.wait_for_function("(query) => currentView().q === query", arg=query)
        expect(names).to_have_text(found)

    page.get_by_role("searchbox").fill("")
    page.locator(".facet.tag").first.click()
    expect(names).to_have_text([CLEAN, AD])
    page.get_by_label("Show").select_option("sponsored")
    page.reload()
    expect(names).to_have_text([AD])


def test_the_file_plays_seeks_and_skips(page, report):
    open_video(page, report, AD)
    expect(page.locator("video")).to_be_visible()
    expect(page.locator(".lane.scenes .label")).to_have_text(["indoor · 室内", "", "logo"])
    expect(page.locator("li.sponsor")).to_contain_text("0.90Dropbrought to you by Acme")
    seek(page, 1.8 / 12)
    assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(1.8, 0.02)

    page.get_by_role("switch", name="Skip sponsors").check()
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("document.querySelector('video').currentTime > 5.1")
    played = page.evaluate_handle("document.querySelector('video').played")
    assert played.evaluate("(ranges) => ranges.end(0)") < 4


def test_thumbnails_stand_in_for_a_file_out_of_reach(page, report):
    open_video(page, report, f"{MARKUP}.mp4")
    expect(page.locator(".stage-note")).to_contain_text("thumbnails stand in")
    first = page.locator(".stand-in img").get_attribute("src")
    seek(page, 7 / 12)
    assert page.locator(".stand-in img").get_attribute("src") != first
    assert page.locator(".stand-in img").evaluate("(image) => image.naturalWidth") == 160

    page.get_by_role("switch", name="Skip sponsors").check()
    press_play = "() => { document.querySelector('.play').click(); return document.querySelector"
    assert page.evaluate(f"{press_play}('.readout').textContent }}").startswith("0:09")


def test_markup_stays_text_and_a_phone_needs_no_sideways_scroll(page, report):
    page.set_viewport_size({"width": 360, "height": 740})
    open_report(page, report, q="onerror")
    expect(page.locator(".card .words")).to_have_text(MARKUP)
    is_sound = "!document.querySelector('[onerror]') && document.body.scrollWidth <= innerWidth"
    assert page.evaluate(is_sound)
    page.locator(".card").click()
    for selector in (".title", ".scene .chip", "blockquote", ".transcript", ".stack > .notice"):
        expect(page.locator(selector)).to_contain_text(MARKUP)
    assert page.evaluate(is_sound)


def test_truth_stands_beside_the_predictions(page, run_adpipe, sample, tmp_path):
    scenes, sponsors = tmp_path / "scenes.csv", tmp_path / "sponsors.csv"
    scenes.write_text(
        "video,start,end,tags\ndQw4w9WgXcQ,0,12,logo\naaaaaaaaaaa,0,3,outdoor\n"
        "aaaaaaaaaaa,3,12,logo\n"
    )
    sponsors.write_text("video,start,end\ndQw4w9WgXcQ,2,6\naaaaaaaaaaa,,\n")
    options = ["--out", tmp_path / "out", "--truth", sponsors, "--truth", scenes, "--json"]
    report = json.loads(run_adpipe("report", sample.tables, *options).stdout)["report"]

    open_report(page, report)
    expect(page.locator(".tally", has_text="outdoor")).to_have_text("outdoor100%of 1")
    expect(page.locator(".tally", has_text="logo")).to_have_text("logo0%of 1")
    expect(page.get_by_label("IoU 0.7 to 0.8: 1 video")).to_be_visible()
    evaluate = ["evaluate", "scenes", "--truth", scenes, "--pred", sample.tables, "--json"]
    avg_map = json.loads(run_adpipe(*evaluate).stdout)["avg_map"]
    expect(page.locator(".figures").first).to_contain_text(f"Average mAP{avg_map:.2f}")

    open_video(page, report, AD)
    expect(page.locator(".lane.truth .block")).to_have_text(["logo", "0:02–0:06"])
    expect(page.get_by_label("Sponsors", exact=True)).to_contain_text("0:02–0:06 · IoU 0.75")


def test_a_catalog_in_many_parts(page, sample, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_DETAILS_PART_BYTES", 5000)
    monkeypatch.setattr(files, "_TEXT_PART_BYTES", 100)
    monkeypatch.setattr(files, "EVERY_SHOT_UP_TO_VIDEOS", 10)
    videos = [Labelled(f"{n:02}.mp4", lines=[(4.0, 6.0, f"word{n}x")]) for n in range(30)]
    tables = write_tables(tmp_path / "tables", sample.catalog, [*videos, sample.videos[0]])
    report = write_report(Location.of(tables), Location.of(tmp_path / "out"))

    open_report(page, report, order="name")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".card h3")).to_have_text([*(f"{n}.mp4" for n in range(24, 30)), AD])
    page.locator(".card").last.click()
    expect(page.locator(".film span")).to_have_count(3)  # one a scene, of four shots
    page.keyboard.press("p")
    expect(page.locator("h1")).to_have_text("29.mp4")

    open_report(page, report, q="word17x")
    page.locator(".card mark").click()
    expect(page.locator("h1")).to_have_text("17.mp4")
    expect(page.locator(".readout")).to_contain_text("0:04.0")


def test_a_rerun_keeps_the_users_files_and_clears_its_own(page, run_adpipe, sample, tmp_path):
    out = tmp_path / "out"
    assert run_adpipe("report", sample.tables, "--out", out).exit_code == 0
    (out / "adpipe-report/data/notes.js").write_text("mine")
    empty = write_tables(tmp_path / "empty", sample.catalog, [])
    assert run_adpipe("report", empty, "--out", out).exit_code == 0
    assert {file.name for file in (out / "adpipe-report/data").iterdir()} == {
        "catalog.js",
        "notes.js",
    }
    open_report(page, out / "index.html")
    expect(page.locator(".cards")).to_have_text("No video matches.")

    (tmp_path / "index.html").write_text("mine")
    result = run_adpipe("report", sample.tables, "--out", tmp_path)
    assert (result.exit_code, (tmp_path / "index.html").read_text()) == (2, "mine")
