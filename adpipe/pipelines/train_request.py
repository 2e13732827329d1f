"""What `train` is asked for: the checks before any long work, and the card that records it."""

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from adpipe.encoders import get_feature
from adpipe.errors import InputError
from adpipe.inputs.sponsorblock import LEAST_VOTES
from adpipe.inputs.video_truth import Truth, TruthFiles, TruthSource
from adpipe.models.model import Model, RecipeSettings
from adpipe.recipes.recipe import as_pairs, get_recipe
from adpipe.settings import PAPER_TEXT_MODEL, Settings
from adpipe.store.features import FeatureStore
from adpipe.store.location import TEMPORARY_SUFFIX, Location
from adpipe.store.models import CARD_NAME, ModelCard, ModelFolder, starter_model
from adpipe.training.training import Training

_LEFT_BY_A_KILLED_SAVE = re.compile(rf"weights-[0-9a-f]+\.safetensors|.*{TEMPORARY_SUFFIX}")


@dataclass(frozen=True)
class TrainRequest:
    recipe: str
    truth: TruthSource
    out: Location | None = None  # None stops after cross-validation, with no final model
    tags: Location | None = None
    pairs: Sequence[str] = ()  # key=value: the settings of the recipe
    workers: int | None = None
    seed: int = 0
    folds: int | None = None
    init: str | None = None  # a model folder, or "starter"
    min_votes: int = LEAST_VOTES
    licence: str = ""
    note: str = ""  # about the data, for the model's card


def split_flags(**flags: Any) -> tuple[TrainRequest, Settings]:
    """A command's flags: those of training itself, and those that every run has."""
    own = {field.name: flags.pop(field.name, None) for field in fields(TrainRequest)}
    own |= {name: Location.of(own[name]) for name in ("out", "tags") if own[name]}
    own["truth"] = TruthFiles.of(own["truth"])
    request = TrainRequest(**{name: value for name, value in own.items() if value is not None})
    # Only the structuring paper's recipes learn from `ocr`.
    flags["text_model"] = flags.get("text_model") or PAPER_TEXT_MODEL
    return request, Settings.of(**flags)


def check_out(request: TrainRequest, store: FeatureStore) -> None:
    """A model is replaced. Any other file there means that the path is a mistake."""
    if (out := request.out) is None:
        return
    if out.stat():
        raise InputError(f"--out {out}: is a file; name a folder for the model")
    if out == store.root:
        raise InputError(f"--out {out}: is the store; name another folder for the model")
    if (out / CARD_NAME).stat():
        ModelFolder.open(out)
        return
    for file in (listed.location for listed in out.files()):
        in_store = file.url.startswith(f"{store.root.url}/")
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
    starter = starter_model(recipe.task) if request.init == "starter" else None
    folder = starter or ModelFolder.open(Location.of(request.init))
    if folder.card.recipe != request.recipe:
        raise InputError(
            f"--init {request.init}: is a model of the recipe {folder.card.recipe}, "
            f"not {request.recipe}"
        )
    return folder


def definitions(settings: Settings, initial: ModelFolder | None) -> dict[str, dict[str, Any]]:
    """Raises InputError if the initial model knows one of the features by another definition."""
    features = [get_feature(name, settings) for name in settings.features]
    theirs = initial.card.features if initial else {}
    if changed := [f.name for f in features if not f.means(theirs.get(f.name, f.definition))]:
        raise InputError(
            f"--init: the model was trained on another definition of {', '.join(changed)}; "
            "give the flags that it was trained with, or train without --init"
        )
    return json.loads(json.dumps({f.name: dict(f.definition) for f in features}))


def model_card(
    request: TrainRequest,
    catalog: Location,
    training: Training[Any],
    model: Model[Any],
    features: dict[str, dict[str, Any]],
    metrics: dict[str, Any],
    truth: Truth,
    initial: ModelFolder | None,
) -> ModelCard:
    recipe = get_recipe(request.recipe)
    seen = {example.video.content_hash for example in (*training.train, *training.validation)}
    terms = "\n".join([request.licence, truth.licence, initial.card.licence if initial else ""])
    return ModelCard(
        recipe=request.recipe,
        task=recipe.task,
        features=features,
        settings=_without_paths(model.settings.model_dump(mode="json")),
        learned=model.learned,
        optional_features=list(recipe.optional_features),
        tags=list(model.tags),
        metrics=metrics,
        trained_on=sorted(seen.union(initial.card.trained_on if initial else ())),
        licence="\n".join(dict.fromkeys(filter(None, terms.splitlines()))),
        provenance={
            "catalog": catalog.name,
            "truth": ", ".join(file.name for file in TruthFiles.of(request.truth)),
            "train_videos": len(training.train),
            "validation_videos": len(training.validation),
            "initial_model": initial and initial.id,
            "note": request.note,
            "command": _command(request, catalog, model.settings),
        },
    )


def _command(request: TrainRequest, catalog: Location, settings: RecipeSettings) -> str:
    flags = {
        "--store": "STORE",
        "--out": "MODEL",
        "--tags": request.tags and request.tags.name,
        "--init": request.init and Location.of(request.init).name,
        "--folds": request.folds,
        "--workers": request.workers,
        "--min-votes": None if request.min_votes == LEAST_VOTES else request.min_votes,
        "--seed": request.seed,
    }
    words = ["adpipe", "train", request.recipe, catalog.name]
    words += [word for file in TruthFiles.of(request.truth) for word in ("--truth", file.name)]
    words += [str(word) for flag in flags.items() if flag[1] is not None for word in flag]
    for pair in as_pairs(_without_paths(settings.model_dump(exclude_defaults=True))):
        words += ["--set", pair]
    return shlex.join(words)


def _without_paths(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: Location.of(value).name if isinstance(value, str) and os.path.isabs(value) else value
        for name, value in settings.items()
    }
