"""JSON in the shape of SponsorBlock's answer to a hash prefix."""

import json
from collections.abc import Iterable, Iterator

from adpipe.outputs.exports.writing import CatalogFormat
from adpipe.outputs.sponsorblock import one_copy_each, segments_of, youtube_id_of
from adpipe.outputs.videos import Video


def render(videos: Iterable[Video]) -> Iterator[str]:
    found = one_copy_each(
        (youtube_id_of(video) or video.video_id, segments_of(video))
        for video in videos
        if video.sponsors
    )
    entries = ({"videoID": video_id, "segments": found[video_id]} for video_id in sorted(found))
    yield "[\n" + ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries) + "\n]\n"


FORMAT = CatalogFormat(("sponsors",), render)
