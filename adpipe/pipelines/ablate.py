"""`adpipe ablate`: which of a shot's features help, for tagging and for boundaries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from adpipe.errors import InputError
from adpipe.models.shot_encoder import stored_features
from adpipe.models.structuring import SHOT_FEATURES, StructuringSettings, SubmodelName
from adpipe.pipelines.execute import Observer
from adpipe.pipelines.train import TrainObserver, chosen_workers, with_validation
from adpipe.pipelines.train_request import TrainRequest
from adpipe.pipelines.training_set import (
    account_for,
    catalog_and_truth,
    examples_of,
    inside_their_videos,
    with_pictures,
)
from adpipe.recipes import ablation
from adpipe.recipes.ablation import SubsetScore
from adpipe.recipes.recipe import parse_settings
from adpipe.settings import Settings
from adpipe.training import splits
from adpipe.training.objective import Example
from adpipe.training.training import Training

# A shot's length is in every subset.
FEATURES: tuple[str, ...] = tuple(name for name in SHOT_FEATURES if name != "length")
ONE_SPLIT_PARTS = 5


@dataclass(frozen=True)
class Ablation:
    """Each table has its best subset first."""

    scored_videos: int
    folds: int
    tagging: list[SubsetScore]
    boundaries: list[SubsetScore]


def ablate(
    request: TrainRequest,
    settings: Settings,
    extraction: Observer | None,
    observer: TrainObserver,
) -> Ablation:
    """Tries the subsets of `settings.features`. The store keeps every fit, so it resumes."""
    features, chosen = _checked(settings.features), _settings(request.pairs)
    settings = replace(settings, features=stored_features(features))
    entries, truth = catalog_and_truth(request, settings)
    examples = examples_of(entries, truth, settings, (), extraction)
    examples, _ = with_pictures(inside_their_videos(truth, examples, observer.note))
    account_for(truth, examples, observer.note)
    parts = _parts(examples, request.folds, request.seed)

    with chosen_workers(request, settings, observer) as (workers, device):
        training = Training(
            chosen, (), (), settings.store, truth.tags, request.seed, device=device,
            workers=workers, title="ablate", pool=examples, observer=observer.epoch,
        )  # fmt: skip

        def table(name: SubmodelName, subsets: Sequence[ablation.Subset]) -> list[SubsetScore]:
            scores = []
            for number, subset in enumerate(subsets, 1):
                titled = replace(training, title=f"ablate/{'+'.join(subset)}")
                folds = [
                    (with_validation(titled, others, f"fold-{fold}"), held_out)
                    for fold, (others, held_out) in enumerate(parts, 1)
                ]
                scores.append(ablation.score_subset(name, subset, folds))
                observer.note(
                    f"{name} {number}/{len(subsets)}: {', '.join(subset)}: {scores[-1].map:.4f}"
                )
            return sorted(scores, key=lambda score: -score.map)

        return Ablation(
            sum(len(held_out) for _, held_out in parts),
            len(parts),
            table("tag", ablation.tagging_subsets(features)),
            table("boundary", ablation.boundary_subsets(features)),
        )


def _checked(features: Sequence[str]) -> list[str]:
    chosen = [name for name in FEATURES if name in features]
    if not chosen or set(features).difference(SHOT_FEATURES):
        raise InputError(
            f"--features {','.join(features)}: choose from {', '.join(FEATURES)} "
            "(a shot's length is part of every subset)"
        )
    return chosen


def _settings(pairs: Sequence[str]) -> StructuringSettings:
    settings = parse_settings(StructuringSettings, pairs)
    if ignored := sorted(name for name in settings.model_fields_set if name.endswith("features")):
        raise InputError(f"--set {ignored[0]}: the ablation tries every subset of --features")
    return settings


def _parts(
    examples: Sequence[Example], folds: int | None, seed: int
) -> list[tuple[list[Example], list[Example]]]:
    """For each fold, the videos to learn from and those to score."""
    examples, test = splits.without_test(examples)
    if folds:
        return splits.folds(examples, folds, seed)
    if test:
        return [(examples, test)]
    return splits.folds(examples, ONE_SPLIT_PARTS, seed)[:1]
