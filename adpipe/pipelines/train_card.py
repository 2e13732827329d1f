"""The card of a newly trained model. It names files but not their paths, as models get shared."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

from adpipe.pipelines.train_request import TrainRequest
from adpipe.store.location import Location
from adpipe.store.models import ModelCard, ModelFolder
from adpipe.training.recipe import Model, RecipeSettings, get_recipe
from adpipe.training.run import Run
from adpipe.training.settings import as_pairs
from adpipe.truth import LEAST_VOTES, Truth


def model_card(
    request: TrainRequest,
    run: Run[Any],
    model: Model[Any],
    features: dict[str, dict[str, Any]],
    metrics: dict[str, Any],
    truth: Truth,
    initial: ModelFolder | None,
) -> ModelCard:
    recipe = get_recipe(request.recipe)
    seen = {example.video.content_hash for example in (*run.train, *run.validation)}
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
            "catalog": request.catalog.name,
            "truth": request.truth.name,
            "train_videos": len(run.train),
            "validation_videos": len(run.validation),
            "initial_model": initial and initial.id,
            "note": request.note,
            "command": _command(request, model.settings),
        },
    )


def _command(request: TrainRequest, settings: RecipeSettings) -> str:
    flags = {
        "--truth": request.truth.name,
        "--store": "STORE",
        "--out": "MODEL",
        "--tags": request.tags and request.tags.name,
        "--init": request.init and Location.of(request.init).name,
        "--folds": request.folds,
        "--workers": request.workers,
        "--min-votes": None if request.min_votes == LEAST_VOTES else request.min_votes,
        "--seed": request.seed,
    }
    words = ["adpipe", "train", request.recipe, request.catalog.name]
    words += [str(word) for flag in flags.items() if flag[1] is not None for word in flag]
    for pair in as_pairs(_without_paths(settings.model_dump(exclude_defaults=True))):
        words += ["--set", pair]
    return shlex.join(words)


def _without_paths(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: Location.of(value).name if isinstance(value, str) and os.path.isabs(value) else value
        for name, value in settings.items()
    }
