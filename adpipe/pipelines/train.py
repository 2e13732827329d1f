"""`adpipe train`: a catalog and its truth, into a model folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from adpipe.catalog import list_catalog
from adpipe.encoders.feature import Device
from adpipe.errors import InputError
from adpipe.pipelines.options import Observer, RunOptions
from adpipe.pipelines.train_request import (
    TrainRequest,
    check_out,
    definitions,
    initial_model,
    without_paths,
)
from adpipe.pipelines.training_set import account_for, examples_of, with_pictures
from adpipe.runners.cluster import connected, has_cluster
from adpipe.runners.local import local_device
from adpipe.store.models import ModelCard, ModelFolder
from adpipe.training import scoring, splits
from adpipe.training.checkpoint import Epoch
from adpipe.training.example import Example
from adpipe.training.model_readme import README_NAME, readme
from adpipe.training.objective import Schedule
from adpipe.training.recipe import Model, get_recipe, load_model
from adpipe.training.run import Run
from adpipe.training.settings import parse_settings
from adpipe.training.trainer import LocalTrainer, Trainer
from adpipe.truth import Truth, read_truth
from adpipe.truth.vocabulary import read_vocabulary


class TrainObserver(Protocol):
    def note(self, text: str) -> None: ...

    def epoch(self, name: str, schedule: Schedule, history: Sequence[Epoch]) -> None: ...


class _Silent:
    def note(self, text: str) -> None: ...

    def epoch(self, name: str, schedule: Schedule, history: Sequence[Epoch]) -> None: ...


@dataclass(frozen=True)
class TrainResult:
    """`metrics` has `cross_validation`, `test` and `validation` where each was scored."""

    model: ModelFolder | None
    metrics: dict[str, Any]


def train(
    request: TrainRequest,
    options: RunOptions,
    extraction: Observer | None = None,
    observer: TrainObserver | None = None,
) -> TrainResult:
    observer = observer or _Silent()
    recipe, initial = get_recipe(request.recipe), initial_model(request)
    start = initial and load_model(initial)
    settings = parse_settings(
        recipe.settings, request.settings, dict(start.settings) if start else {}
    )
    features = list(recipe.features(settings))
    defined = definitions(features, options.feature_settings, initial)
    check_out(request)
    entries = list_catalog(request.catalog, skip=[request.store.root]).entries
    truth = checked_truth(request, recipe.task, [entry.video_id for entry in entries])

    examples = examples_of(
        entries, truth, request.catalog, request.store, features, recipe.optional_features,
        options, extraction,
    )  # fmt: skip
    metrics: dict[str, Any] = {"unmatched_truth": len(truth.unmatched)}
    if recipe.task == "scenes":
        examples, lost = with_pictures(examples)
        metrics["boundaries_lost"] = lost
        observer.note(f"Snapping scenes to shots loses {lost:.1%} of the true boundaries.")
    account_for(truth, examples, observer.note)
    metrics["left_out"] = len(truth.videos) - len(examples)
    examples, test = splits.without_test(examples)
    seen = set(initial.card.trained_on if initial else ())
    if count := sum(example.video.content_hash in seen for example in [*examples, *test]):
        observer.note(f"The initial model learned from {count} of these videos: scores flatter.")

    with chosen_trainer(request.workers, options) as (trainer, device):
        run = Run(
            settings, examples, (), request.store, truth.tags, request.seed, start,
            device, trainer, request.recipe, examples, observer.epoch,
        )  # fmt: skip
        if request.folds:
            metrics["cross_validation"] = _cross_validate(request.recipe, run, request.folds)
        if request.out is None:
            return TrainResult(None, metrics)
        run = with_validation(run, examples, "final")
        model = _train(request.recipe, run)
        for side, videos in {"validation": run.validation, "test": test}.items():
            if videos:
                predicted = scoring.predict(request.recipe, model, videos, trainer)
                metrics[side] = scoring.measure(recipe.task, predicted, run.tags)
    metrics |= run.speed()

    licences = [request.licence, truth.licence, initial.card.licence if initial else ""]
    card = ModelCard(
        request.recipe,
        recipe.task,
        defined,
        without_paths(settings.model_dump(mode="json")),
        model.learned,
        list(recipe.optional_features),
        list(run.tags),
        metrics,
        trained_on=sorted(seen.union(example.video.content_hash for example in examples)),
        licence=_joined(licences),
        provenance=_provenance(request, run, initial),
    )
    folder = ModelFolder.save(request.out, card, model.weights)
    (request.out / README_NAME).write(readme(card).encode(errors="backslashreplace"))
    return TrainResult(folder, metrics)


def checked_truth(request: TrainRequest, task: str, video_ids: Sequence[str]) -> Truth:
    if request.tags and task != "scenes":
        raise InputError(f"--tags: the recipe {request.recipe} finds sponsors, which have no tags")
    vocabulary = read_vocabulary(request.tags) if request.tags else None
    truth = read_truth(
        request.truth, task, vocabulary=vocabulary, video_ids=video_ids, min_votes=request.min_votes
    )
    videos = truth.videos.values()
    if task == "scenes" and not any(v.tags or any(s.tags for s in v.scenes) for v in videos):
        raise InputError(f"{truth.location}: gives none of the catalog's videos a tag")
    if task == "sponsors" and not request.init and not any(video.sponsors for video in videos):
        raise InputError(f"{truth.location}: gives none of the catalog's videos a sponsor")
    usable = sum(video.split != "test" for video in videos)
    if not any(video.split in (None, "train") for video in videos):
        raise InputError(f"{truth.location}: its `split` column leaves no video for training")
    if request.folds and usable < request.folds:
        raise InputError(f"--folds {request.folds}: only {usable} videos have truth to learn from")
    return truth


@contextmanager
def chosen_trainer(workers: int | None, options: RunOptions) -> Iterator[tuple[Trainer, Device]]:
    """Where fits run, and this process's own device."""
    own_cluster = has_cluster()
    if (workers or 1) > 1 or options.runner == "ray" or (own_cluster and options.runner == "auto"):
        with connected():  # before Ray is imported, which reads its settings
            from adpipe.runners.ray_train import ray_trainer

            with ray_trainer(workers, options.device, can_grow=own_cluster) as trainer:
                yield trainer, local_device("cpu")
    else:
        device = local_device(options.device)
        yield LocalTrainer(device), device


def _cross_validate(recipe: str, run: Run[Any], count: int) -> dict[str, Any]:
    predicted = []
    for number, (others, held) in enumerate(splits.folds(run.train, count, run.seed), 1):
        model = _train(recipe, with_validation(run, others, f"fold-{number}"))
        predicted.append(scoring.predict(recipe, model, held, run.workers))
    return scoring.measure_folds(get_recipe(recipe).task, predicted, run.tags)


def with_validation(run: Run[Any], examples: Sequence[Example], title: str) -> Run[Any]:
    learn, check = splits.hold_out(examples, run.settings.validation_share, run.seed)
    return replace(run, train=learn, validation=check, title=f"{run.title}/{title}", fits={})


def _train(recipe: str, run: Run[Any]) -> Model[Any]:
    trained = get_recipe(recipe).train(run)
    return Model(run.settings, run.tags, trained.weights, trained.learned)


def _joined(licences: Sequence[str]) -> str:
    """Each once, even where an initial model has already joined several."""
    return "\n".join(dict.fromkeys(line for text in licences for line in text.splitlines() if line))


def _provenance(
    request: TrainRequest, run: Run[Any], initial: ModelFolder | None
) -> dict[str, Any]:
    return {
        "catalog": request.catalog.name,
        "truth": request.truth.name,
        "train_videos": len(run.train),
        "validation_videos": len(run.validation),
        "initial_model": initial and initial.id,
        "note": request.note,
        "command": request.command(run.settings),
    }
