"""The sponsor spans, for players that skip them."""

import json
from collections.abc import Iterable, Iterator

from adpipe.outputs.exports.chapters import unsponsored
from adpipe.outputs.exports.writing import CatalogFormat, VideoFormat
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.sponsorblock import SKIP_TABLES, one_copy_each, segments_of, youtube_id_of
from adpipe.outputs.videos import Video

COMMERCIAL_BREAK = 3

SHORTEST_PART_S = 0.05  # about a frame


def _kodi_edl(video: Video, links: MediaLinks) -> str:
    """Kodi's edit decision list, which Comskip writes too."""
    return "".join(f"{s.start_s:.3f}\t{s.end_s:.3f}\t{COMMERCIAL_BREAK}\n" for s in video.breaks)


KODI_EDL = VideoFormat(("sponsors",), _kodi_edl, ".edl")


def _mpv_edl(video: Video, links: MediaLinks) -> str | None:
    """mpv's edit decision list: the parts of a video to keep."""
    if not video.has_media or video.status != "ok":
        return None
    name = links.path_or_url(video.uri)
    parts = [
        f"%{len(name.encode())}%{name},{start_s:.3f},{end_s - start_s:.3f}\n"
        for start_s, end_s in unsponsored(0.0, video.end_s, video.breaks)
        if end_s - start_s >= SHORTEST_PART_S
    ]
    return "".join(["# mpv EDL v0\n", *parts]) if parts else None


MPV_EDL = VideoFormat(("sponsors",), _mpv_edl, ".mpv.edl")


def _sponsorblock(videos: Iterable[Video]) -> Iterator[str]:
    """JSON in the shape of SponsorBlock's answer to a hash prefix."""
    found = one_copy_each(
        (youtube_id_of(video) or video.video_id, segments)
        for video in videos
        if (segments := segments_of(video))
    )
    entries = ({"videoID": video_id, "segments": found[video_id]} for video_id in sorted(found))
    yield "[\n" + ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries) + "\n]\n"


SPONSORBLOCK = CatalogFormat(SKIP_TABLES, _sponsorblock)
