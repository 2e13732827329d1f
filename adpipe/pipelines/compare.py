"""What changes if one folder of tables replaces another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adpipe.errors import InputError
from adpipe.inputs.truth_files import by_task
from adpipe.inputs.video_truth import TruthFiles
from adpipe.metrics.agreement import Marked
from adpipe.store.location import Location
from adpipe.tasks.scoring import Evaluation, Labelled, ScoredTask, scored_task, scored_tasks

MOST_CHANGED = 10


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


def compare(old: Location, new: Location, truth_files: Sequence[Location] = ()) -> Comparison:
    tasks = {}
    for name, task in scored_tasks().items():
        before, after = task.labelled_videos(old), task.labelled_videos(new)
        if before.keys() & after.keys():
            tasks[name] = _compare_task(task, (old, before), (new, after))
    if not tasks:
        raise InputError(f"{old} and {new} have no video that is labelled for the same task")
    if not truth_files:
        return Comparison(tasks, None)
    task, truth = scored_task(min(by_task(truth_files))), TruthFiles.of(truth_files)
    return Comparison(tasks, (task.evaluate(truth, old), task.evaluate(truth, new)))


def _compare_task(
    task: ScoredTask, old: tuple[Location, Labelled], new: tuple[Location, Labelled]
) -> TaskComparison:
    video_ids = sorted(old[1].keys() & new[1].keys())
    by_tag, boundaries = task.compare(old[0], new[0], video_ids)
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
