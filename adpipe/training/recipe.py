"""What a recipe declares, and how a trained model is turned into a predictor.

A recipe is a settings class and three functions:

    class Settings(RecipeSettings):
        epochs: PositiveInt = 30

    def train(run: Run[Settings]) -> Trained:
        fitted = run.fit("tagger", TagObjective(...), Schedule(run.settings.epochs, batch_size=32))
        return Trained(prefixed("tagger", fitted.weights), {"threshold": ...})

    def predictor(model: Model[Settings], device: Device) -> Predictor:
        network = with_weights(Tagger(...), unprefixed("tagger", model.weights)).to(device.kind)
        return lambda features: ScenePrediction(...)

    recipe = Recipe("scenes", Settings, lambda settings: ["siglip"], train, predictor)

See run.py for what `run` holds, objective.py for objectives, and weights.py for the helpers.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from adpipe.encoders.feature import Device
from adpipe.errors import InputError
from adpipe.lazy import resolve
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.models import CARD_NAME, ModelFolder
from adpipe.training.recipes import RECIPES

if TYPE_CHECKING:
    from adpipe.training.run import Run

Weights = dict[str, np.ndarray]


class RecipeSettings(BaseModel):
    """Users change these with `--set key=value`; a list is written `a,b`. Keep them flat."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: PositiveInt = 20
    # The share of videos held out of `run.train` as `run.validation`. 0 holds out none, unless
    # the truth has a `split` column.
    validation_share: float = Field(default=0.15, ge=0, lt=1)


S = TypeVar("S", bound=RecipeSettings)


@dataclass(frozen=True)
class ScenePrediction:
    """Segments that tile the picture, in order. Tags are in the order of the model's `tags`."""

    start_s: np.ndarray  # (segments,)
    end_s: np.ndarray  # (segments,)
    score: np.ndarray  # (segments,) the chance that the span is a scene
    tag_scores: np.ndarray  # (segments, tags) the chance that it is a scene with this tag
    selected: np.ndarray  # (segments, tags) bool


@dataclass(frozen=True)
class SponsorPrediction:
    """Candidate spans, none or many. Those that are selected do not overlap."""

    start_s: np.ndarray  # (spans,)
    end_s: np.ndarray
    score: np.ndarray
    selected: np.ndarray  # bool


# Takes one video's features by name: the card's, their upstreams (`shots`, `transcript`), `probe`,
# and the optional ones where they are stored. Returns the prediction record of its task.
Predictor = Callable[[Mapping[str, FeatureRows]], Any]


@dataclass(frozen=True)
class Trained:
    weights: Weights
    learned: dict[str, Any] = field(default_factory=dict)  # JSON: thresholds and the like


@dataclass(frozen=True)
class Model(Generic[S]):
    """A trained model in memory."""

    settings: S
    tags: Sequence[str]
    weights: Weights
    learned: dict[str, Any]


@dataclass(frozen=True)
class Recipe(Generic[S]):
    task: str  # "scenes" or "sponsors"
    settings: type[S]
    features: Callable[[S], Sequence[str]]  # those to extract; upstreams and `probe` come too
    train: Callable[[Run[S]], Trained]
    predictor: Callable[[Model[S], Device], Predictor]
    optional_features: Sequence[str] = ()  # never extracted for it, but used where stored
    takes_initial: bool = False  # `train` starts from `run.initial`; otherwise --init is refused
    # The weights whose first axis runs through the tags, once or more: --init keeps tags by them.
    tag_weights: Sequence[str] = ()


def get_recipe(name: str) -> Recipe[Any]:
    if name not in RECIPES:
        raise InputError(f"unknown recipe {name!r}; choose from {', '.join(RECIPES)}")
    return resolve(RECIPES[name])


def load_model(folder: ModelFolder) -> Model[Any]:
    card = folder.card
    try:
        settings = get_recipe(card.recipe).settings.model_validate(card.settings)
    except ValidationError as error:
        names = ", ".join(sorted({".".join(map(str, fault["loc"])) for fault in error.errors()}))
        raise InputError(
            f"{folder.location / CARD_NAME}: this adpipe's recipe {card.recipe!r} does not take "
            f"its settings ({names}). Upgrade adpipe, or train the model again."
        ) from None
    return Model(settings, card.tags, folder.weights(), card.learned)


def load_predictor(model: ModelFolder, device: Device) -> Predictor:
    """Gives a ScenePrediction or a SponsorPrediction for each video, by the model's task."""
    return get_recipe(model.card.recipe).predictor(load_model(model), device)
