"""How a person's scenes become a video's segments and tags."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from adpipe.inputs.video_truth import VideoTruth
from adpipe.inputs.vocabulary import same_tag_key
from adpipe.metrics.timeline import Scene
from adpipe.tasks.scenes.labelling import Segment, Tag
from adpipe.tasks.task import ROUNDED_S, Corrector, Rows

_SLIVER_S = 0.6  # a shorter gap goes to the scene beside it
_SHORTEST_S = 0.05  # about a frame


class SceneCorrector(Corrector):
    def refusal(self, truth: VideoTruth, predicted: Rows) -> str | None:
        if not predicted["segments"]:
            return "the video has no picture"
        return None if truth.scenes else "it gives no scene with times"

    def reviewed(self, truth: VideoTruth, predicted: Rows, duration_s: float | None) -> Rows:
        """Time that no scene covers is a segment with no tags, and a score of 0."""
        end_s = predicted["segments"][-1]["end_s"]
        cuts_s = [row["start_s"] for row in (*predicted["shots"], *predicted["segments"])]
        starts = list(_starts(truth.scenes, np.array(cuts_s), end_s))
        ends_s = [*(start_s for start_s, _ in starts[1:]), end_s]
        rows: Rows = {"segments": [], "tags": []}
        for index, ((start_s, scene), end_s) in enumerate(zip(starts, ends_s, strict=True)):
            place = index, start_s, end_s
            rows["segments"].append(asdict(Segment(*place, 1.0 if scene else 0.0)))
            tags = scene.tags if scene else ()
            rows["tags"] += [asdict(Tag(*place, tag, 1.0, True, "review")) for tag in tags]
        return rows

    def merged(self, reviewed: Rows, predicted: Rows) -> Rows:
        """The model's other candidates stay where it has the very same scene."""
        # A better decoder may find that the picture ends a frame sooner or later.
        end_s = predicted["segments"][-1]["end_s"] if predicted["segments"] else 0.0
        segments = [row for row in reviewed["segments"] if row["start_s"] < end_s]
        segments[-1:] = [row | {"end_s": end_s} for row in segments[-1:]]
        chosen, candidates = defaultdict(list), defaultdict(list)
        for row in reviewed["tags"]:
            chosen[row["segment_index"]].append(row)
        for row in (row for row in predicted["tags"] if not row["selected"]):
            candidates[row["start_s"], row["end_s"]].append(row)
        tags: list[dict[str, Any]] = []
        for segment in segments:
            own = chosen[segment["segment_index"]]
            taken = {same_tag_key(row["tag"]) for row in own}
            others = candidates[segment["start_s"], segment["end_s"]]
            others = [row for row in others if same_tag_key(row["tag"]) not in taken]
            place = {name: segment[name] for name in ("segment_index", "start_s", "end_s")}
            tags += [row | place for row in own + others]
        return {"segments": segments, "tags": tags}


def _starts(
    scenes: Sequence[Scene], cuts_s: np.ndarray, end_s: float
) -> Iterator[tuple[float, Scene | None]]:
    """Where each scene or gap starts. The first does at 0."""

    def on_a_cut(time_s: float) -> float:
        nearest_s = float(cuts_s[np.abs(cuts_s - time_s).argmin()])
        return nearest_s if abs(nearest_s - time_s) < ROUNDED_S else time_s

    covered_s = 0.0
    for scene in (s for s in scenes if min(s.end_s, end_s) - s.start_s >= _SHORTEST_S):
        has_gap = scene.start_s - covered_s >= _SLIVER_S
        if has_gap:
            yield on_a_cut(covered_s), None
        yield on_a_cut(scene.start_s) if has_gap or covered_s else 0.0, scene
        covered_s = scene.end_s
    if end_s - covered_s >= _SLIVER_S or not covered_s:
        yield on_a_cut(covered_s), None
