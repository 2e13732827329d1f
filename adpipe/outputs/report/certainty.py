"""How sure the models are of a video. The report lists the least certain first."""

from math import prod
from statistics import fmean

from adpipe.outputs.videos import Video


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
