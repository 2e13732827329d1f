"""What the pages know of one video: its catalog entry, its details, its text and its truth."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from statistics import fmean
from typing import Any, NamedTuple

from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.videos import Video

_NUMBER = re.compile(r"(?<![\w.-])\d+(?:[.,:x]\d+)*\b")


class TrueSpan(NamedTuple):
    start_s: float
    end_s: float
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TagTally:
    """`selected` and `in_truth` count scenes."""

    tag: str
    precision: float | None
    selected: int
    in_truth: int


@dataclass(frozen=True)
class Comparison:
    """For one task. In `truth`, a video with no spans has no sponsor."""

    videos: int
    figures: Mapping[str, float | None]  # by the keys of `adpipe evaluate --json`
    warnings: Sequence[str]
    truth: Mapping[str, Sequence[TrueSpan]] = field(default_factory=dict)  # by video id
    ious: Mapping[str, float] = field(default_factory=dict)  # sponsors only; by video id
    tags: Sequence[TagTally] = ()  # scenes only


Comparisons = Mapping[str, Comparison]  # by task


def certainty_of(video: Video) -> float | None:
    """From 0 to 1; None for a video that no model has judged."""
    parts = []
    if video.scenes:
        parts.append(fmean(scene.score for scene in video.scenes))
    if video.sponsor_status == "checked":
        parts.append(_closest_sponsor_call(video))
    return prod(parts) if parts else None


def _closest_sponsor_call(video: Video) -> float:
    """A rejected candidate counts too, unless it is only another version of a selected span."""
    selected = video.sponsors
    rejected = [
        candidate
        for candidate in video.sponsor_candidates
        if not any(candidate.start_s < s.end_s and s.start_s < candidate.end_s for s in selected)
    ]
    return min([1.0, *(s.score for s in selected), *(1 - s.score for s in rejected)])


class Entry(NamedTuple):
    """The page holds one for every video, so it is small."""

    id: str
    version: str  # corrections hold for the content that they were made on
    part: int  # of the details
    length_s: float
    certainty: float | None
    scenes: int
    tags: list[int]  # places in the catalog's list of tags
    sponsor_status: str | None
    sponsored_s: float
    brands: list[str]
    failure: str | None
    has_warning: bool
    has_truth: bool
    iou: float | None


def entry_of(
    video: Video, part: int, tag_places: dict[str, int], comparisons: Comparisons
) -> Entry:
    """Adds the video's new tags to `tag_places`."""
    longest_first = sorted(video.scenes, key=lambda scene: scene.start_s - scene.end_s)
    tags = dict.fromkeys(tag for scene in longest_first for tag in scene.tags)
    certainty = certainty_of(video)
    return Entry(
        id=video.video_id,
        version=(video.content_hash or "")[:8],
        part=part,
        length_s=round(video.end_s, 3),
        certainty=None if certainty is None else round(certainty, 3),
        scenes=len(video.scenes),
        tags=[tag_places.setdefault(tag, len(tag_places)) for tag in tags],
        sponsor_status=video.sponsor_status,
        sponsored_s=round(sum(span.end_s - span.start_s for span in video.sponsors), 3),
        brands=sorted({span.brand for span in video.sponsors if span.brand}),
        failure=_cause(video) if video.status == "failed" else None,
        has_warning=bool(video.warning),
        has_truth=any(video.video_id in compared.truth for compared in comparisons.values()),
        iou=comparisons["sponsors"].ious.get(video.video_id) if "sponsors" in comparisons else None,
    )


def details_of(
    video: Video, thumbnails: list[tuple[float, str]], links: MediaLinks, comparisons: Comparisons
) -> dict[str, Any]:
    """A span is a list, [start, end, ...]: `site/data.js` names the parts."""
    lines = video.transcript
    return {
        "id": video.video_id,
        "url": links.url(video.uri) if video.has_media else None,
        "size": [video.width, video.height] if video.width else None,
        "error": video.error,
        "warning": video.warning,
        "scenes": [[*_rounded(s.start_s, s.end_s, s.score), [*s.tags]] for s in video.scenes],
        "sponsors": [
            [*_rounded(s.start_s, s.end_s, s.score), s.text, s.brand] for s in video.sponsors
        ],
        "cuts": _rounded(*video.shots.start_s[1:]),
        "transcript": [_rounded(*lines.start_s), _rounded(*lines.end_s), lines.text],
        "truth": {task: found.truth.get(video.video_id) for task, found in comparisons.items()},
        "thumbnails": thumbnails,
    }


def searchable_text_of(video: Video) -> str:
    spoken = " ".join(filter(None, video.transcript.text))
    parts = [
        video.video_id,
        video.error,
        video.warning,
        *dict.fromkeys(tag for scene in video.scenes for tag in scene.tags),
        *(span.brand for span in video.sponsors),
        *(span.text for span in video.sponsors if span.text and span.text not in spoken),
        *dict.fromkeys(video.shots.text),
        spoken,
    ]
    return "\n".join(filter(None, parts))


def _cause(video: Video) -> str:
    """The error less what is particular to one file, so that like failures count together."""
    error = (video.error or "unknown").partition("\n")[0]
    for name in (video.uri, video.uri.rpartition("/")[2]):
        error = error.replace(f"{name}: ", "")
    return _NUMBER.sub("…", error)


def _rounded(*values: float) -> list[float]:
    return [round(value, 3) for value in values]
