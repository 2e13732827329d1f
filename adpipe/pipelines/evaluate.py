"""Scores predictions against a truth file."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from adpipe.errors import InputError
from adpipe.metrics.scenes import SceneScores, score_scene_guesses
from adpipe.metrics.sponsors import SponsorScores, score_sponsors
from adpipe.store.location import Location
from adpipe.store.tables import Tables
from adpipe.truth import LEAST_VOTES, Truth, VideoTruth, match_truth, read_truth
from adpipe.truth.predictions import ScenePredictions
from adpipe.truth.scene_submissions import read_scene_submission
from adpipe.truth.sponsor_submissions import read_sponsor_submission
from adpipe.truth.table_predictions import (
    LabelledVideo,
    labelled_videos,
    table_scenes,
    table_sponsors,
)
from adpipe.truth.vocabulary import same_tag_key


@dataclass(frozen=True)
class Evaluation:
    """`scores.by_tag` has each tag's precision, and `scores.iou_by_video` each video's IoU."""

    task: str
    scores: SceneScores | SponsorScores
    scored: tuple[str, ...]
    missing: tuple[str, ...]  # scored as missed: in the truth, with no prediction
    predicted_count: int
    unpredicted_tags: tuple[str, ...] = ()  # in the truth, and in no prediction
    trained_on: tuple[str, ...] = ()  # scored, though the model learned from them

    @property
    def videos(self) -> int:
        return len(self.scored)

    def as_json(self) -> dict[str, Any]:
        counts = {
            "videos": self.videos,
            "missing_videos": len(self.missing),
            "videos_without_truth": self.predicted_count - self.videos + len(self.missing),
            "trained_on_videos": len(self.trained_on),
        }
        if isinstance(self.scores, SponsorScores):
            return self.scores.headline() | counts | {"iou_by_video": self.scores.iou_by_video}
        by_tag = {tag: asdict(score) for tag, score in self.scores.by_tag.items()}
        return self.scores.headline() | counts | {"by_tag": by_tag}

    def warnings(self) -> list[str]:
        of_videos = f"of {self.videos} videos"
        causes = (
            (f"{of_videos} have no prediction, and count as missed", self.missing),
            (f"{of_videos} were trained on, so the scores are too high", self.trained_on),
            ("of the truth's tags are in no prediction, and score 0", self.unpredicted_tags),
        )
        return [f"{len(names)} {cause}: {_some(names)}" for cause, names in causes if names]


def evaluate(
    task: str,
    truth_file: Location,
    predictions: Location,
    vocabulary: Sequence[str] | None = None,
    min_votes: int = LEAST_VOTES,
) -> Evaluation:
    """`predictions` is a folder of tables or a file. Without a vocabulary, the truth's tags are."""
    labelled = None if predictions.stat() else labelled_videos(predictions, task)
    if labelled == {}:
        raise InputError(f"{predictions}: no video is labelled for {task}; see `adpipe status`")
    if task == "scenes":
        evaluation = _scenes(_scene_truth(truth_file, vocabulary), predictions, labelled)
    else:
        evaluation = _sponsors(truth_file, predictions, labelled, min_votes)
    if labelled is None:
        return evaluation
    learned = _learned_hashes(Tables(predictions), task)
    seen = {name for name, video in labelled.items() if video.content_hash in learned}
    return replace(evaluation, trained_on=tuple(sorted(seen.intersection(evaluation.scored))))


def _scene_truth(file: Location, vocabulary: Sequence[str] | None) -> Truth:
    truth = read_truth(file, "scenes", vocabulary=vocabulary)
    timed = {name: video for name, video in truth.videos.items() if video.scenes}
    if not any(scene.tags for video in timed.values() for scene in video.scenes):
        raise InputError(f"{file}: has no scene with both times and tags to score against")
    return replace(truth, videos=timed)


def _scenes(truth: Truth, source: Location, labelled: Collection[str] | None) -> Evaluation:
    if labelled is None:
        predicted = read_scene_submission(source)
        labelled = predicted.video_ids
        videos, missing = _paired(truth, labelled)
    else:
        videos, missing = _paired(truth, labelled)
        predicted = table_scenes(source, list(videos))
    guesses = predicted.renumbered(list(videos), truth.tags)
    scores = score_scene_guesses([video.scenes for video in videos.values()], guesses, truth.tags)
    unpredicted = _unpredicted_tags(scores, predicted)
    return Evaluation("scenes", scores, tuple(videos), missing, len(labelled), unpredicted)


def _sponsors(
    truth_file: Location, source: Location, labelled: dict[str, LabelledVideo] | None, votes: int
) -> Evaluation:
    predicted = table_sponsors(source, labelled) if labelled else read_sponsor_submission(source)
    truth = read_truth(truth_file, "sponsors", wanted=predicted.rows, min_votes=votes)
    videos, missing = _paired(truth, predicted.rows)
    spans = {name: video.sponsors for name, video in videos.items()}
    scores = score_sponsors(spans, predicted.rows, predicted.durations_s)
    return Evaluation("sponsors", scores, tuple(videos), missing, len(predicted.rows))


def _paired(
    truth: Truth, video_ids: Collection[str]
) -> tuple[dict[str, VideoTruth], tuple[str, ...]]:
    """The truth by predicted id, or else by its own name; and the names with no prediction."""
    if not video_ids and not truth.is_dump:
        return truth.videos, tuple(truth.videos)
    matched = match_truth(truth, video_ids)
    missing = () if truth.is_dump else matched.unmatched
    return matched.videos | {name: truth.videos[name] for name in missing}, missing


def _unpredicted_tags(scores: SceneScores, predicted: ScenePredictions) -> tuple[str, ...]:
    keys = {same_tag_key(tag) for tag in predicted.tags}
    true = (tag for tag, score in scores.by_tag.items() if score.true_count)
    return tuple(tag for tag in true if same_tag_key(tag) not in keys)


def _learned_hashes(tables: Tables, task: str) -> set[str]:
    model = tables.model(task) if tables.remembered() else None
    return set(model.card.trained_on if model else ())


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")
