"""IoU and F1 of sponsor spans, and the frame measures of the DeepSponsorBlock paper."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from adpipe.metrics.timeline import Span, Spans, Timed, f1, greedy_matches, iou, overlaps

SPAN_IOU = 0.5


class Guess(NamedTuple):
    start_s: float
    end_s: float
    score: float
    selected: bool


@dataclass(frozen=True)
class SponsorScores:
    """The IoUs are over the videos that have a true span, and None if none has."""

    mean_iou: float | None
    median_iou: float | None
    span_f1: float
    span_precision: float | None
    span_recall: float | None
    frame_mean_iou: float | None
    frame_median_iou: float | None
    frame_accuracy: float | None  # over the videos whose length is known
    iou_by_video: dict[str, float]

    def headline(self) -> dict[str, float | None]:
        return {key: value for key, value in vars(self).items() if key != "iou_by_video"}

    def details(self) -> dict[str, Any]:
        return {"iou_by_video": self.iou_by_video}

    def breakdown(self) -> tuple[Sequence[str], Sequence[Sequence[object]]]:
        return ("worst videos", "IoU"), sorted(self.iou_by_video.items(), key=lambda v: v[1])[:5]


def score_sponsors(
    truth: Mapping[str, Sequence[Span]],
    predicted: Mapping[str, Sequence[Guess]],
    durations_s: Mapping[str, float] | None = None,
) -> SponsorScores:
    """All by video id. A video with no prediction is missed; one with no truth is left out."""
    rows = {video: predicted.get(video, ()) for video in truth}
    selected = {video: [row for row in rows[video] if row.selected] for video in truth}
    ious = {video: top_row_iou(spans, rows[video]) for video, spans in truth.items() if spans}
    frame_ious = [frame_set_iou(truth[video], selected[video]) for video in ious]

    guesses, true = Spans.of(selected.values()), Spans.of(truth.values()).ordered()
    guess, span, overlap = overlaps(guesses, true)
    enough = overlap >= SPAN_IOU - 1e-9
    right = len(greedy_matches(guess[enough], span[enough]))
    return SponsorScores(
        mean_iou=statistics.fmean(ious.values()) if ious else None,
        median_iou=statistics.median(ious.values()) if ious else None,
        span_f1=f1(right, len(guesses), len(true)),
        span_precision=right / len(guesses) if len(guesses) else None,
        span_recall=right / len(true) if len(true) else None,
        frame_mean_iou=statistics.fmean(frame_ious) if ious else None,
        frame_median_iou=statistics.median(frame_ious) if ious else None,
        frame_accuracy=frame_accuracy(truth, selected, durations_s or {}),
        iou_by_video=ious,
    )


def top_row_iou(truth: Sequence[Span], rows: Sequence[Guess]) -> float:
    """Of the top-scored row, selected or not, with the true span that it fits best."""
    if not rows:
        return 0.0
    top = max(rows, key=lambda row: row.score)
    return max((iou(Span(top.start_s, top.end_s), span) for span in truth), default=0.0)


def frames_in(spans: Iterable[Timed]) -> set[int]:
    """At one frame a second, frame n is in a span if start <= n < end."""
    return {n for span in spans for n in range(math.ceil(span.start_s), math.ceil(span.end_s))}


def frame_set_iou(truth: Iterable[Timed], guesses: Iterable[Timed]) -> float:
    true, guessed = frames_in(truth), frames_in(guesses)
    return len(true & guessed) / max(len(true | guessed), 1)


def frame_accuracy(
    truth: Mapping[str, Sequence[Timed]],
    guesses: Mapping[str, Sequence[Timed]],
    durations_s: Mapping[str, float],
) -> float | None:
    """The share of all frames that are rightly called sponsored or not."""
    counts = {video: math.ceil(durations_s[video]) for video in truth if video in durations_s}
    wrong = [
        sum(n < count for n in frames_in(truth[video]) ^ frames_in(guesses.get(video, ())))
        for video, count in counts.items()
    ]
    return 1 - float(np.sum(wrong)) / sum(counts.values()) if any(counts.values()) else None
