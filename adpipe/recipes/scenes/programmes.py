"""What the recipe learns from truth on programmes: the dozen weights that cut them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from adpipe.metrics.timeline import Scene
from adpipe.models.scenes.networks import SceneSettings
from adpipe.models.scenes.pieces import Pieces
from adpipe.models.scenes.programme_cues import Openings, find_openings, gaps_to
from adpipe.models.scenes.programmes import (
    LEARNED,
    SHORT_VIDEO_S,
    WEIGHTS,
    Cuttings,
    excerpt,
    stretches,
)
from adpipe.training.objective import Example
from adpipe.training.training import Training

TOLERANCE_S = 2.0  # a true boundary that is further from every opening teaches nothing
_MOST_OPENINGS = 50_000  # more would not move so few weights
_CERTAIN = 50.0  # log odds


class Lesson(NamedTuple):
    openings: Openings
    marks: np.ndarray  # for each: 1 at a boundary, -1 inside a scene, 0 where that is unknown


def learn_programmes(training: Training[SceneSettings]) -> tuple[list[Example], dict[str, Any]]:
    """The videos that are left to teach how ads are cut, and the model's `learned`."""
    timed = [example for example in training.train if example.truth.scenes]
    if not training.settings.programmes:
        return timed, {}
    learned = training.initial.learned if training.initial else {}
    ads, lessons, room = [], [], _MOST_OPENINGS
    for example in timed:
        is_long = example.read("siglip").end_s[-1] > SHORT_VIDEO_S  # spares reading the rest
        features = example.features() if is_long else {}
        parts = stretches(features) if is_long else []
        if all(part.is_ad for part in parts):
            ads.append(example)
        elif room > 0:
            for part in (part for part in parts if not part.is_ad):
                seen = excerpt(features, part)
                openings = find_openings(Pieces.of(seen), seen)
                marks = _marks(openings.edges_s[1:-1] + part.start_s, example.truth.scenes)
                lessons.append(Lesson(openings, marks))
                room -= len(marks)
    if lessons:
        prior, firmness = learned.get(LEARNED, WEIGHTS), training.settings.firmness
        learned = learned | {LEARNED: fit_weights(lessons, prior, firmness / 4)}
    # A new model has to learn to cut ads from something.
    return ads or ([] if training.initial else timed), learned


def _marks(times_s: np.ndarray, scenes: Sequence[Scene]) -> np.ndarray:
    edges_s = np.ravel([scene[:2] for scene in scenes])
    marks = -(np.searchsorted(np.maximum.accumulate(edges_s), times_s, "right") % 2)
    # The truth's outer edges are the video's, or else where its knowledge ends.
    marks[gaps_to(edges_s[[0, -1]], times_s) <= TOLERANCE_S] = 0
    inner_s = edges_s[1:-1][gaps_to(times_s, edges_s[1:-1]) <= TOLERANCE_S]
    marks[np.searchsorted((times_s[:-1] + times_s[1:]) / 2, inner_s)] = 1
    return marks


def fit_weights(
    lessons: Sequence[Lesson], prior: Mapping[str, float], firmness: float
) -> dict[str, float]:
    """The likeliest, under a Gaussian of precision `firmness` around the prior."""
    start = np.array([*prior.values()])
    values = torch.tensor(start)
    optimizer = torch.optim.LBFGS([values], max_iter=25, line_search_fn="strong_wolfe")

    def loss() -> float:
        moves, weights = values.numpy() - start, dict(zip(prior, values.tolist(), strict=True))
        total, slopes = firmness * moves @ moves / 2, firmness * moves
        for openings, marks in lessons:
            # All ways to cut, against those that agree with the truth.
            every = Cuttings.of(openings, weights)
            gains = every.gains[1:-1] + _CERTAIN * marks
            agreeing = Cuttings(openings.edges_s, gains, every.short)
            total += every.log_total - agreeing.log_total + _CERTAIN * np.sum(marks > 0)
            excess = (every.chances - agreeing.chances)[1:-1]
            by_name = {name: excess @ cue for name, cue in openings.cues.items()}
            by_name["short"] = every.shortness() - agreeing.shortness()
            slopes += [by_name[name] for name in prior]
        values.grad = torch.tensor(slopes)
        return total

    optimizer.step(loss)
    return {name: round(value, 2) for name, value in zip(prior, values.tolist(), strict=True)}
