"""A model that gives one answer everywhere, even on its own training videos, has failed."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from adpipe.errors import AdpipeError
from adpipe.training import scoring
from adpipe.training.recipe import Model, get_recipe
from adpipe.training.run import Run
from adpipe.training.scene_targets import scene_targets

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


def refuse_collapsed(
    recipe: str, run: Run[Any], model: Model[Any], note: Callable[[str], None]
) -> None:
    """Raises AdpipeError if the truth has both classes and the model one. A trial gets a note."""
    if not (faults := _faults(recipe, run, model)):
        return
    epochs = run.settings.epochs
    fault = (
        f"the model {' and '.join(faults)} in the {len(run.train)} videos that it was trained on, "
        "though their truth has both answers"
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


def _faults(recipe: str, run: Run[Any], model: Model[Any]) -> list[str]:
    """Predicts twice as many videos each time, and stops once the model has given every answer."""
    is_scenes = get_recipe(recipe).task == "scenes"
    true: dict[tuple[str, str], set[bool]] = {}
    given: dict[tuple[str, str], set[bool]] = {}
    start = 0
    while videos := run.train[start : 2 * start + FIRST_VIDEOS]:
        start += len(videos)
        for one in scoring.predict(recipe, model, videos, run.workers):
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


def _of_scenes(one: scoring.Predicted, tags: Sequence[str]) -> Iterator[_Answers]:
    shots, guess = one.example.read("shots"), one.prediction
    truth = scene_targets(one.example.truth, shots, tags)
    marked = np.isin(shots.start_s[1:], guess.start_s).tolist()
    if len(guess.start_s) > 1:  # a boundary may also lie inside a shot
        marked.append(True)
    yield _BOUNDARY, truth.boundary[truth.boundary_known].astype(bool).tolist(), marked
    yield _TAG, truth.tags.astype(bool).ravel().tolist(), guess.selected.ravel().tolist()


def _of_sponsors(one: scoring.Predicted) -> Iterator[_Answers]:
    def classes(sponsored_s: float) -> list[bool]:
        """Whether any of the video is sponsored, and whether all of it is."""
        return [sponsored_s > 0, sponsored_s > WHOLE_SHARE * one.duration_s]

    guess = one.prediction
    true_s = sum(span.end_s - span.start_s for span in one.example.truth.sponsors)
    guessed_s = float((guess.end_s - guess.start_s)[guess.selected].sum())
    yield _SPONSOR, classes(true_s), classes(guessed_s)
