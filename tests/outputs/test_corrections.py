"""Correcting labels in the report, and using the result as truth."""

import json

from adpipe.inputs.truth_files import read_truth
from adpipe.outputs.report import write_report
from adpipe.store.location import Location
from tests.outputs.browsing import expect, open_report, open_video, seek
from tests.outputs.tables import AD, CLEAN, MARKUP, write_tables


def download(page, task, folder):
    with page.expect_download() as event:
        page.get_by_role("button", name=f"Download {task}-truth.csv").click()
    event.value.save_as(path := folder / event.value.suggested_filename)
    return path


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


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
    page.get_by_label("Add a tag to scene 2").fill("close up")
    page.get_by_label("Remove 室内 from scene 1").click()  # this click also commits the field
    expect(page.locator(".scene .chip")).to_have_text(["indoor×", "close up×", "logo×"])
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
        (3, 8, ("close up",)),
        (8, 12, ("logo",)),
    )
    result = run_adpipe("evaluate", "scenes", "--truth", truth, "--pred", sample.tables, "--json")
    assert json.loads(result.stdout)["avg_map"] > 0


def test_corrected_sponsors_are_truth(page, report, run_adpipe, sample, tmp_path):
    open_video(page, report, AD)
    seek(page, 0.7)
    page.get_by_role("button", name="Add sponsor span").click()
    enter(page, "Start of span 2", "0:08,5")
    expect(page.get_by_label("Start of span 2", exact=True)).to_have_value("0:08.50")
    open_video(page, report, CLEAN)
    page.get_by_label("Mark as right: sponsors").click()
    open_video(page, report, f"{MARKUP}.mp4")
    page.get_by_label("Drop span 1").click()

    truth = download(page, "sponsors", tmp_path)
    assert f'\n"\'{CLEAN}",,,' in truth.read_text()
    videos = read_truth(Location.of(truth), "sponsors").videos
    assert {name: video.sponsors for name, video in videos.items()} == {
        AD: ((2, 5), (8.5, 12)),
        CLEAN: (),
        f"{MARKUP}.mp4": (),
    }
    result = run_adpipe("evaluate", "sponsors", "--truth", truth, "--pred", sample.tables, "--json")
    assert json.loads(result.stdout)["span_f1"] == 0.5


def test_corrections_belong_to_their_tables(page, report, sample, tmp_path):
    open_video(page, report, AD)
    page.get_by_label("Mark as right: scenes").click()
    others = write_tables(tmp_path / "others", sample.catalog, sample.videos)
    for tables, reviewed in [(others, "0 videos"), (sample.tables, "1 video")]:
        again = write_report(Location.of(tables), Location.of(tmp_path / f"{tables.name}-report"))
        open_report(page, again, show="reviewed")
        expect(page.get_by_role("status")).to_have_text(reviewed)


def test_any_edits_keep_scenes_tiled_and_sponsors_apart(page, report):
    open_report(page, report)
    broken = page.evaluate("""() => {
        let seed = 1, scenes = [{start: 0, end: 5, tags: []}], sponsors = [];
        const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
        const pick = (spans) => Math.floor(random() * spans.length);
        for (let step = 0; step < 3000; step++) {
            const time = random() * 7 - 1, start = random() * 4.5;
            scenes = splitScene(scenes, random() * 5);
            if (random() < 0.5) scenes = mergeWithNext(scenes, pick(scenes));
            if (scenes.length > 1) scenes = moveBoundary(scenes, pick(scenes) || 1, time);
            sponsors = addSponsor(sponsors, {start, end: start + 0.5});
            const edge = step % 2 ? "start" : "end";
            sponsors = moveSponsorEdge(sponsors, pick(sponsors), edge, time, 5);
            const isTiled = scenes.every((s, n) => s.start === (scenes[n - 1]?.end ?? 0));
            const isApart = sponsors.every((s, n) => s.start > (sponsors[n - 1]?.end ?? -1));
            const all = [...scenes, ...sponsors];
            const isInside = all.every((s) => 0 <= s.start && s.start < s.end && s.end <= 5);
            if (!isTiled || !isApart || !isInside || scenes.at(-1).end !== 5) return all;
            if (random() < 0.7) sponsors = dropSponsor(sponsors, pick(sponsors));
        }
    }""")
    assert broken is None
