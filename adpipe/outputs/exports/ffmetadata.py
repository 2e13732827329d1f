"""Chapters in FFmpeg's metadata format."""

import re

from adpipe.outputs.exports.chapters import CHAPTER_TABLES, chapters_of
from adpipe.outputs.exports.writing import VideoFormat
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.videos import Video

_SPECIAL = re.compile(r"[=;#\\\n\r]")


def render(video: Video, links: MediaLinks) -> str | None:
    blocks = [
        f"[CHAPTER]\nTIMEBASE=1/1000\nSTART={c.start_ms}\nEND={c.end_ms}\ntitle={_escaped(c.title)}\n"
        for c in chapters_of(video)
    ]
    return "".join([";FFMETADATA1\n", *blocks]) if blocks else None


def _escaped(title: str) -> str:
    escaped = _SPECIAL.sub(r"\\\g<0>", title)
    # FFmpeg joins the next line to one that ends in a backslash, even an escaped one.
    return f"{escaped} " if escaped.endswith("\\") else escaped


FORMAT = VideoFormat(CHAPTER_TABLES, render, ".ffmetadata")
