"""Sponsor spans as SponsorBlock's clients read them."""

from collections.abc import Iterable
from typing import Any

from adpipe.outputs.videos import Video
from adpipe.store.formats import digest
from adpipe.store.ids import youtube_id

CATEGORY = "sponsor"
ACTION_TYPE = "skip"

Segment = dict[str, Any]


def youtube_id_of(video: Video) -> str | None:
    return youtube_id(video.uri) or youtube_id(video.video_id)


def segments_of(video: Video) -> list[Segment]:
    return [
        {
            "segment": [round(span.start_s, 3), round(span.end_s, 3)],
            "UUID": digest(video.video_id, span.start_s, span.end_s),
            "category": CATEGORY,
            "actionType": ACTION_TYPE,
            # Clients drop a segment whose duration is wrong, and keep one that says 0.
            "videoDuration": round(video.end_s, 3) if video.has_media else 0,
            "locked": 0,
            "votes": 0,
            "description": "",
        }
        for span in video.sponsors
    ]


def one_copy_each(copies: Iterable[tuple[str, list[Segment]]]) -> dict[str, list[Segment]]:
    """A catalog can hold one video twice, say with and without pictures. The first copy holds."""
    chosen: dict[str, list[Segment]] = {}
    for video_id, segments in copies:
        chosen.setdefault(video_id, segments)
    return chosen
