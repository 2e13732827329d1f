"""`adpipe train`: a catalog and its truth, into a model folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from adpipe.inputs.video_truth import Truth
from adpipe.models.model import Model, load_model
from adpipe.pipelines.execute import Observer
from adpipe.pipelines.train_request import (
    TrainRequest,
    check_out,
    definitions,
    initial_model,
    model_card,
)
from adpipe.pipelines.training_set import (
    account_for,
    catalog_and_truth,
    examples_of,
    inside_their_videos,
    with_pictures,
)
from adpipe.recipes import scoring
from adpipe.recipes.readme import README_NAME, readme
from adpipe.recipes.recipe import (
    get_recipe,
    model_tags,
    parse_settings,
    tags_to_train,
    with_kept_tags,
)
from adpipe.recipes.scoring import refuse_collapsed
from adpipe.runners.cluster import connected, has_cluster, log_file
from adpipe.runners.machine import local_device
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.models import ModelFolder
from adpipe.tasks import get_task
from adpipe.training import splits
from adpipe.training.checkpoint import Epoch
from adpipe.training.fit import LocalWorkers, Workers
from adpipe.training.objective import Example, Schedule
from adpipe.training.training import Training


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
    settings: Settings,
    extraction: Observer | None = None,
    observer: TrainObserver | None = None,
) -> TrainResult:
    observer = observer or _Silent()
    recipe, initial = get_recipe(request.recipe), initial_model(request)
    start = load_model(initial) if initial else None
    chosen = parse_settings(recipe.model.settings, request.pairs, start.settings if start else None)
    settings = replace(settings, features=recipe.features(chosen))
    defined = definitions(settings, initial)
    check_out(request, settings.store)
    entries, truth = catalog_and_truth(request, settings)
    initial_tags = start.tags if start else ()
    tags = model_tags(truth, initial_tags, request.tags is not None, observer.note)

    examples = examples_of(entries, truth, settings, recipe.optional_features, extraction)
    examples, metrics = _usable(examples, truth, recipe.task, initial, observer)
    examples, test = splits.without_test(examples)

    with chosen_workers(request, settings, observer) as (workers, device):
        training = Training(
            chosen, examples, (), settings.store, tags_to_train(truth, initial_tags),
            request.seed, start, device, workers, request.recipe, examples, observer.epoch,
        )  # fmt: skip
        if request.folds:
            metrics["cross_validation"] = _cross_validate(request.recipe, training, request.folds)
        if request.out is None:
            return TrainResult(None, metrics)
        training = with_validation(training, examples, "final")
        model = _train(request.recipe, training)
        refuse_collapsed(request.recipe, training, model, observer.note)
        for side, videos in {"validation": training.validation, "test": test}.items():
            if videos:
                predicted = scoring.predict(request.recipe, model, videos, workers)
                metrics[side] = scoring.measure(recipe.task, predicted, training.tags)

    if start:
        model = with_kept_tags(model, start, tags, recipe.tag_weights)
    card = model_card(
        request,
        settings.catalog,
        training,
        model,
        defined,
        metrics | training.speed(),
        truth,
        initial,
    )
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
    if get_task(task).needs_picture:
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


@contextmanager
def chosen_workers(
    request: TrainRequest, settings: Settings, observer: TrainObserver
) -> Iterator[tuple[Workers, Device]]:
    """Where fits run, and this process's own device."""
    count, own_cluster = request.workers, has_cluster()
    if (count or 1) > 1 or settings.runner == "ray" or (own_cluster and settings.runner == "auto"):
        with connected():  # before Ray is imported, which reads its settings
            from adpipe.runners.ray_train import worker_group

            with worker_group(count, settings.device, can_grow=own_cluster) as workers:
                kind = "GPU" if workers.on_gpus else "CPU"
                observer.note(f"Waiting for {workers.count} {kind} workers (see {log_file()}).")
                workers.require_store(settings.store)
                yield workers, local_device("cpu")
    else:
        device = local_device(settings.device)
        yield LocalWorkers(device), device


def _cross_validate(recipe: str, training: Training[Any], count: int) -> dict[str, Any]:
    predicted = []
    for number, (others, held) in enumerate(splits.folds(training.train, count, training.seed), 1):
        model = _train(recipe, with_validation(training, others, f"fold-{number}"))
        predicted.append(scoring.predict(recipe, model, held, training.workers))
    return scoring.measure_folds(get_recipe(recipe).task, predicted, training.tags)


def with_validation(
    training: Training[Any], examples: Sequence[Example], title: str
) -> Training[Any]:
    learn, check = splits.hold_out(examples, training.settings.validation_share, training.seed)
    return replace(
        training, train=learn, validation=check, title=f"{training.title}/{title}", fits={}
    )


def _train(recipe: str, training: Training[Any]) -> Model[Any]:
    trained = get_recipe(recipe).train(training)
    return Model(training.settings, training.tags, trained.weights, trained.learned)
