"""What changes if one folder of tables replaces another."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from adpipe.errors import InputError
from adpipe.metrics.agreement import Marked, marked
from adpipe.metrics.boundaries import boundary_f1
from adpipe.metrics.scenes import SceneGuesses
from adpipe.metrics.timeline import Spans
from adpipe.pipelines.evaluate import Evaluation, evaluate
from adpipe.store.location import Location
from adpipe.store.models import TASKS
from adpipe.truth import truth_task
from adpipe.truth.table_predictions import (
    LabelledVideo,
    labelled_videos,
    table_scenes,
    table_sponsors,
)
from adpipe.truth.vocabulary import distinct_tags

MOST_CHANGED = 10

Labelled = dict[str, LabelledVideo]


@dataclass(frozen=True)
class TagMove:
    """Counts of the videos in which the tag is selected."""

    tag: str
    old_videos: int
    new_videos: int
    gained: int
    lost: int
    agreement: float


@dataclass(frozen=True)
class VideoChange:
    video_id: str
    agreement: float
    gained: list[str]  # tags, or "sponsor", that only the new model finds in the video
    lost: list[str]


@dataclass(frozen=True)
class TaskComparison:
    """Agreement is the IoU of the seconds that are selected, for each tag or as a sponsor."""

    old_models: list[str]
    new_models: list[str]
    videos: int  # labelled in both; everything below is about these
    only_in_old: int
    only_in_new: int
    agreement: float
    boundary_agreement: float | None  # boundary F1 of the new scenes against the old
    changed_videos: int
    moved_tags: list[TagMove]  # most moved first
    most_changed: list[VideoChange]


@dataclass(frozen=True)
class Comparison:
    tasks: dict[str, TaskComparison]
    scores: tuple[Evaluation, Evaluation] | None  # old and new, against the truth


def compare(old: Location, new: Location, truth_file: Location | None = None) -> Comparison:
    tasks = {}
    for task in TASKS:
        before, after = labelled_videos(old, task), labelled_videos(new, task)
        if before.keys() & after.keys():
            tasks[task] = _compare_task(task, (old, before), (new, after))
    if not tasks:
        raise InputError(f"{old} and {new} have no video that is labelled for the same task")
    if truth_file is None:
        return Comparison(tasks, None)
    task = truth_task(truth_file)
    return Comparison(tasks, (evaluate(task, truth_file, old), evaluate(task, truth_file, new)))


def _compare_task(
    task: str, old: tuple[Location, Labelled], new: tuple[Location, Labelled]
) -> TaskComparison:
    video_ids = sorted(old[1].keys() & new[1].keys())
    if task == "scenes":
        by_tag, boundaries = _marked_tags(old[0], new[0], video_ids)
    else:
        spans = [_selected_sponsors(*side, video_ids) for side in (old, new)]
        by_tag, boundaries = {"sponsor": marked(spans[0], spans[1], len(video_ids))}, None
    total = sum(by_tag.values(), Marked(*np.zeros((3, len(video_ids)))))
    moves = [_move(tag, seconds) for tag, seconds in by_tag.items() if seconds.disputed_s.any()]
    worst = np.lexsort((-total.disputed_s, total.agreement_by_video))[:MOST_CHANGED]
    return TaskComparison(
        old_models=_models(old[1]),
        new_models=_models(new[1]),
        videos=len(video_ids),
        only_in_old=len(old[1]) - len(video_ids),
        only_in_new=len(new[1]) - len(video_ids),
        agreement=total.agreement,
        boundary_agreement=boundaries,
        changed_videos=int(np.count_nonzero(total.disputed_s)),
        moved_tags=sorted(moves, key=lambda move: (-move.gained - move.lost, move.agreement)),
        most_changed=[
            _change(video_ids[n], n, total, by_tag) for n in worst if total.disputed_s[n]
        ],
    )


def _marked_tags(
    old: Location, new: Location, video_ids: list[str]
) -> tuple[dict[str, Marked], float]:
    predictions = [table_scenes(side, video_ids, selected_only=True) for side in (old, new)]
    tags = list(distinct_tags([*predictions[1].tags, *predictions[0].tags]).values())
    before, after = (side.renumbered(video_ids, tags) for side in predictions)

    def selected(guesses: SceneGuesses, tag: int) -> Spans:
        return guesses.tagged[np.flatnonzero(guesses.tag == tag)]

    by_tag = {
        tag: marked(selected(before, number), selected(after, number), len(video_ids))
        for number, tag in enumerate(tags)
    }
    return by_tag, boundary_f1(after.segments, before.segments.ordered())


def _selected_sponsors(tables: Location, labelled: Labelled, video_ids: list[str]) -> Spans:
    rows = table_sponsors(tables, labelled).rows
    return Spans.of([row for row in rows[name] if row.selected] for name in video_ids)


def _models(labelled: Labelled) -> list[str]:
    """Most used first. There are several while a relabelling is under way."""
    uses = Counter(video.model for video in labelled.values() if video.model)
    return [model for model, _ in uses.most_common()]


def _move(tag: str, seconds: Marked) -> TagMove:
    old, new = seconds.old_s > 0, seconds.new_s > 0
    counts = (int(videos.sum()) for videos in (old, new, new & ~old, old & ~new))
    old_videos, new_videos, gained, lost = counts
    return TagMove(tag, old_videos, new_videos, gained, lost, seconds.agreement)


def _change(video_id: str, number: int, total: Marked, by_tag: dict[str, Marked]) -> VideoChange:
    old = {tag for tag, seconds in by_tag.items() if seconds.old_s[number]}
    new = {tag for tag, seconds in by_tag.items() if seconds.new_s[number]}
    agreement = float(total.agreement_by_video[number])
    return VideoChange(video_id, agreement, sorted(new - old), sorted(old - new))
