"""The videos of a catalog that have truth, with their features."""

from collections.abc import Callable, Sequence

import numpy as np

from adpipe.errors import AdpipeError, InputError, some_of
from adpipe.inputs.entries import Entry
from adpipe.inputs.video_truth import Truth
from adpipe.pipelines.execute import Observer
from adpipe.pipelines.extract import stored_videos
from adpipe.pipelines.train_request import TrainRequest
from adpipe.recipes.recipe import get_recipe
from adpipe.recipes.scene_targets import lost_boundaries
from adpipe.settings import Settings
from adpipe.stages.plan import Listing
from adpipe.store.overlap import overlapped
from adpipe.tasks.scoring import scored_task
from adpipe.training.objective import Example

_OVERRUN_S = 2.0  # marks are rough
_WORDLESS_S = 30.0  # a video may go on for this long after twice its last word
_MOST_FRAMES_A_SECOND = 120


def catalog_and_truth(request: TrainRequest, settings: Settings) -> tuple[list[Entry], Truth]:
    """Raises InputError, before any long work, if the truth cannot be learned from."""
    entries = Listing(settings).entries
    truth = scored_task(get_recipe(request.recipe).task).training_truth(
        request.truth,
        [e.video_id for e in entries],
        request.tags,
        request.min_votes,
        bool(request.init),
    )
    videos = truth.videos.values()
    usable = sum(video.split != "test" for video in videos)
    if not any(video.split in (None, "train") for video in videos):
        raise InputError(f"{truth.location}: its `split` column leaves no video for training")
    if request.folds and usable < request.folds:
        raise InputError(f"--folds {request.folds}: only {usable} videos have truth to learn from")
    return entries, truth


def examples_of(
    entries: Sequence[Entry],
    truth: Truth,
    settings: Settings,
    optional_features: Sequence[str] = (),
    observer: Observer | None = None,
) -> list[Example]:
    """Extracts only the videos that have truth. Leaves out those with none of the features."""
    entries = [entry for entry in entries if entry.video_id in truth.videos]
    stored = stored_videos(entries, settings, optional_features, observer)
    if not stored:
        raise AdpipeError(
            f"{settings.catalog}: none of the {len(entries)} videos with truth could be read; "
            "`adpipe extract` names the causes"
        )
    examples = [
        Example(video_id, truth.videos[video_id], video)
        for video_id, video in stored.items()
        if video.refs.keys() & settings.features
    ]
    # By content, so that renaming files neither changes the model nor trains it again.
    return sorted(examples, key=lambda example: example.video.content_hash)


def inside_their_videos(
    truth: Truth, examples: Sequence[Example], note: Callable[[str], None]
) -> list[Example]:
    """Leaves out videos whose truth lies mostly past their ends. Raises InputError if half do."""
    timed = [example for example in examples if example.truth.spans]
    overruns = zip(timed, overlapped(_overrun, timed), strict=True)
    outside = {example.video_id: found for example, found in overruns if found}
    if outside:
        worst = max(outside, key=lambda video_id: outside[video_id][0] / outside[video_id][1])
        end_s, length_s = outside[worst]
        if end_s > _MOST_FRAMES_A_SECOND * length_s:
            cause = "Are its times in milliseconds, or a timecode that does not start at 0?"
        elif end_s > 4 * length_s:
            cause = "Are its times in frames, or in milliseconds?"
        else:
            cause = "Was it made for another cut of the video, or are its times in frames?"
        message = (
            f"{truth.location}: lies past the end of {len(outside)} of its {len(timed)} marked "
            f"videos: {worst} lasts about {length_s:.0f} s, and is marked up to {end_s:.0f} s. "
            f"{cause} Times must be in seconds."
        )
        if 2 * len(outside) >= len(timed):
            raise InputError(message)
        note(message)
    return [example for example in examples if example.video_id not in outside]


def _overrun(example: Example) -> tuple[float, float] | None:
    """The truth's end and the video's length, if most of the marked time is past that."""
    if length_s := example.read("probe").notes.get("duration_s"):
        limit_s = length_s + _OVERRUN_S
    else:
        length_s = float(example.read("transcript").end_s.max(initial=0))
        limit_s = 2 * length_s + _WORDLESS_S
    spans_s = np.array([span[:2] for span in example.truth.spans])
    is_outside = 2 * np.diff(spans_s.clip(max=limit_s)).sum() < np.diff(spans_s).sum()
    return (spans_s.max(), length_s) if length_s and is_outside else None


def with_pictures(examples: Sequence[Example]) -> tuple[list[Example], float]:
    """Those that have shots, and the share of their true boundaries that is lost in snapping."""

    def losses(example: Example) -> tuple[int, int] | None:
        shots = example.read("shots")
        return lost_boundaries(example.truth, shots) if len(shots) else None

    counts = list(overlapped(losses, examples))
    lost, total = np.sum([(0, 0), *filter(None, counts)], axis=0).tolist()
    kept = [example for example, count in zip(examples, counts, strict=True) if count]
    return kept, lost / max(total, 1)


def account_for(truth: Truth, examples: Sequence[Example], note: Callable[[str], None]) -> None:
    """Says which of the truth's videos are not used. Raises InputError if none is."""
    if truth.unmatched and not truth.is_dump:
        note(f"Not in the catalog: {_counted(truth.unmatched)}")
    unused = sorted(truth.videos.keys() - {example.video_id for example in examples})
    if not examples:
        raise InputError(
            f"{truth.location}: this recipe needs pictures; none in {_counted(unused)}"
        )
    if unused:
        note(f"Left out, as unreadable, without pictures or wrongly timed: {_counted(unused)}")


def _counted(names: Sequence[str]) -> str:
    return f"{len(names)} of the truth's videos ({some_of(names)})"
