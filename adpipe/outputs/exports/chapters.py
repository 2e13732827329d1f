"""Chapters: one sequence of titled spans that do not overlap, for FFmpeg and for the web."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from adpipe.metrics.timeline import Timed
from adpipe.outputs.exports.writing import VideoFormat
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.videos import Video

CHAPTER_TABLES = ("segments", "tags", "sponsors", "promotions")

_SPECIAL = re.compile(r"[=;#\\\n\r]")


@dataclass(frozen=True, slots=True)
class Chapter:
    start_ms: int
    end_ms: int
    title: str
    is_sponsor: bool = False


def chapters_of(video: Video) -> list[Chapter]:
    """Promotions, and around them what is left of the scenes."""
    spans = [
        (scene.start_s, scene.end_s, ", ".join(scene.tags) or f"Scene {number}")
        for number, scene in enumerate(video.scenes, 1)
    ]
    titled = [
        (span, f"Sponsor: {span.brand}" if span.brand else "Sponsor") for span in video.breaks
    ]
    sponsors = [Chapter(_ms(s.start_s), _ms(s.end_s), title, True) for s, title in titled]
    sponsors += [
        Chapter(_ms(s.start_s), _ms(s.end_s), "Self-promotion") for s in video.self_promotions
    ]
    promoted: list[Timed] = [*video.breaks, *video.self_promotions]
    taken = sorted(promoted, key=lambda span: span.start_s)
    if sponsors and not spans:
        spans = [(0.0, video.end_s, "Content")]
    chapters = [
        Chapter(_ms(start_s), _ms(end_s), title)
        for first_s, last_s, title in spans
        for start_s, end_s in unsponsored(first_s, last_s, taken)
    ]
    chapters += sponsors
    return sorted((c for c in chapters if c.end_ms > c.start_ms), key=lambda c: c.start_ms)


def unsponsored(
    start_s: float, end_s: float, sponsors: Sequence[Timed]
) -> Iterator[tuple[float, float]]:
    """The parts of a span that lie outside the sponsor spans, which are in order of time."""
    for span in sponsors:
        if start_s < span.start_s < end_s:
            yield start_s, span.start_s
        if span.start_s < end_s:
            start_s = max(start_s, span.end_s)
    if start_s < end_s:
        yield start_s, end_s


def _ms(seconds: float) -> int:
    return round(seconds * 1000)


def _ffmetadata(video: Video, links: MediaLinks) -> str | None:
    """Chapters in FFmpeg's metadata format."""
    blocks = [
        f"[CHAPTER]\nTIMEBASE=1/1000\nSTART={c.start_ms}\nEND={c.end_ms}\ntitle={_escaped(c.title)}\n"
        for c in chapters_of(video)
    ]
    return "".join([";FFMETADATA1\n", *blocks]) if blocks else None


def _escaped(title: str) -> str:
    escaped = _SPECIAL.sub(r"\\\g<0>", title)
    # FFmpeg joins the next line to one that ends in a backslash, even an escaped one.
    return f"{escaped} " if escaped.endswith("\\") else escaped


FFMETADATA = VideoFormat(CHAPTER_TABLES, _ffmetadata, ".ffmetadata")


def _webvtt(video: Video, links: MediaLinks) -> str | None:
    """WebVTT chapters, for `<track kind="chapters">`."""
    cues = [
        f"\n{number}\n{_clock(c.start_ms)} --> {_clock(c.end_ms)}\n{_cue_text(c.title)}\n"
        for number, c in enumerate(chapters_of(video), 1)
    ]
    return "".join(["WEBVTT\n", *cues]) if cues else None


def _clock(ms: int) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}.{ms % 1000:03}"


def _cue_text(title: str) -> str:
    return html.escape(" ".join(title.split()), quote=False)


WEBVTT = VideoFormat(CHAPTER_TABLES, _webvtt, ".chapters.vtt")
