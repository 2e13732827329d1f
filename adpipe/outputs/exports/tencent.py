"""A submission to the Tencent ad structuring competition.

Average mAP ranks candidates, so this holds every tag with its exact score, selected or not.
"""

import json
from collections.abc import Iterable, Iterator

from adpipe.outputs.exports.writing import CatalogFormat
from adpipe.outputs.videos import Video


def render(videos: Iterable[Video]) -> Iterator[str]:
    yield "{"
    for number, video in enumerate(video for video in videos if video.scenes):
        result = [
            {"segment": [s.start_s, s.end_s], "labels": [*s.tags], "scores": [*s.tags.values()]}
            for s in video.scenes
        ]
        entry = json.dumps({video.video_id: {"result": result}}, ensure_ascii=False)
        yield f"{',' if number else ''}\n{entry[1:-1]}"
    yield "\n}\n"


FORMAT = CatalogFormat(("segments", "tags"), render, every_tag=True)
