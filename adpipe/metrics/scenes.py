"""Average mAP, boundary F1 and scene F1, by the rules of the Tencent competition."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

import numpy as np

from adpipe.metrics.boundaries import boundary_f1
from adpipe.metrics.ranking import precision_over_ranks, ranked
from adpipe.metrics.timeline import Scene, Spans, Timed, covered_s, f1, greedy_matches, overlaps

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
SCENE_IOU = 0.75


@dataclass(frozen=True)
class SceneGuesses:
    """Predictions as arrays. Videos are numbered as in the truth, tags as in the vocabulary."""

    segments: Spans
    tagged: Spans  # a row for each tag of each segment, like the three arrays below
    tag: np.ndarray
    score: np.ndarray
    selected: np.ndarray

    @staticmethod
    def of(
        segments: Sequence[Sequence[Timed]], tagged: Sequence[Sequence[Any]], tags: Sequence[str]
    ) -> SceneGuesses:
        """From each video's rows. A tagged row also has `tag`, `score` and `selected`."""
        numbers = {tag: number for number, tag in enumerate(tags)}
        rows = [row for video in tagged for row in video]
        return SceneGuesses(
            Spans.of(segments),
            Spans.of(tagged),
            np.array([numbers.get(row.tag, -1) for row in rows], dtype=np.int64),
            np.array([row.score for row in rows], dtype=float),
            np.array([row.selected for row in rows], dtype=bool),
        )


@dataclass(frozen=True)
class TagScore:
    """Precision and recall are of the selected rows, at IoU 0.5; None with nothing to divide by."""

    average_precision: float  # averaged over the IoU thresholds
    precision: float | None
    recall: float | None
    true_count: int
    selected_count: int


@dataclass(frozen=True)
class SceneScores:
    avg_map: float
    boundary_f1: float
    scene_f1: float
    by_tag: dict[str, TagScore]

    @property
    def score(self) -> float:
        return self.avg_map * self.boundary_f1

    def headline(self) -> dict[str, float]:
        return {key: getattr(self, key) for key in ("avg_map", "boundary_f1", "scene_f1", "score")}

    def details(self) -> dict[str, Any]:
        return {"by_tag": {tag: asdict(score) for tag, score in self.by_tag.items()}}

    def breakdown(self) -> tuple[Sequence[str], Sequence[Sequence[object]]]:
        rows = [(tag, *astuple(score)) for tag, score in self.by_tag.items()]
        return ("tag", "AP", "precision", "recall", "true", "selected"), rows


def score_scenes(
    truth: Sequence[Sequence[Scene]], guesses: SceneGuesses, tags: Sequence[str]
) -> SceneScores:
    """Each video's true scenes are in order of time, and do not overlap."""
    scenes = Spans.of(truth)
    scenes_with: dict[str, list[int]] = {tag: [] for tag in tags}
    for number, scene in enumerate(scene for video in truth for scene in video):
        for tag in scenes_with.keys() & scene.tags:
            scenes_with[tag].append(number)

    known = np.flatnonzero(_mostly_known(guesses.tagged, scenes))
    known = known[np.argsort(guesses.tag[known], kind="stable")]
    edges = np.searchsorted(guesses.tag[known], np.arange(len(tags) + 1))
    by_tag = {
        tag: _score_tag(guesses, known[first:last], scenes[np.array(scenes_with[tag], dtype=int)])
        for tag, first, last in zip(tags, edges[:-1], edges[1:], strict=True)
    }
    avg_map = sum(tag.average_precision for tag in by_tag.values()) / max(len(by_tag), 1)
    segments = guesses.segments
    return SceneScores(avg_map, boundary_f1(segments, scenes), _scene_f1(segments, scenes), by_tag)


def _mostly_known(spans: Spans, scenes: Spans) -> np.ndarray:
    """Time that no true scene covers is unknown: a guess there is neither right nor wrong."""
    return covered_s(spans, scenes) >= (spans.end_s - spans.start_s) / 2 - 1e-3


def _score_tag(guesses: SceneGuesses, rows: np.ndarray, scenes: Spans) -> TagScore:
    rows = rows[ranked(guesses.score[rows])]
    rank, scene, iou = overlaps(guesses.tagged[rows], scenes)
    precisions = [
        precision_over_ranks(greedy_matches(rank[iou >= least], scene[iou >= least]), len(scenes))
        for least in IOU_THRESHOLDS
    ]
    selected = guesses.selected[rows]
    answers = selected[rank] & (iou >= IOU_THRESHOLDS[0])
    right, count = len(greedy_matches(rank[answers], scene[answers])), int(selected.sum())
    precision = right / count if count else None
    recall = right / len(scenes) if len(scenes) else None
    return TagScore(float(np.mean(precisions)), precision, recall, len(scenes), count)


def _scene_f1(segments: Spans, scenes: Spans) -> float:
    segments = segments[_mostly_known(segments, scenes)]
    _, scene, iou = overlaps(segments, scenes)
    return f1(len(np.unique(scene[iou > SCENE_IOU + 1e-9])), len(segments), len(scenes))
