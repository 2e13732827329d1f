"""WebVTT chapters, for `<track kind="chapters">`."""

import html

from adpipe.outputs.exports.chapters import CHAPTER_TABLES, chapters_of
from adpipe.outputs.exports.writing import VideoFormat
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.videos import Video


def render(video: Video, links: MediaLinks) -> str | None:
    cues = [
        f"\n{number}\n{_clock(c.start_ms)} --> {_clock(c.end_ms)}\n{_cue_text(c.title)}\n"
        for number, c in enumerate(chapters_of(video), 1)
    ]
    return "".join(["WEBVTT\n", *cues]) if cues else None


def _clock(ms: int) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}.{ms % 1000:03}"


def _cue_text(title: str) -> str:
    return html.escape(" ".join(title.split()), quote=False)


FORMAT = VideoFormat(CHAPTER_TABLES, render, ".chapters.vtt")
