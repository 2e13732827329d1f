"""Kodi's edit decision list, which Comskip writes too."""

from adpipe.outputs.exports.writing import VideoFormat
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.videos import Video

COMMERCIAL_BREAK = 3


def render(video: Video, links: MediaLinks) -> str:
    return "".join(f"{s.start_s:.3f}\t{s.end_s:.3f}\t{COMMERCIAL_BREAK}\n" for s in video.sponsors)


FORMAT = VideoFormat(("sponsors",), render, ".edl")
