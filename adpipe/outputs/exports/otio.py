"""An OpenTimelineIO timeline: a clip a chapter, with a red marker on each sponsor span."""

import opentimelineio as otio

from adpipe.outputs.exports.chapters import CHAPTER_TABLES, Chapter, chapters_of
from adpipe.outputs.exports.writing import VideoFormat
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.videos import Video

# The tables hold seconds and no frame rate. Editors need a rate that timecode can express, so
# times are fractional frames at this one.
RATE = 30


def _otio(video: Video, links: MediaLinks) -> str | None:
    chapters = chapters_of(video)
    if not chapters or not video.has_media:
        return None
    whole = _range(0, max(round(video.end_s * 1000), chapters[-1].end_ms))
    url = links.url(video.uri)
    kind = otio.schema.TrackKind.Video if video.width else otio.schema.TrackKind.Audio
    track = otio.schema.Track(name="adpipe", kind=kind)
    for chapter in chapters:
        track.append(_clip(chapter, otio.schema.ExternalReference(url, whole)))
    timeline = otio.schema.Timeline(name=video.video_id, tracks=[track])
    return otio.core.serialize_json_to_string(timeline, indent=0)


def _clip(chapter: Chapter, media: otio.schema.ExternalReference) -> otio.schema.Clip:
    span = _range(chapter.start_ms, chapter.end_ms)
    clip = otio.schema.Clip(chapter.title, media, span)
    if chapter.is_sponsor:
        clip.markers.append(otio.schema.Marker(chapter.title, span, otio.schema.MarkerColor.RED))
    return clip


def _range(start_ms: int, end_ms: int) -> otio.opentime.TimeRange:
    start, length = (ms * RATE / 1000 for ms in (start_ms, end_ms - start_ms))
    time = otio.opentime.RationalTime
    return otio.opentime.TimeRange(time(start, RATE), time(length, RATE))


OTIO = VideoFormat(CHAPTER_TABLES, _otio, ".otio")
