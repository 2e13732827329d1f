"""Steps that the report's tests share."""

from pathlib import Path
from urllib.parse import urlencode

import pytest

from adpipe.outputs.report import write_report
from adpipe.store.location import Location
from tests.outputs.tables import write_tables

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=15_000)


def open_report(page, report, **view):
    page.goto(f"{Path(str(report)).as_uri()}#{urlencode(view)}")


def open_video(page, report, video_id):
    open_report(page, report, video=video_id)
    expect(page.locator("h1")).to_have_text(video_id)


def seek(page, share):
    width = page.locator(".ruler").bounding_box()["width"]
    page.locator(".ruler").click(position={"x": width * share, "y": 8})


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def expect_of(page, label):
    return expect(page.get_by_label(label, exact=True))


def download(page, task, folder):
    with page.expect_download() as event:
        page.get_by_role("button", name=f"Download {task}-truth.csv").click()
    event.value.save_as(path := folder / event.value.suggested_filename)
    return path


def report_of(videos, folder, catalog="/videos"):
    tables = write_tables(folder / "tables", catalog, videos)
    return write_report(Location.of(tables), Location.of(folder / "report"))
