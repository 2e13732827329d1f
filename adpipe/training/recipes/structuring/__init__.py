"""The four recipes of Suzuki and Tejero-de-Pablos (arXiv 2108.09215), its a to d."""

from collections.abc import Sequence
from functools import partial

from adpipe.errors import InputError
from adpipe.training.recipe import Model, Recipe, Trained, Weights
from adpipe.training.recipes.structuring import submodels
from adpipe.training.recipes.structuring.inputs import stored_features
from adpipe.training.recipes.structuring.predict import Structurer
from adpipe.training.recipes.structuring.settings import Settings
from adpipe.training.recipes.structuring.submodels import Name
from adpipe.training.recipes.structuring.threshold import DEFAULT_THRESHOLD, best_tag_threshold
from adpipe.training.run import Run
from adpipe.training.weights import prefixed


def _features(names: Sequence[Name], settings: Settings) -> list[str]:
    return [feature for name in names for feature in submodels.features_of(name, settings)]


def _train(names: Sequence[Name], run: Run[Settings]) -> Trained:
    if not run.tags:
        raise InputError("the truth has no tags, and these recipes learn scenes with their tags")
    widths = submodels.stored_widths(run, _features(names, run.settings))
    weights: Weights = {}
    for name in names:
        objective = submodels.objective_of(name, run.settings, run.tags, widths)
        weights |= prefixed(name, submodels.fit_submodel(run, name, objective).weights)
    learned = {"widths": widths, "tag_threshold": DEFAULT_THRESHOLD}
    predict = Structurer(names, Model(run.settings, run.tags, weights, learned), run.device)
    threshold = best_tag_threshold(predict, run.validation or run.train, run.tags)
    return Trained(weights, learned | {"tag_threshold": threshold})


def _recipe(*names: Name) -> Recipe[Settings]:
    return Recipe(
        "scenes",
        Settings,
        lambda settings: stored_features(_features(names, settings)),
        partial(_train, names),
        partial(Structurer, names),
        takes_initial=True,
        tag_weights=[
            f"{name}/head.output.{part}"
            for name in ("tag", "tagged_segment")
            for part in ("weight", "bias")
        ],
    )


boundary_tag = _recipe("boundary", "tag")
segment_tag = _recipe("segment", "tag")
segment = _recipe("tagged_segment")
boundary_segment_tag = _recipe("boundary", "segment", "tag")
