"""mpv's edit decision list: the parts of a video to keep."""

from adpipe.outputs.exports.chapters import unsponsored
from adpipe.outputs.exports.writing import VideoFormat
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.videos import Video

SHORTEST_PART_S = 0.05  # about a frame


def render(video: Video, links: MediaLinks) -> str | None:
    if not video.has_media or video.status != "ok":
        return None
    name = links.path_or_url(video.uri)
    parts = [
        f"%{len(name.encode())}%{name},{start_s:.3f},{end_s - start_s:.3f}\n"
        for start_s, end_s in unsponsored(0.0, video.end_s, video.sponsors)
        if end_s - start_s >= SHORTEST_PART_S
    ]
    return "".join(["# mpv EDL v0\n", *parts]) if parts else None


FORMAT = VideoFormat(("sponsors",), render, ".mpv.edl")
