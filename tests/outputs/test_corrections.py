"""Correcting labels in the report, and using the result as truth."""

import json

from adpipe.inputs.truth_files import read_truth
from adpipe.metrics.promotions import Ad
from adpipe.store.location import Location
from tests.outputs.browsing import download, enter, expect, expect_of, open_report, open_video, seek
from tests.outputs.tables import AD, CLEAN, MARKUP, TALK


def drag(page, label, share):
    track = page.locator(".track").bounding_box()
    page.get_by_role("slider", name=label).hover()
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] * share, track["y"])
    page.mouse.up()


def test_corrected_scenes_survive_a_reload_and_are_truth(
    page, report, run_adpipe, sample, tmp_path
):
    open_video(page, report, AD)
    page.get_by_label("Merge scene 2 with the next").click()
    seek(page, 3.03 / 12)  # near a cut
    page.keyboard.press("s")
    page.get_by_label("Remove 室内 from scene 2").click()
    page.get_by_label("Remove indoor from scene 2").click()
    expect(page.locator(".scene").nth(1).locator(".chip")).to_have_count(0)
    page.get_by_label("Add a tag to scene 2").fill("Outdoor")
    page.get_by_label("Remove 室内 from scene 1").click()  # this click also commits the field
    expect(page.locator(".scene .chip")).to_have_text(["indoor×", "outdoor×", "logo×"])
    drag(page, "Boundary before scene 3", 9.02 / 12)
    expect(page.get_by_label("End of scene 2")).to_have_value("0:09.00")
    page.get_by_role("slider", name="Boundary before scene 3").press("Shift+ArrowLeft")
    expect(page.get_by_label("End of scene 2")).to_have_value("0:08.00")
    seek(page, 4 / 12)
    page.keyboard.press("m")
    expect(page.locator(".scene")).to_have_count(2)
    page.get_by_role("button", name="Undo").click()
    page.reload()
    expect(page.locator(".scene")).to_have_count(3)

    truth = download(page, "scenes", tmp_path)
    assert read_truth(Location.of(truth), "scenes").videos[AD].scenes == (
        (0, 3, ("indoor",)),
        (3, 8, ("outdoor",)),
        (8, 12, ("logo",)),
    )
    result = run_adpipe("evaluate", "scenes", "--truth", truth, "--pred", sample.tables, "--json")
    assert json.loads(result.stdout)["avg_map"] > 0


def test_corrected_ads_are_truth_and_show_in_the_catalog(page, report, run_json, sample, tmp_path):
    open_video(page, report, AD)
    page.get_by_label("Brand of ad 1").fill("Hooli")
    page.get_by_label("Code of ad 1").fill("TEN")
    page.keyboard.press("Tab")
    page.keyboard.type("https://hooli.test/a\n")
    seek(page, 0.7)
    page.get_by_role("button", name="Add ad").click()
    page.get_by_label("Category of ad 2").select_option("selfpromo")
    page.get_by_label("Start of ad 2", exact=True).fill("0:08,5")  # and the page is left
    open_video(page, report, CLEAN)
    page.get_by_label("Mark as right: ads").click()
    open_video(page, report, f"{MARKUP}.mp4")
    page.get_by_label("Remove ad 1").click()
    page.get_by_label("from scene 1").click()

    truth = download(page, "sponsors", tmp_path)
    videos = read_truth(Location.of(truth), "sponsors").videos
    assert {name: video.promotions for name, video in videos.items()} == {
        AD: (Ad(2, 5, "sponsor", "Hooli", "TEN", "hooli.test/a"), Ad(8.5, 12, "selfpromo")),
        CLEAN: (),
        f"{MARKUP}.mp4": (),
    }
    scores = run_json("evaluate", "sponsors", "--truth", truth, "--pred", sample.tables)
    assert round(scores["span_f1"], 2) == 0.67

    open_report(page, report, q="hooli", show="selfpromo")
    expect(page.locator(".card .flag")).to_have_text(["Hooli", "✓ Ads", "0:12"])
    expect(page.locator(".tile .figure")).to_have_text(["5", "2", "0.9%", "6", "1"])
    expect(page.locator(".facet.brand")).to_have_text(["Hooli0:03 · 1"])
    expect(page.locator(".facet.tag")).to_have_count(4)


def test_the_queue_is_by_task_and_passes_what_is_reviewed(page, report):
    open_video(page, report, AD)
    page.get_by_label("Mark as right: ads").click()
    open_video(page, report, TALK)
    page.get_by_role("link", name="← Videos").click()
    expect(page.locator(".progress .note")).to_have_text(
        ["1 of 4 videos reviewed", "0 of 3 videos reviewed"]
    )
    page.get_by_role("button", name="Review ads").click()
    markup = f"{MARKUP}.mp4"
    for shown, key in [(TALK, "n"), (CLEAN, "r"), (markup, "r"), (TALK, "a")]:
        expect(page.locator("h1")).to_have_text(shown)
        page.keyboard.press(key)
    page.get_by_role("button", name="Ads done").click()
    expect(page.locator(".cards")).to_have_text("Nothing here is left to review.")
    page.get_by_label("Show").select_option("scenes")
    expect(page.locator(".card h3")).to_have_text([CLEAN, AD, markup])


def test_one_press_of_the_mouse_is_one_edit(page, report):
    open_video(page, report, AD)
    page.get_by_label("Merge scene 1 with the next").dblclick(delay=60)
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    expect(page.locator(".scene")).to_have_count(2)

    page.get_by_label("Reset scenes").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".scene")).to_have_count(2)
    page.get_by_label("Reset scenes").click()
    page.get_by_role("button", name="Reset", exact=True).click()
    expect(page.locator(".scene")).to_have_count(3)
    open_video(page, report, CLEAN)
    open_video(page, report, AD)
    page.keyboard.press("z")
    expect(page.locator(".scene")).to_have_count(2)


def test_the_keyboard_alone_will_do(page, report):
    open_report(page, report, q="acme")
    page.locator(".card").press("Enter")
    page.get_by_label("Remove indoor from scene 1").press("Space")
    expect(page.locator(".scene").first).to_be_focused()
    page.get_by_label("Mark as right: ads").press("Enter")
    expect_of(page, "Ads").to_be_focused()
    page.get_by_label("Add a tag to scene 3").focus()
    for key in ("Tab", "Home", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".line.now")).to_have_text("0:00Hello there,")
    expect(page.locator(".line.now")).to_be_focused()
    for key in ("ArrowRight", "i", "ArrowRight", "A", "ArrowRight", "ArrowRight", "o"):
        page.keyboard.press(key)
    times = page.locator(".promotion input.time")
    expect(times.last).to_have_value("0:04.00")
    assert [field.input_value()[3] for field in times.all()] == ["1", "2", "2", "4"]
    page.get_by_role("link", name="← Videos").press("Enter")
    expect(page.locator(".card")).to_be_focused()


def test_a_wrong_time_or_tag_is_refused_with_the_cause(page, report):
    open_video(page, report, AD)
    for label, typed, problem in [
        ("End of ad 1", "99", "End of ad 1 can be from 0:02.10 to 0:12.00."),
        ("End of scene 1", "9.5", "End of scene 1 can be from 0:00.10 to 0:08.90."),
        ("Start of ad 1", "soon", "Give seconds"),
        ("Add a tag to scene 2", "indor", "These tables have no tag “indor”. Use “indoor”"),
    ]:
        enter(page, label, typed)
        expect(page.get_by_role("alert")).to_contain_text(problem)
        page.keyboard.press("Escape")
    expect(page.locator(".chip.reviewed")).to_have_count(0)
    enter(page, "Add a tag to scene 2", "LOGO; salt|indoor, pepper")
    page.get_by_role("button", name="Add as new tags").click()
    tags = page.locator(".scene").nth(1).locator(".chip")
    expect(tags).to_have_text(["logo×", "salt×", "indoor×", "pepper×"])


def test_any_edits_keep_scenes_tiled_and_ads_apart(page, report):
    open_report(page, report)
    broken = page.evaluate("""() => {
        let seed = 1, scenes = [{start: 0, end: 5, tags: []}], ads = [];
        const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
        const pick = (spans) => Math.floor(random() * spans.length);
        for (let step = 0; step < 3000; step++) {
            const time = random() * 7 - 1;
            scenes = splitSpan(scenes, random() * 5);
            if (random() < 0.5) scenes = mergeWithNext(scenes, pick(scenes));
            if (scenes.length > 1) scenes = moveBoundary(scenes, pick(scenes) || 1, time);
            ads = addAd(ads, random() * 5, 5);
            ads = moveAdEdge(ads, pick(ads), step % 2 ? "start" : "end", time, 5);
            const isTiled = scenes.every((s, n) => s.start === (scenes[n - 1]?.end ?? 0));
            const isApart = ads.every((s, n) => s.start >= (ads[n - 1]?.end ?? 0));
            const all = [...scenes, ...ads];
            const isInside = all.every((s) => 0 <= s.start && s.start < s.end && s.end <= 5);
            if (!isTiled || !isApart || !isInside || scenes.at(-1).end !== 5) return all;
            if (random() < 0.7) ads = dropSpan(ads, pick(ads));
        }
    }""")
    assert broken is None
