"""The structuring paper's feature ablations: TagNet given the true scenes, and BoundaryNet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from adpipe.metrics.ranking import mean_average_precision
from adpipe.models.structuring import LoadedSubmodel, StructuringSettings, SubmodelName
from adpipe.recipes.scene_targets import UNKNOWN, scene_targets
from adpipe.recipes.structuring import fit_submodel, objective_of, stored_widths
from adpipe.training.objective import Example
from adpipe.training.training import Training

Subset = tuple[str, ...]
# What to learn from, and the videos to score.
Fold = tuple[Training[StructuringSettings], Sequence[Example]]


@dataclass(frozen=True)
class SubsetScore:
    features: Subset  # the shot's length is added to each
    map: float  # over the pooled answers of all folds
    epochs: list[int]  # that each fold ran
    stopped_early: list[bool]  # for each fold; false where it reached the limit of epochs


def tagging_subsets(features: Sequence[str]) -> list[Subset]:
    return [subset for size in range(len(features)) for subset in combinations(features, size + 1)]


def boundary_subsets(features: Sequence[str]) -> list[Subset]:
    """As in the paper, those without `ocr` and with `resnet50`, if that is among the features."""
    subsets = tagging_subsets([name for name in features if name != "ocr"])
    return [subset for subset in subsets if "resnet50" in subset or "resnet50" not in features]


def score_subset(name: SubmodelName, subset: Subset, folds: Sequence[Fold]) -> SubsetScore:
    """`name` is "tag" or "boundary"."""
    answers, epochs, stopped_early = [], [], []
    for training, held_out in folds:
        features = (*subset, "length")
        settings = training.settings.model_copy(update={f"{name}_features": features})
        widths = stored_widths(training, features)
        objective = objective_of(name, settings, training.tags, widths)
        fitted = fit_submodel(replace(training, settings=settings), objective)
        epochs.append(len(fitted.history))
        stopped_early.append(len(fitted.history) - fitted.kept_epoch >= settings.patience)

        submodel = LoadedSubmodel(objective.layout, fitted.weights, training.device)
        for example in held_out:
            rows = {feature: example.read(feature) for feature in objective.reads()}
            if not len(shots := rows["shots"]):
                continue
            truth = scene_targets(example.truth, shots, objective.layout.tags)
            for first, stop, targets in objective.runs(truth, shots):
                logits = submodel(rows, [range(first, stop)])[0].cpu().numpy()
                answers.append(_known(targets, logits, len(objective.layout.tags) or 1))
    labels, scores = np.concatenate(answers, axis=1) if answers else np.zeros((2, 0, 1))
    return SubsetScore(subset, mean_average_precision(labels, scores), epochs, stopped_early)


def _known(targets: np.ndarray, logits: np.ndarray, classes: int) -> np.ndarray:
    """Both as one array, (2, cuts or scenes, classes)."""
    pair = np.stack([targets.reshape(-1, classes), logits.reshape(-1, classes)])
    return pair[:, pair[0, :, 0] != UNKNOWN]
