"""Chooses the stored thumbnails that a video's page shows."""

from base64 import b64encode
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from adpipe.outputs.videos import Scene, TimedText, Video
from adpipe.store.features import FeatureStore
from adpipe.store.tables import Tables, read_thumbnails

# Thumbnails are nearly all of a report's bytes, so a larger catalog gets one a scene.
EVERY_SHOT_UP_TO_VIDEOS = 2000


@dataclass(frozen=True)
class Thumbnails:
    store: FeatureStore
    every_shot: bool

    @staticmethod
    def for_tables(tables: Tables) -> "Thumbnails":
        videos = len(tables.read("videos", ["video_id"]))
        return Thumbnails(tables.store(tables.require()), videos <= EVERY_SHOT_UP_TO_VIDEOS)

    def of(self, video: Video) -> list[tuple[float, str]]:
        """Each is the time from which it stands in for the video, and a JPEG in base64."""
        if not (video.content_hash and video.shots_key and video.shots.start_s):
            return []
        jpegs = read_thumbnails(self.store, video.content_hash, video.shots_key)
        if len(jpegs) != len(video.shots.start_s):
            return []
        if self.every_shot:
            chosen = list(zip(video.shots.start_s, jpegs, strict=True))
        else:
            chosen = [(s.start_s, jpegs[_longest_shot(s, video.shots)]) for s in video.scenes]
        return [(round(start_s, 3), b64encode(jpeg).decode()) for start_s, jpeg in chosen]


def _longest_shot(scene: Scene, shots: TimedText) -> int:
    first = max(bisect_right(shots.start_s, scene.start_s) - 1, 0)
    inside = range(first, max(bisect_left(shots.start_s, scene.end_s), first + 1))
    return max(
        inside,
        key=lambda n: min(shots.end_s[n], scene.end_s) - max(shots.start_s[n], scene.start_s),
    )
