"""A model's accuracy by the measures of `adpipe evaluate`, and whether it has learned at all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from adpipe.errors import AdpipeError
from adpipe.models.model import Model
from adpipe.recipes.recipe import get_recipe
from adpipe.recipes.scene_targets import scene_targets
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows, duration_of
from adpipe.tasks.scoring import Answered, scored_task
from adpipe.training.fit import Workers
from adpipe.training.objective import Example
from adpipe.training.training import Training

VIDEOS_A_TASK = 128

# So few epochs only try the commands out, and the next command needs a model, however poor.
TRIAL_EPOCHS = 3
# Spans end on frames or captions, and so stop a little short of the video's own ends.
WHOLE_SHARE = 0.95
FIRST_VIDEOS = 8

# What is said of a model that only ever answers no, and of one that only ever answers yes.
_BOUNDARY = ("marks no scene boundary", "marks every cut as a scene boundary")
_TAG = ("selects no tag", "selects every tag for every scene")
_SPONSOR = ("calls nothing sponsored", "calls everything sponsored")

# A question, and some answers to it: the truth's, and the model's.
_Answers = tuple[tuple[str, str], Sequence[bool], Sequence[bool]]


@dataclass(frozen=True)
class Predicted:
    example: Example
    prediction: Any  # a ScenePrediction or a SponsorPrediction
    duration_s: float


def predict(
    recipe: str, model: Model[Any], examples: Sequence[Example], workers: Workers
) -> list[Predicted]:
    parts = [examples[n : n + VIDEOS_A_TASK] for n in range(0, len(examples), VIDEOS_A_TASK)]
    return [one for part in workers.map(partial(_predict, recipe, model), parts) for one in part]


def _predict(
    recipe: str, model: Model[Any], examples: Sequence[Example], device: Device
) -> list[Predicted]:
    predictor, predicted = get_recipe(recipe).model.predictor(model, device), []
    absent = dict.fromkeys(get_recipe(recipe).features(model.settings), FeatureRows())
    for example in examples:
        features = absent | example.features()
        predicted.append(Predicted(example, predictor(features), duration_of(features)))
    return predicted


def measure(task: str, predicted: Sequence[Predicted], tags: Sequence[str]) -> dict[str, Any]:
    """The keys of `evaluate --json`, pooled over the videos, and for scenes `by_tag`."""
    videos = {
        one.example.video_id: Answered(one.example.truth, one.prediction, one.duration_s)
        for one in predicted
    }
    return {"videos": len(videos), **scored_task(task).measure(videos, tags)}


def measure_folds(
    task: str, folds: Sequence[Sequence[Predicted]], tags: Sequence[str]
) -> dict[str, Any]:
    """As `measure`, on all folds' predictions together, with each fold's figures and their spread.

    A fold's average mAP is lower than the pooled one where it lacks a rare tag, which counts 0.
    """
    each = [headline(measure(task, fold, tags)) for fold in folds]
    spread = {
        name: float(np.std(values, ddof=1))
        for name in each[0]
        if len(values := [fold[name] for fold in each if name in fold]) > 1
    }
    pooled = measure(task, [one for fold in folds for one in fold], tags)
    return {**pooled, "folds": each, "spread": spread}


def headline(measured: Mapping[str, Any]) -> dict[str, float]:
    """The figures alone, without counts and tables."""
    return {name: value for name, value in measured.items() if isinstance(value, float)}


def refuse_collapsed(
    recipe: str, training: Training[Any], model: Model[Any], note: Callable[[str], None]
) -> None:
    """A model that gives one answer everywhere, even on its own training videos, has failed.

    Raises AdpipeError if the truth has both classes and the model one. A trial gets a note.
    """
    if not (faults := _faults(recipe, training, model)):
        return
    epochs = training.settings.epochs
    fault = (
        f"the model {' and '.join(faults)} in the {len(training.train)} videos that it was "
        "trained on, though their truth has both answers"
    )
    if epochs > TRIAL_EPOCHS:
        raise AdpipeError(
            f"training failed: {fault}. No model was written. Check that the truth belongs to "
            "these videos; then try the default settings, more videos, or more --epochs."
        )
    note(
        f"Warning: {fault}. It is written only because epochs={epochs} makes this a trial: "
        "train for longer before you use its labels."
    )


def _faults(recipe: str, training: Training[Any], model: Model[Any]) -> list[str]:
    """Predicts twice as many videos each time, and stops once the model has given every answer."""
    is_scenes = get_recipe(recipe).task == "scenes"
    true: dict[tuple[str, str], set[bool]] = {}
    given: dict[tuple[str, str], set[bool]] = {}
    start = 0
    while videos := training.train[start : 2 * start + FIRST_VIDEOS]:
        start += len(videos)
        for one in predict(recipe, model, videos, training.workers):
            answers = _of_scenes(one, model.tags) if is_scenes else _of_sponsors(one)
            for question, truths, guesses in answers:
                true.setdefault(question, set()).update(truths)
                given.setdefault(question, set()).update(guesses)
        if all(len(classes) == 2 for classes in given.values()):
            break
    return [
        question[True in classes]
        for question, classes in given.items()
        if len(classes) < len(true[question]) == 2
    ]


def _of_scenes(one: Predicted, tags: Sequence[str]) -> Iterator[_Answers]:
    shots, guess = one.example.read("shots"), one.prediction
    truth = scene_targets(one.example.truth, shots, tags)
    marked = np.isin(shots.start_s[1:], guess.start_s).tolist()
    if len(guess.start_s) > 1:  # a boundary may also lie inside a shot
        marked.append(True)
    yield _BOUNDARY, truth.boundary[truth.boundary_known].astype(bool).tolist(), marked
    yield _TAG, truth.tags.astype(bool).ravel().tolist(), guess.selected.ravel().tolist()


def _of_sponsors(one: Predicted) -> Iterator[_Answers]:
    def classes(sponsored_s: float) -> list[bool]:
        """Whether any of the video is sponsored, and whether all of it is."""
        return [sponsored_s > 0, sponsored_s > WHOLE_SHARE * one.duration_s]

    guess = one.prediction
    true_s = sum(span.end_s - span.start_s for span in one.example.truth.sponsors)
    guessed_s = float((guess.end_s - guess.start_s)[guess.selected].sum())
    yield _SPONSOR, classes(true_s), classes(guessed_s)
