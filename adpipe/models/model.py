"""A trained model, what it predicts, and its weights. Planning imports this, so torch waits."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from adpipe.errors import InputError
from adpipe.lazy import resolve
from adpipe.models import MODEL_KINDS
from adpipe.runtimes.network import Device
from adpipe.runtimes.weights import loading
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.models import CARD_NAME, ModelFolder

if TYPE_CHECKING:
    import torch

Weights = dict[str, np.ndarray]

N = TypeVar("N", bound="torch.nn.Module")


class RecipeSettings(BaseModel):
    """Users change these with `--set key=value`; a list is written `a,b`. Keep them flat."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: PositiveInt = 20
    # The share of videos held out of training for validation. 0 holds out none, unless the truth
    # has a `split` column.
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
    category: np.ndarray | str = "sponsor"  # or "selfpromo"; for each span, or for all
    commercial: np.ndarray | bool = False  # whether it sounds like a produced spot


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
class ModelKind(Generic[S]):
    """All that labelling needs to know of the models that one recipe makes."""

    settings: type[S]
    predictor: Callable[[Model[S], Device], Predictor]
    # What a card means by lacking a setting, where that is not the default for new models.
    unstated: Mapping[str, Any] = field(default_factory=dict)


def _kind_of(recipe: str) -> ModelKind[Any]:
    if recipe not in MODEL_KINDS:
        raise InputError(f"unknown recipe {recipe!r}; choose from {', '.join(MODEL_KINDS)}")
    return resolve(MODEL_KINDS[recipe])


def load_model(folder: ModelFolder) -> Model[Any]:
    card, kind = folder.card, _kind_of(folder.card.recipe)
    try:
        settings = kind.settings.model_validate({**kind.unstated, **card.settings})
    except ValidationError as error:
        names = ", ".join(sorted({".".join(map(str, fault["loc"])) for fault in error.errors()}))
        raise InputError(
            f"{folder.location / CARD_NAME}: this adpipe's recipe {card.recipe!r} does not take "
            f"its settings ({names}). Upgrade adpipe, or train the model again."
        ) from None
    return Model(settings, card.tags, folder.weights(), card.learned)


def load_predictor(model: ModelFolder, device: Device) -> Predictor:
    """Gives a ScenePrediction or a SponsorPrediction for each video, by the model's task."""
    with loading(f"the model {model.id}"):
        return _kind_of(model.card.recipe).predictor(load_model(model), device)


def weights_of(network: torch.nn.Module) -> Weights:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def with_weights(network: N, weights: Mapping[str, np.ndarray]) -> N:
    """The network, in evaluation mode. Weights stored as float16 take the network's precision."""
    import torch

    shapes = {name: tuple(value.shape) for name, value in network.state_dict().items()}
    if misfits := shapes.items() ^ {name: value.shape for name, value in weights.items()}.items():
        raise InputError(
            f"the model's weights do not fit the network that its settings describe (see "
            f"{min(misfits)[0]}); with --init, leave the settings that shape it as they are"
        )
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network.eval()


def prefixed(prefix: str, weights: Mapping[str, np.ndarray]) -> Weights:
    """Lets several submodels share one dict."""
    return {f"{prefix}/{name}": value for name, value in weights.items()}


def unprefixed(prefix: str, weights: Mapping[str, np.ndarray]) -> Weights:
    start = f"{prefix}/"
    return {name[len(start) :]: value for name, value in weights.items() if name.startswith(start)}
