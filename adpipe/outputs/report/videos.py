"""What the pages know of one video: its catalog entry, its details, its text and its truth."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.videos import Video
from adpipe.tasks.sponsors.rows import Promotion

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


def certainty_of(video: Video) -> dict[str, float]:
    """From 0 to 1, for each task whose rows are a model's."""
    by_task = {}
    if video.scenes and not video.scenes_review_key:
        by_task["scenes"] = fmean(scene.score for scene in video.scenes)
    if video.sponsor_status == "checked" and not video.sponsors_review_key:
        by_task["sponsors"] = _closest_sponsor_call(video)
    return {task: round(certainty, 3) for task, certainty in by_task.items()}


def _closest_sponsor_call(video: Video) -> float:
    """A rejected candidate counts too, unless it is only another version of a selected span."""
    selected = video.sponsors
    rejected = [
        candidate
        for candidate in video.sponsor_candidates
        if not any(candidate.start_s < s.end_s and s.start_s < candidate.end_s for s in selected)
    ]
    return min([1.0, *(s.score for s in selected), *(1 - s.score for s in rejected)])


def ads_of(video: Video) -> list[Promotion]:
    """In order of time. 0.1.0 wrote no promotions, so there each paid break stands for one."""
    ads = video.promotions or [
        Promotion(span.start_s, span.end_s, brand=span.brand, text=span.text, score=span.score)
        for span in video.sponsors
    ]
    return sorted(ads, key=lambda ad: ad.start_s)


class Entry(NamedTuple):
    """The page holds one for every video, so it is small."""

    id: str
    content_hash: str  # corrections hold for the content that they were made on
    part: int  # of the details
    length_s: float
    certainty: dict[str, float]  # by task
    reviewed: list[str]  # the tasks whose rows a person has corrected
    scene_count: int
    tags: list[int]  # places in the catalog's list of tags
    sponsor_status: str | None
    ads: list[list[Any]]
    failure: str | None
    has_warning: bool
    has_repeats: bool
    has_truth: bool
    iou: float | None


def entry_of(
    video: Video, part: int, has_repeats: bool, tag_places: dict[str, int], comparisons: Comparisons
) -> Entry:
    """Adds the video's new tags to `tag_places`."""
    longest_first = sorted(video.scenes, key=lambda scene: scene.start_s - scene.end_s)
    tags = dict.fromkeys(tag for scene in longest_first for tag in scene.tags)
    review_keys = {"scenes": video.scenes_review_key, "sponsors": video.sponsors_review_key}
    return Entry(
        id=video.video_id,
        content_hash=video.content_hash or "",
        part=part,
        length_s=round(video.end_s, 3),
        certainty=certainty_of(video),
        reviewed=[task for task, key in review_keys.items() if key],
        scene_count=len(video.scenes),
        tags=[tag_places.setdefault(tag, len(tag_places)) for tag in tags],
        sponsor_status=video.sponsor_status,
        ads=[
            [*_rounded(ad.start_s, ad.end_s), ad.category, ad.brand, ad.code, ad.url, ad.industry]
            for ad in ads_of(video)
        ],
        failure=_cause(video) if video.status == "failed" else None,
        has_warning=bool(video.warning),
        has_repeats=has_repeats,
        has_truth=any(video.video_id in compared.truth for compared in comparisons.values()),
        iou=comparisons["sponsors"].ious.get(video.video_id) if "sponsors" in comparisons else None,
    )


def details_of(video: Video, links: MediaLinks, comparisons: Comparisons) -> dict[str, Any]:
    """A span is a list, [start, end, ...]: `site/data.js` names the parts."""
    lines, shots = video.transcript, video.shots
    return {
        "id": video.video_id,
        "url": links.url(video.uri) if video.has_media else None,
        "size": [video.width, video.height] if video.width else None,
        "error": video.error,
        "warning": video.warning,
        "scenes": [[*_rounded(s.start_s, s.end_s, s.score), [*s.tags]] for s in video.scenes],
        "findings": [  # one for each of the entry's ads
            [round(ad.score, 3), ad.form if video.promotions else None, ad.evidence, ad.text]
            for ad in ads_of(video)
        ],
        "mentions": [[*_rounded(b.start_s, b.end_s), b.brand, b.source] for b in video.brands],
        "cuts": _rounded(*shots.start_s[1:]),
        "screen": [
            [*_rounded(start_s, end_s), text]
            for start_s, end_s, text in zip(shots.start_s, shots.end_s, shots.text, strict=True)
            if text
        ],
        "transcript": [_rounded(*lines.start_s), _rounded(*lines.end_s), lines.text],
        "truth": {task: found.truth.get(video.video_id) for task, found in comparisons.items()},
    }


def passages_of(video: Video) -> list[str]:
    """For the index. Tags and ads can be corrected, so the page searches those itself."""
    spoken = " ".join(filter(None, video.transcript.text))
    passages = [
        video.video_id,
        video.error,
        video.warning,
        *dict.fromkeys(mention.brand for mention in video.brands),
        *(ad.text for ad in ads_of(video) if ad.text and ad.text not in spoken),
        *dict.fromkeys(video.shots.text),
        spoken,
    ]
    return list(filter(None, passages))


def _cause(video: Video) -> str:
    """The error less what is particular to one file, so that like failures count together."""
    error = (video.error or "unknown").partition("\n")[0]
    for name in (video.uri, video.uri.rpartition("/")[2]):
        error = error.replace(f"{name}: ", "")
    return _NUMBER.sub("…", error)


def _rounded(*values: float) -> list[float]:
    return [round(value, 3) for value in values]
