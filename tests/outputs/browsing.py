"""Steps that the report's tests share."""

from pathlib import Path
from urllib.parse import urlencode

import pytest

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
