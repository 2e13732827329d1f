"""The report, opened from disk in a real browser."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from adpipe.outputs.report import files, write_report
from adpipe.store.location import Location
from adpipe.tasks.repeats import Repeat
from adpipe.tasks.sponsors.rows import Promotion
from tests.outputs.browsing import expect, expect_of, open_report, open_video, report_of, seek
from tests.outputs.tables import AD, BROKEN, CLEAN, MARKUP, TALK, Labelled, write_tables


def test_catalog_counts_searches_and_filters(page, report):
    open_report(page, report)
    names = page.locator(".card h3")
    expect(names).to_have_text([CLEAN, TALK, AD, f"{MARKUP}.mp4", BROKEN])  # least certain first
    expect(page.locator(".tile .figure")).to_have_text(["5", "3", "1.0%", "6", "1"])
    expect(page.locator(".facet.tag").first).to_have_text("indoor2")
    expect(page.locator(".facet.cause")).to_have_text("breaks off at … s1")

    page.keyboard.press("/")
    for query, found in [
        ("ACME", [AD]),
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


def test_advertisers_lead_to_their_ads(page, tmp_path):
    read = Promotion(2.0, 5.0, "sponsor", "read", "Acme", "retail", "TEN", "acme.test", "Try Acme")
    spot = Promotion(0.0, 12.0, form="commercial", brand="Acme", evidence=["logo", "picture"])
    others = [Promotion(6.0, 7.0), Promotion(8.0, 9.0, "selfpromo", brand="Ours")]
    videos = [Labelled("show", promotions=[read, *others]), Labelled("spot", promotions=[spot])]
    open_report(page, report_of(videos, tmp_path))
    page.get_by_role("link", name="Advertisers").click()
    cells = ["Acmeretail", "0:15", "2", "2", "TENacme.test", "No brand named", "0:01", "1", "1", ""]
    expect(page.locator("tbody :is(th, td)")).to_have_text(cells)
    page.get_by_role("link", name="Acme").click()
    page.locator(".card", has_text="Try Acme").click()
    expect(page.locator(".readout")).to_contain_text("0:02.0")
    expect_of(page, "Code of ad 1").to_have_value("TEN")
    expect(page.locator(".promotion.now mark")).to_have_text("Acme")
    page.keyboard.press("n")
    expect(page.locator(".evidence")).to_have_text(
        ["The whole video · Commercial · evidence: logo, picture"]
    )


def test_an_ad_leads_to_its_other_airings(page, tmp_path):
    others = [Repeat(n, n + 1.0, f"other{n}", 1.0) for n in range(9)]
    own = [*others, Repeat(9.0, 12.0, "spot", 1.0)]
    nightly = [Repeat(10.0 * n, 10.0 * n + 3, "spot", 1.0) for n in range(1, 3001)]
    videos = [
        Labelled("show", promotions=[Promotion(9.0, 12.0)], repeats=own),
        Labelled("marathon", duration_s=40_000.0, repeats=nightly),
        Labelled("alone"),
    ]
    open_video(page, report_of(videos, tmp_path), "show")
    page.get_by_role("button", name="Other airings").click()
    clip = page.locator(".clip:focus")
    expect(clip).to_contain_text("airs 3,001 timesin 2 videos")
    expect(clip.locator(".more")).to_have_text("2,994 more")
    clip.get_by_role("link", name="marathon 0:20–0:23").click()
    expect(page.locator(".readout")).to_contain_text("0:20.0")
    page.get_by_role("link", name="in 2 videos").click()
    expect(page.locator(".card h3")).to_have_text(["marathon", "show"])


def test_the_file_plays_seeks_and_skips(page, report):
    open_video(page, report, AD)
    expect(page.locator("video")).to_be_visible()
    expect(page.locator(".lane.scenes .label")).to_have_text(["indoor · 室内", "", "logo"])
    seek(page, 1.8 / 12)
    assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(1.8, 0.02)

    page.get_by_role("switch", name="Skip ads").check()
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

    page.get_by_role("switch", name="Skip ads").check()
    press_play = "() => { document.querySelector('.play').click(); return document.querySelector"
    assert page.evaluate(f"{press_play}('.readout').textContent }}").startswith("0:09")


def test_a_server_without_ranges_is_named_as_the_cause(page, sample):
    root = sample.tables.parent
    write_report(Location.of(sample.tables), Location.of(root / "served"), base_url="../catalog")
    handler = partial(SimpleHTTPRequestHandler, directory=root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/served/index.html#q=hello")
        page.locator(".card").click()
        expect(page.locator(".stage-note")).to_contain_text("does not answer range requests")
        expect(page.locator("video")).to_be_visible()
        seek(page, 7.5 / 12)
        expect(page.locator(".stand-in img")).to_be_visible()
        expect(page.locator(".readout")).to_contain_text("0:07")
        server.shutdown()


def test_markup_stays_text_and_a_phone_can_hit_everything(page, report):
    def expect_sound():
        assert (
            page.evaluate(
                """() => [...document.querySelectorAll('a, button, input, select, [onerror]')]
            .filter((target) => {
                const {width, height} = (target.closest('label') ?? target).getBoundingClientRect();
                return target.matches('[onerror]') || (width && Math.min(width, height) < 44);
            }).map((target) => target.outerHTML)"""
            )
            == []
        )
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.set_viewport_size({"width": 360, "height": 740})
    open_report(page, report, q="onerror")
    expect(page.locator(".card .words")).to_have_text(MARKUP)
    expect_sound()
    page.locator(".card").click()
    for selector in (".title", ".scene .chip", "blockquote", ".transcript", ".stack > .notice"):
        expect(page.locator(selector)).to_contain_text(MARKUP)
    for task in ("ads", "scenes"):
        page.get_by_label(f"Mark as right: {task}").click()
    expect(page.locator(".badge")).to_have_count(2)
    expect_sound()
    for view, part in [({"list": "advertisers"}, "table"), ({"video": AD}, ".mention")]:
        open_report(page, report, show="sponsors", **view)
        expect(page.locator(part)).to_be_visible()
        expect_sound()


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
    expect(page.get_by_label("Ads", exact=True)).to_contain_text("0:02–0:06 · IoU 0.75")


def test_a_catalog_in_many_parts(page, sample, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_PART_BYTES", 2000)
    monkeypatch.setattr(files, "EVERY_SHOT_UP_TO_VIDEOS", 10)
    videos = [Labelled(f"{n:02}.mp4", lines=[(4.0, 6.0, f"word{n}x")]) for n in range(30)]
    report = report_of([*videos, sample.videos[0]], tmp_path, sample.catalog)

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
