"""The whole loop, on tables that 0.1.0 wrote: correct, download, label, and report again."""

from adpipe.inputs.truth_files import read_truth
from adpipe.store.location import Location
from tests.catalogs import read_table
from tests.format_1.conftest import stored  # noqa: F401
from tests.outputs.browsing import (
    download,
    enter,
    expect,
    expect_of,
    open_report,
    open_video,
    report_of,
)
from tests.outputs.tables import Labelled


def test_corrections_reach_the_tables_and_the_next_report(page, run_json, request, tmp_path):
    tables = request.getfixturevalue("stored") / "tables"
    paid = next(row for row in read_table(tables, "sponsors") if row["selected"])["video_id"]
    report = run_json("report", tables, "--out", tmp_path / "before")["report"]
    open_video(page, report, paid)
    enter(page, "Brand of ad 1", "=Hooli, Inc.")
    enter(page, "Code of ad 1", "007")
    enter(page, "Start of ad 1", "11.5")
    open_video(page, report, "clip-0.mp4")
    enter(page, "Add a tag to scene 1", "dog")
    page.get_by_role("button", name="Add as a new tag").click()
    files = [download(page, task, tmp_path) for task in ("sponsors", "scenes")]

    run_json("label", "--out", tables, "--corrections", files[0], "--corrections", files[1])
    [ad] = read_table(tables, "promotions")
    assert (ad["start_s"], ad["brand"], ad["code"]) == (11.5, "=Hooli, Inc.", "007")
    report = run_json("report", tables, "--out", tmp_path / "after")["report"]
    open_video(page, report, "clip-0.mp4")
    expect(page.locator(".chip.reviewed")).to_have_text("✓ Reviewed, and in the tables")

    page.evaluate("localStorage.clear()")  # as a colleague sees it
    page.reload()
    open_report(page, report, show="reviewed", q="dog")
    expect(page.locator(".card .reviewed")).to_have_text(["✓ Scenes"])
    open_video(page, report, paid)
    expect_of(page, "Code of ad 1").to_have_value("007")
    files[0].write_text(files[0].read_text().replace(",007,", ",008,"))
    page.locator("[type=file]").set_input_files(files)
    expect(page.get_by_role("dialog")).to_contain_text("0 reviews added, and 1 already here.")
    expect(page.locator(".version b")).to_have_text(["The tables", "sponsors-truth.csv"])


def test_any_tag_comes_back_whole(page, tmp_path):
    tags = ["salt, pepper", "rock|roll", "a; b", '"Hot", cold', "红，白", "rock", "roll", "None"]
    scenes = [(n, n + 1, 0.9, {tag: 0.9}) for n, tag in enumerate(tags)]
    scenes.append((8, 12, 0.9, dict.fromkeys(tags, 0.9)))
    open_video(page, report_of([Labelled("a.mp4", scenes=scenes)], tmp_path), "a.mp4")
    enter(page, "Add a tag to scene 1", "Rock|Roll")
    expected = [{tags[0], "rock|roll"}, *({*scene[3]} for scene in scenes[1:])]
    file = download(page, "scenes", tmp_path)
    truth = read_truth(Location.of(file), "scenes").videos["a.mp4"]
    assert [set(scene.tags) for scene in truth.scenes] == expected
    page.locator("[type=file]").set_input_files(file)
    expect(page.get_by_role("dialog")).to_contain_text("0 reviews added, and 1 already here.")
