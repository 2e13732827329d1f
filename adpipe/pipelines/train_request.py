"""What `adpipe train` is asked for, and the checks that come before any long work."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from adpipe.encoders import get_feature
from adpipe.encoders.feature import FeatureSettings
from adpipe.errors import InputError
from adpipe.store.features import FeatureStore
from adpipe.store.location import TEMPORARY_SUFFIX, Location
from adpipe.store.models import CARD_NAME, ModelFolder
from adpipe.training.recipe import get_recipe
from adpipe.truth import LEAST_VOTES

_LEFT_BY_A_KILLED_SAVE = re.compile(rf"weights-[0-9a-f]+\.safetensors|.*{TEMPORARY_SUFFIX}")


@dataclass(frozen=True)
class TrainRequest:
    recipe: str
    catalog: Location
    truth: Location
    store: FeatureStore
    out: Location | None  # None stops after cross-validation, with no final model
    tags: Location | None = None
    settings: Sequence[str] = ()  # key=value
    workers: int | None = None
    seed: int = 0
    folds: int | None = None
    init: str | None = None  # a model folder, or "starter"
    min_votes: int = LEAST_VOTES
    licence: str = ""
    note: str = ""  # about the data, for the model's card


def check_out(request: TrainRequest) -> None:
    """A model is replaced. Any other file there means that the path is a mistake."""
    if (out := request.out) is None:
        return
    if out.stat():
        raise InputError(f"--out {out}: is a file; name a folder for the model")
    if out == request.store.root:
        raise InputError(f"--out {out}: is the store; name another folder for the model")
    if (out / CARD_NAME).stat():
        ModelFolder.open(out)
        return
    for file in (listed.location for listed in out.files()):
        in_store = file.url.startswith(f"{request.store.root.url}/")
        if not in_store and not _LEFT_BY_A_KILLED_SAVE.fullmatch(file.name):
            raise InputError(
                f"--out {out}: is not a model folder, and holds {file.name}; name a new folder"
            )


def initial_model(request: TrainRequest) -> ModelFolder | None:
    if request.init is None:
        return None
    recipe = get_recipe(request.recipe)
    if not recipe.takes_initial:
        raise InputError(f"--init: the recipe {request.recipe} cannot start from a model")
    if request.init == "starter":
        folder = ModelFolder.starter(recipe.task)
    else:
        folder = ModelFolder.open(Location.of(request.init))
    if folder.card.recipe != request.recipe:
        raise InputError(
            f"--init {request.init}: is a model of the recipe {folder.card.recipe}, "
            f"not {request.recipe}"
        )
    return folder


def definitions(
    features: Sequence[str], settings: FeatureSettings, initial: ModelFolder | None
) -> dict[str, dict[str, Any]]:
    """Raises InputError if the initial model knows one of the features by another definition."""
    defined = json.loads(
        json.dumps({n: dict(get_feature(n, settings).definition) for n in features})
    )
    theirs = initial.card.features if initial else {}
    if changed := [name for name in defined if theirs.get(name, defined[name]) != defined[name]]:
        raise InputError(
            f"--init: the model was trained on another definition of {', '.join(changed)}; "
            "give the flags that it was trained with, or train without --init"
        )
    return defined
