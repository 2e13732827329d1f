"""One sequence of titled spans, for formats whose chapters cannot overlap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from adpipe.outputs.videos import Video
from adpipe.store.rows import Sponsor

CHAPTER_TABLES = ("segments", "tags", "sponsors")


@dataclass(frozen=True, slots=True)
class Chapter:
    start_ms: int
    end_ms: int
    title: str
    is_sponsor: bool = False


def chapters_of(video: Video) -> list[Chapter]:
    """Sponsor spans, and around them what is left of the scenes."""
    spans = [
        (scene.start_s, scene.end_s, ", ".join(scene.tags) or f"Scene {number}")
        for number, scene in enumerate(video.scenes, 1)
    ]
    sponsors = video.sponsors
    if sponsors and not spans:
        spans = [(0.0, video.end_s, "Content")]
    chapters = [
        Chapter(_ms(start_s), _ms(end_s), title)
        for first_s, last_s, title in spans
        for start_s, end_s in unsponsored(first_s, last_s, sponsors)
    ]
    for span in sponsors:
        title = f"Sponsor: {span.brand}" if span.brand else "Sponsor"
        chapters.append(Chapter(_ms(span.start_s), _ms(span.end_s), title, is_sponsor=True))
    return sorted((c for c in chapters if c.end_ms > c.start_ms), key=lambda c: c.start_ms)


def unsponsored(
    start_s: float, end_s: float, sponsors: Sequence[Sponsor]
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
