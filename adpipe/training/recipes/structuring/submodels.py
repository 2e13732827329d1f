"""The submodels by name: their objectives, the weights they start from, and their training."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import safetensors.numpy
import torch

from adpipe.encoders.weights import pretrained
from adpipe.errors import InputError
from adpipe.models.pca import Pca
from adpipe.models.shot_cnns import PICTURE_WEIGHTS
from adpipe.models.shot_encoder import Submodel
from adpipe.training.checkpoint import Fitted
from adpipe.training.fingerprint import fingerprint
from adpipe.training.objective import Schedule
from adpipe.training.recipe import Model, Weights
from adpipe.training.recipes.structuring import inputs, objectives
from adpipe.training.recipes.structuring.settings import Settings
from adpipe.training.run import Run
from adpipe.training.weights import unprefixed, weights_of, with_weights

# "segment" is SegmentNet with one confidence, and "tagged_segment" with a score a tag.
Name = Literal["boundary", "segment", "tagged_segment", "tag"]

MOST_SHOTS_A_BATCH = 4096


def features_of(name: Name, settings: Settings) -> tuple[str, ...]:
    own = {"boundary": settings.boundary_features, "tag": settings.tag_features}
    return own.get(name, settings.segment_features) or settings.features


def objective_of(
    name: Name, settings: Settings, tags: Sequence[str], widths: Mapping[str, int]
) -> objectives.ShotObjective:
    features = features_of(name, settings)
    shared: dict[str, Any] = {
        "widths": tuple((feature, widths[feature]) for feature in features),
        "picture_size": settings.picture_size if "image" in features else 0,
        "hidden": settings.hidden,
        "dropout": settings.dropout,
        "rate": settings.rate,
        "tags": tuple(tags) if name in ("tag", "tagged_segment") else (),
    }
    if name == "boundary":
        return objectives.BoundaryObjective(**shared, threshold=settings.boundary_threshold)
    if name == "tag":
        return objectives.TagObjective(**shared)
    return objectives.SegmentObjective(**shared, longest=settings.longest_proposal)


def stored_widths(run: Run[Settings], features: Sequence[str]) -> dict[str, int]:
    """The last axis of each feature. That of `ocr` depends on the text model."""
    for example in run.train:
        if len(example.read("shots")):
            shots = inputs.part_of(inputs.shot_values(example.read, features), 0, 1)
            return {name: rows.shape[-1] for name, rows in inputs.with_pixels(shots, 1).items()}
    raise InputError(f"none of the {len(run.train)} training videos has a picture")


def fit_submodel(run: Run[Settings], name: Name, objective: objectives.ShotObjective) -> Fitted:
    """The same submodel of another recipe is not trained again: `run.fit` finds its result."""
    settings = run.settings
    torch.manual_seed(run.seed)
    network = objective.network()
    if run.initial:
        start = _from_model(run.initial, name, objective, weights_of(network))
    else:
        start = _from_scratch(run, network)
    schedule = Schedule(
        settings.epochs, settings.batch_size, settings.patience, most_rows=MOST_SHOTS_A_BATCH
    )
    return run.fit(name, objective, schedule, initial=start)


def _from_scratch(run: Run[Settings], network: Submodel) -> Weights:
    branches: Any = network.encoder.branches
    if "image" in branches:
        imagenet = safetensors.numpy.load_file(pretrained(PICTURE_WEIGHTS) / "model.safetensors")
        body = {name: value for name, value in imagenet.items() if not name.startswith("fc.")}
        with_weights(branches["image"].resnet, body)
    if "inception" in branches:
        _fit_pca(run, branches["inception"])
    return weights_of(network)


def _fit_pca(run: Run[Settings], pca: Pca) -> None:
    """Kept in the store: its last digits vary by machine, and every fit's key depends on them."""
    key = fingerprint(pca.width, [example.video.refs.get("inception") for example in run.train])
    file = run.store.root / f"training/pca/{key}.safetensors"
    if not file.stat():
        videos = (example.read("inception") for example in run.train)
        pca.fit(torch.from_numpy(rows.values) for rows in videos if len(rows))
        file.write(safetensors.numpy.save(weights_of(pca)))
    with_weights(pca, safetensors.numpy.load(file.read()))


def _from_model(
    model: Model[Settings], name: Name, objective: objectives.ShotObjective, fresh: Weights
) -> Weights:
    """The model's weights, its PCA included. Outputs follow their tags; a new tag starts fresh."""
    as_trained = replace(objective, tags=tuple(model.tags)) if objective.tags else objective
    weights = weights_of(with_weights(as_trained.network(), unprefixed(name, model.weights)))
    old_rows = {tag: row for row, tag in enumerate(model.tags)}
    for layer in ("head.output.weight", "head.output.bias") if objective.tags else ():
        rest = fresh[layer].shape[1:]
        old = weights[layer].reshape(-1, len(model.tags), *rest)
        new = fresh[layer].reshape(-1, len(objective.tags), *rest)
        for row, tag in enumerate(objective.tags):
            if tag in old_rows:
                new[:, row] = old[:, old_rows[tag]]
        weights[layer] = new.reshape(fresh[layer].shape)
    return weights
