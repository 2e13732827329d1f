"""The submodels by name: their objectives, the weights they start from, and their training."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import safetensors.numpy
import torch

from adpipe.encoders.weights import pretrained
from adpipe.errors import InputError
from adpipe.models.pca import Centre, Pca
from adpipe.models.shot_cnns import PICTURE_WEIGHTS
from adpipe.models.shot_encoder import Submodel
from adpipe.training.checkpoint import Fitted
from adpipe.training.example import Example
from adpipe.training.fingerprint import fingerprint
from adpipe.training.objective import Schedule
from adpipe.training.recipe import Model, Weights
from adpipe.training.recipes.structuring import inputs, objectives
from adpipe.training.recipes.structuring.settings import Settings
from adpipe.training.run import Run
from adpipe.training.scene_targets import scene_targets
from adpipe.training.weights import unprefixed, weights_of, with_weights

# "segment" is SegmentNet with one confidence, and "tagged_segment" with a score a tag.
Name = Literal["boundary", "segment", "tagged_segment", "tag"]

MOST_SHOTS_A_BATCH = 4096
LEAST_STEPS = 20
# Weight decay, before it is divided by the number of training videos: like any prior, it holds
# a network back on a few dozen, and hardly on thousands. Each suits the scale of its loss.
DECAYS: dict[Name, float] = {"boundary": 5.0, "segment": 5.0, "tagged_segment": 1.0, "tag": 0.01}
FEWEST_VIDEOS = 50  # divided by fewer, it would keep a network from learning the plainest pattern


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
        "decay": settings.weight_decay * DECAYS[name],
        "tags": tuple(tags) if name in ("tag", "tagged_segment") else (),
    }
    if name == "boundary":
        return objectives.BoundaryObjective(**shared)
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
        settings.epochs, settings.batch_size, settings.patience,
        most_rows=MOST_SHOTS_A_BATCH, least_steps=LEAST_STEPS,
    )  # fmt: skip
    objective = replace(objective, decay=objective.decay / max(len(run.train), FEWEST_VIDEOS))
    if isinstance(objective, objectives.BoundaryObjective):
        objective = replace(objective, boundary_weight=boundary_weight(run.train))
    return run.fit(name, objective, schedule, initial=start)


def boundary_weight(videos: Sequence[Example]) -> float:
    """In the loss. Unweighted, a network that has seen few videos never reaches the paper's 0.65.

    With it, a cut that tells nothing scores 0.6, so 0.65 asks for a little evidence. It is capped,
    so that where boundaries are rare 0.65 still means a chance of over a quarter.
    """
    targets = (scene_targets(video.truth, video.read("shots"), ()) for video in videos)
    is_boundary = np.concatenate([truth.boundary[truth.boundary_known] for truth in targets])
    return min(1.5 * (np.sum(is_boundary == 0) + 1) / (np.sum(is_boundary == 1) + 1), 5.0)


def loaded(objective: objectives.ShotObjective, weights: Weights) -> Submodel:
    """A format-1 model has no means and no weights for cues. At zero, they change no answer."""
    network = objective.network()
    added = ("encoder.branches.resnet50.mean", "encoder.branches.ocr.mean", "head.cues.weight")
    state = network.state_dict()
    zeros = {name: torch.zeros_like(state[name]).numpy() for name in added if name in state}
    return with_weights(network, zeros | weights)


def _from_scratch(run: Run[Settings], network: Submodel) -> Weights:
    branches: Any = network.encoder.branches
    if "image" in branches:
        imagenet = safetensors.numpy.load_file(pretrained(PICTURE_WEIGHTS) / "model.safetensors")
        body = {name: value for name, value in imagenet.items() if not name.startswith("fc.")}
        with_weights(branches["image"].resnet, body)
    for feature in network.encoder.frozen:
        _fit_to_feature(run, feature, branches[feature])
    return weights_of(network)


def _fit_to_feature(run: Run[Settings], feature: str, branch: Centre | Pca) -> None:
    """Kept in the store: its last digits vary by machine, and every fit's key depends on them."""
    key = fingerprint(branch.width, [example.video.refs.get(feature) for example in run.train])
    file = run.store.root / f"training/pca/{key}.safetensors"
    if not file.stat():
        videos = (example.read(feature) for example in run.train)
        branch.fit(torch.from_numpy(rows.values) for rows in videos if len(rows))
        file.write(safetensors.numpy.save(weights_of(branch)))
    with_weights(branch, safetensors.numpy.load(file.read()))


def _from_model(
    model: Model[Settings], name: Name, objective: objectives.ShotObjective, fresh: Weights
) -> Weights:
    """The model's weights, means and PCA. Outputs follow their tags; a new tag starts fresh."""
    as_trained = replace(objective, tags=tuple(model.tags)) if objective.tags else objective
    weights = weights_of(loaded(as_trained, unprefixed(name, model.weights)))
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
