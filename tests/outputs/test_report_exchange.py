"""Corrections that pass between browsers, tabs, reports and the tables."""

import json
from dataclasses import replace

from adpipe.store.formats import digest
from tests.outputs.browsing import (
    download,
    enter,
    expect,
    expect_of,
    open_report,
    open_video,
    report_of,
)
from tests.outputs.tables import AD, CLEAN, MARKUP, TALK

HEADER = "video,start,end,category,brand,heard,code,url,content_hash\n"


def import_files(page, *files):
    with page.expect_file_chooser() as event:
        page.get_by_role("button", name="Import").click()
    event.value.set_files(files)
    return page.get_by_role("dialog")


def test_downloads_restore_corrections_and_keep_text_as_text(page, report, tmp_path):
    open_video(page, report, f"{MARKUP}.mp4")
    enter(page, "Code of ad 1", '@SUM(1;"2")')
    page.get_by_label("Mark as right: scenes").click()
    open_video(page, report, CLEAN)
    page.get_by_label("Mark as right: ads").click()
    files = [download(page, task, tmp_path) for task in ("sponsors", "scenes")]
    before = [file.read_bytes() for file in files]
    assert files[0].read_text("utf-8-sig").startswith(f'{HEADER}"\'{CLEAN}",,,,,,,,{digest(CLEAN)}')
    assert (
        b"\n\"'=1 " in before[0] and b",\"'=1 " in before[0] and b',"\'@SUM(1;""2"")",' in before[0]
    )

    page.evaluate("localStorage.clear()")
    page.reload()
    (joined := tmp_path / "joined.csv").write_bytes(b"".join(before))
    expect(import_files(page, joined, files[0])).to_contain_text("3 reviews added, and 0 already")
    page.keyboard.press("Escape")
    assert [
        download(page, task, tmp_path).read_bytes() for task in ("sponsors", "scenes")
    ] == before


def test_an_import_shows_conflicts_and_what_it_leaves_out(page, report, tmp_path):
    files = {
        "ana.csv": f'{HEADER}"{AD}",2,5,sponsor,Initech,,,,{digest(AD)}\n{TALK},,,,,,,,\n'
        f"{CLEAN},1,2,sponsor,,,,,0123\nother.mp4,,,,,,,,\n",
        "ben.csv": f"video;start;end;tags\r\n{TALK};30,5;60;\r\n{CLEAN};1;99;\r\n",  # from 0.1.0
        "bad.csv": f"{HEADER}{CLEAN},,,,,,,,\n{TALK},9,8,sponsor,,,,,\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    open_video(page, report, AD)
    enter(page, "Brand of ad 1", "Hooli")
    dialog = import_files(page, *(tmp_path / name for name in files))
    expect(dialog.locator("h2")).to_have_text("2 conflicts")
    expect(dialog.locator(".notice li")).to_have_text(
        [
            f"ana.csv, {CLEAN}: the video's file has changed since",
            "ana.csv, other.mp4: this report has no such video",
            f"ben.csv, {CLEAN}: its rows go past the video's end",
            "All of bad.csv: line 3 needs a start, and a later end, in seconds",
        ]
    )
    ours, theirs = (dialog.locator(".conflict", has_text=name) for name in (AD, TALK))
    expect(ours.locator("mark")).to_contain_text(["Hooli", "Initech"])
    expect(ours.get_by_label("This browser")).to_be_checked()
    ours.get_by_label("ana.csv").check()
    theirs.get_by_label("ben.csv").check()
    dialog.get_by_role("button", name="Use the chosen").click()
    expect_of(page, "Brand of ad 1").to_have_value("Initech")
    assert download(page, "sponsors", tmp_path).read_text().splitlines()[2:] == [
        f'"{TALK}",30.5,60,sponsor,,,,,{digest(TALK)}'
    ]


def test_files_that_spreadsheets_saved_may_be_joined(page, report, tmp_path):
    names = ["video", "start", "end", "category", "brand", "code", "url", "content_hash"]
    same = [AD, "2", "5", "", "Big\u00a0Co ", "n/a", "https://big.co", digest(AD)]
    texts = [
        f"sep=;\r\n{';'.join(names)}\r\n{';'.join(same)}",  # with no last line end
        f'{HEADER}"{AD}",2,5,sponsor,Big Co,,,big.co,{digest(AD)}\n',
        f"\ufeff{HEADER}{TALK},1,2,Self-promotion,,,,,\n{HEADER}{TALK},,,,,,,,\n",
    ]
    (file := tmp_path / "all.csv").write_bytes("".join(texts).encode())
    open_video(page, report, AD)
    dialog = import_files(page, file)
    expect(dialog).to_contain_text("1 review added")
    sides = ["all.csv (from line 5)", "all.csv (from line 7)"]
    expect(dialog.locator(".version b")).to_have_text(sides)
    expect(dialog.locator(".notice")).to_have_count(0)
    expect_of(page, "Brand of ad 1").to_have_value("Big Co")

    page.keyboard.press("Escape")
    file.write_text(f"{CLEAN},1,2,sponsor,,,,,\n{HEADER}")
    expect(import_files(page, file)).to_contain_text("no row above its data names video")


def test_a_download_names_the_reviews_that_it_would_replace(page, report, sample, tmp_path):
    for video_id in (AD, CLEAN):
        open_video(page, report, video_id)
        page.get_by_label("Mark as right: scenes").click()
    facts = {"scenes_review_key": "1f"}
    newer = replace(sample.videos[0], scenes=[(0.0, 12.0, 1.0, {})], facts=facts)
    open_report(page, report_of([newer, replace(sample.videos[1], facts=facts)], tmp_path))
    download(page, "scenes", tmp_path)
    expect(page.locator("#alert li")).to_have_text([AD])
    page.locator("#alert").get_by_role("button", name="Close").click()
    expect(page.locator("#alert")).to_be_hidden()

    download(page, "scenes", tmp_path)
    page.locator("#alert").get_by_role("link").click()
    page.get_by_label("Reset scenes").click()
    page.get_by_role("dialog").get_by_role("button", name="Reset").click()
    expect(page.locator(".badge")).to_have_text("1")
    download(page, "scenes", tmp_path)
    expect(page.locator("#alert")).to_be_hidden()


def test_a_reviewed_video_shows_no_certainty(page, report):
    open_video(page, report, TALK)
    expect(page.locator(".title")).to_contain_text("% sure")
    page.get_by_label("Mark as right: ads").click()
    expect(page.locator(".title")).not_to_contain_text("% sure")


def test_two_tabs_keep_each_others_work(page, report):
    other = page.context.new_page()
    for tab in (page, other):
        open_video(tab, report, AD)
    enter(page, "Brand of ad 1", "Hooli")
    expect_of(other, "Brand of ad 1").to_have_value("Hooli")
    enter(other, "Code of ad 1", "NEW")
    expect_of(page, "Code of ad 1").to_have_value("NEW")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#toast")).to_contain_text("cannot be undone")

    # A tab hears nothing of its own writes, so this is as if it had missed another's.
    page.evaluate("localStorage.setItem(localStorage.key(0), '[]')")
    enter(page, "Brand of ad 1", "Late")
    expect(page.locator("#toast")).to_contain_text("your change was not made")
    expect(page.locator(".promotion")).to_have_count(0)


def test_corrections_follow_a_videos_id_and_content(page, report, sample, tmp_path):
    for video_id in (AD, CLEAN):
        open_video(page, report, video_id)
        page.get_by_label("Mark as right: scenes").click()
    videos = [sample.videos[0], replace(sample.videos[1], facts={"content_hash": "ab"})]
    open_report(page, report_of(videos, tmp_path), show="reviewed")
    expect(page.locator(".card h3")).to_have_text([AD])


def test_what_0_1_0_kept_is_taken_over(page, report):
    def kept(tables, video_id, **tasks):
        return f"adpipe:{digest(tables)}:{digest(video_id)[:8]}:{video_id}", json.dumps(tasks)

    scenes = [{"start": 0, "end": 12, "score": 0.9, "tags": ["mine"]}]
    items = [
        kept("here", AD, scenes=scenes, sponsors=[{"start": 1, "end": 4, "brand": "Acme"}]),
        kept("here", TALK, sponsors=[]),
        kept("there", TALK, sponsors=[{"start": 1, "end": 4, "text": "words", "brand": None}]),
        elsewhere := kept("there", "of another catalog", sponsors=[]),
    ]
    open_video(page, report, AD)
    page.evaluate("(items) => items.forEach((item) => localStorage.setItem(...item))", items)
    page.reload()
    page.get_by_label("No ads").check()
    page.get_by_role("button", name="Use the chosen").click()
    expect(page.locator(".badge")).to_have_text(["2", "1"])
    page.reload()
    expect(page.locator(".scene .chip")).to_have_text(["mine×"])
    expect_of(page, "End of ad 1").to_have_value("0:04.00")
    expect_of(page, "Code of ad 1").to_have_value("BIKES")
    left = page.evaluate("Object.keys(localStorage).filter((key) => key.startsWith('adpipe:'))")
    assert left == [elsewhere[0]]
