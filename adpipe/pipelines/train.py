"""`adpipe train`: a catalog and its truth, into a model folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from adpipe.catalog import list_catalog
from adpipe.encoders.feature import Device
from adpipe.errors import InputError
from adpipe.pipelines.kept_tags import model_tags, tags_to_train, with_kept_tags
from adpipe.pipelines.options import Observer, RunOptions
from adpipe.pipelines.train_card import model_card
from adpipe.pipelines.train_request import (
    TrainRequest,
    check_out,
    definitions,
    initial_model,
)
from adpipe.pipelines.training_set import (
    account_for,
    examples_of,
    inside_their_videos,
    with_pictures,
)
from adpipe.runners.cluster import connected, has_cluster, log_file
from adpipe.runners.local import local_device
from adpipe.store.models import ModelFolder
from adpipe.training import scoring, splits
from adpipe.training.checkpoint import Epoch
from adpipe.training.collapse import refuse_collapsed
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
    start = load_model(initial) if initial else None
    settings = parse_settings(recipe.settings, request.settings, start.settings if start else None)
    features = list(recipe.features(settings))
    defined = definitions(features, options.feature_settings, initial)
    check_out(request)
    entries = list_catalog(request.catalog, skip=[request.store.root]).entries
    truth = checked_truth(request, recipe.task, [entry.video_id for entry in entries])
    initial_tags = start.tags if start else ()
    tags = model_tags(truth, initial_tags, request.tags is not None, observer.note)

    examples = examples_of(
        entries, truth, request.catalog, request.store, features, recipe.optional_features,
        options, extraction,
    )  # fmt: skip
    examples, metrics = _usable(examples, truth, recipe.task, initial, observer)
    examples, test = splits.without_test(examples)

    with chosen_trainer(request, options, observer) as (trainer, device):
        run = Run(
            settings, examples, (), request.store, tags_to_train(truth, initial_tags),
            request.seed, start, device, trainer, request.recipe, examples, observer.epoch,
        )  # fmt: skip
        if request.folds:
            metrics["cross_validation"] = _cross_validate(request.recipe, run, request.folds)
        if request.out is None:
            return TrainResult(None, metrics)
        run = with_validation(run, examples, "final")
        model = _train(request.recipe, run)
        refuse_collapsed(request.recipe, run, model, observer.note)
        for side, videos in {"validation": run.validation, "test": test}.items():
            if videos:
                predicted = scoring.predict(request.recipe, model, videos, trainer)
                metrics[side] = scoring.measure(recipe.task, predicted, run.tags)

    if start:
        model = with_kept_tags(model, start, tags, recipe.tag_weights)
    card = model_card(request, run, model, defined, metrics | run.speed(), truth, initial)
    folder = ModelFolder.save(request.out, card, model.weights)
    (request.out / README_NAME).write(readme(card).encode(errors="backslashreplace"))
    return TrainResult(folder, card.metrics)


def _usable(
    examples: list[Example],
    truth: Truth,
    task: str,
    initial: ModelFolder | None,
    observer: TrainObserver,
) -> tuple[list[Example], dict[str, Any]]:
    """The examples that the task can use, and the figures of what is lost, which it also notes."""
    losses: dict[str, Any] = {}
    examples = inside_their_videos(truth, examples, observer.note)
    if task == "scenes":
        examples, lost = with_pictures(examples)
        losses["boundaries_lost"] = lost
        observer.note(f"Snapping scenes to shots loses {lost:.1%} of the true boundaries.")
    account_for(truth, examples, observer.note)
    seen = set(initial.card.trained_on if initial else ())
    if count := sum(example.video.content_hash in seen for example in examples):
        observer.note(
            f"The initial model has seen {count} of these videos, so scores are too high."
        )
    left_out = len(truth.videos) - len(examples)
    return examples, losses | {"unmatched_truth": len(truth.unmatched), "left_out": left_out}


def checked_truth(request: TrainRequest, task: str, video_ids: Sequence[str]) -> Truth:
    # One adpipe.toml may give `tags` to every command, so a sponsor recipe passes over it.
    vocabulary = read_vocabulary(request.tags) if request.tags and task == "scenes" else None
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
def chosen_trainer(
    request: TrainRequest, options: RunOptions, observer: TrainObserver
) -> Iterator[tuple[Trainer, Device]]:
    """Where fits run, and this process's own device."""
    workers, own_cluster = request.workers, has_cluster()
    if (workers or 1) > 1 or options.runner == "ray" or (own_cluster and options.runner == "auto"):
        with connected():  # before Ray is imported, which reads its settings
            from adpipe.runners.ray_train import ray_trainer

            with ray_trainer(workers, options.device, can_grow=own_cluster) as trainer:
                kind = "GPU" if trainer.on_gpus else "CPU"
                observer.note(f"Waiting for {trainer.workers} {kind} workers (see {log_file()}).")
                trainer.require_store(request.store)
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
