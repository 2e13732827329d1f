"""What a truth file says."""

from dataclasses import dataclass

from adpipe.metrics.records import Scene, Span
from adpipe.store.location import Location


@dataclass(frozen=True, slots=True)
class VideoTruth:
    """Scenes and sponsors are in order of time, and do not overlap.

    Time that no scene covers is unknown. No sponsors means that the video has none.
    """

    scenes: tuple[Scene, ...] = ()
    sponsors: tuple[Span, ...] = ()
    tags: tuple[str, ...] = ()  # of the whole video, from rows with no times
    group: str | None = None  # videos of one group stay on one side of a split
    split: str | None = None  # "train", "validation" or "test"


@dataclass(frozen=True)
class Truth:
    location: Location
    videos: dict[str, VideoTruth]  # by the file's own name for each; after matching, by video id
    tags: list[str]  # the vocabulary if one was given, else the file's tags in order of first use
    # SponsorBlock's dump covers all of YouTube, so nobody is expected to have all of its videos.
    is_dump: bool = False
    licence: str = ""  # terms that pass to a model trained on it
    unmatched: tuple[str, ...] = ()  # after matching, the names that are no video's
