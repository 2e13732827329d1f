"""Settles what a `label` run uses: its flags, else what the tables remember, else the defaults."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from adpipe.encoders import get_feature, with_upstreams
from adpipe.encoders.feature import FeatureSettings
from adpipe.errors import InputError
from adpipe.pipelines.options import RunOptions
from adpipe.stages.label_scenes import scene_inputs, zero_shot_method
from adpipe.stages.work import Task, Work
from adpipe.store.features import FeatureStore
from adpipe.store.formats import digest
from adpipe.store.location import Location
from adpipe.store.models import CARD_NAME, TASKS, ModelFolder
from adpipe.store.runs import RunRecord
from adpipe.store.tables import Remembered, Tables
from adpipe.truth.brands import read_brands
from adpipe.truth.vocabulary import read_vocabulary

NONE = "none"  # as --tags, --brands or --features: forget what the tables remember


@dataclass(frozen=True)
class LabelChoices:
    """What the user named. None, or empty, means as last time."""

    catalog: str | None = None
    store: str | None = None
    tasks: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    tags: str | None = None
    brands: str | None = None
    features: tuple[str, ...] = ()
    switch_catalog: bool = False


def settle(
    tables: Tables, last: Remembered | None, choices: LabelChoices, options: RunOptions
) -> tuple[Work, Remembered]:
    """Reads, and writes nothing. The work's models are still where the user keeps them."""
    catalog = _catalog(tables, last, choices)
    last = last or Remembered(catalog)
    now = replace(last, catalog=catalog)
    if choices.store:
        named = Location.of(choices.store)
        if str(named) != named.url:
            raise InputError(f"{named}: tables remember their store, so it may hold no password")
        now = replace(now, store=None if named == tables.root / "_store" else named.url)
    if choices.tags:
        tags = None if choices.tags == NONE else read_vocabulary(Location.of(choices.tags))
        now = replace(now, tags=tags)
    if choices.brands:
        brands = None if choices.brands == NONE else read_brands(Location.of(choices.brands))
        now = replace(now, brands=brands)
    if choices.features:
        now = replace(now, features=[name for name in choices.features if name != NONE])
    given = {name: getattr(options.feature_settings, name) for name in options.given_settings}
    settings = FeatureSettings(**(last.feature_settings | given))
    with_upstreams(now.features, settings)  # refuses unknown names

    for task in set(choices.tasks) - set(TASKS):
        raise InputError(f"unknown task {task!r}; choose from {', '.join(TASKS)}")
    stores = [tables.store(now), tables.store(last)]
    models = _named_models(choices, last, stores)
    tasks = [task for task in TASKS if task in (choices.tasks or [*(last.tasks or TASKS), *models])]
    for task in tasks:
        models[task] = models.get(task) or _last_model(task, last, stores)
    ids = {task: model.id for task, model in models.items()}
    # Going back leaves `previous` as it is, so that an interrupted rollback can be run again.
    replaced = {
        task: old
        for task, old in last.models.items()
        if ids.get(task, old) != old and "previous" not in choices.models
    }
    now = replace(
        now,
        tasks=[task for task in TASKS if task in (*last.tasks, *tasks)],
        models=last.models | ids,
        previous_models=last.previous_models | replaced,
        feature_settings=asdict(settings),
    )
    to_do = {task: _task(models[task], now, settings) for task in tasks}
    limits = options.hang_s, options.decoder_memory_gb
    return Work(stores[0], tuple(now.features), to_do, settings, *limits), now


def with_stored_models(work: Work, record: RunRecord) -> Work:
    """Copies the models into the store, where every node, and every later night, finds them."""
    tasks = {}
    for name, task in work.tasks.items():
        folder = work.store.model_folder(task.model.id)
        copy = ModelFolder(folder, task.model.card)
        if not copy.is_whole():
            if (folder / CARD_NAME).stat():
                record.add_repair(f"{folder}: damaged")
            task.model.copy_to(folder)
        tasks[name] = replace(task, model=copy)
    return replace(work, tasks=tasks)


def _catalog(tables: Tables, last: Remembered | None, choices: LabelChoices) -> str:
    if choices.catalog is None:
        if last is None:
            raise InputError(f"{tables.root}: these tables are new, so name a CATALOG")
        return last.catalog
    catalog = str(Location.of(choices.catalog))
    if last and last.catalog != catalog and not choices.switch_catalog:
        raise InputError(
            f"{tables.root}: these tables are of another catalog, {last.catalog}. "
            f"Give another --out, or --switch-catalog to label {catalog} into them."
        )
    return catalog


def _named_models(
    choices: LabelChoices, last: Remembered, stores: list[FeatureStore]
) -> dict[str, ModelFolder]:
    """A folder, the id of a model in the store, or `starter` or `previous` for the tasks left."""
    models: dict[str, ModelFolder] = {}
    for name in (name for name in choices.models if name not in ("starter", "previous")):
        model = ("/" not in name and _stored(name, stores)) or ModelFolder.open(Location.of(name))
        task = model.card.task
        if task in models:
            raise InputError(f"{name}: a second model for {task}; give one for each task")
        if choices.tasks and task not in choices.tasks:
            raise InputError(f"{name}: a model for {task}, which --tasks leaves out")
        models[task] = model
    rest = [task for task in choices.tasks or last.tasks or TASKS if task not in models]
    if "previous" in choices.models:
        earlier = {
            task: last.previous_models[task] for task in rest if task in last.previous_models
        }
        if not earlier:
            raise InputError("--model previous: these tables have had no other model")
        models |= {task: _require_stored(model_id, stores) for task, model_id in earlier.items()}
    if "starter" in choices.models:
        models = {task: ModelFolder.starter(task) for task in rest} | models
    return models


def _last_model(task: str, last: Remembered, stores: list[FeatureStore]) -> ModelFolder:
    if task in last.models:
        return _require_stored(last.models[task], stores)
    return ModelFolder.starter(task)


def _stored(model_id: str, stores: list[FeatureStore]) -> ModelFolder | None:
    for folder in (store.model_folder(model_id) for store in stores):
        if (folder / CARD_NAME).stat():
            return ModelFolder.open(folder)
    return None


def _require_stored(model_id: str, stores: list[FeatureStore]) -> ModelFolder:
    starters = (ModelFolder.starter(task) for task in TASKS)
    model = next((s for s in starters if s.id == model_id), None) or _stored(model_id, stores)
    if model is None:
        raise InputError(f"{stores[0].root}: no longer holds the model {model_id}; give --model")
    return model


def _task(model: ModelFolder, chosen: Remembered, settings: FeatureSettings) -> Task:
    card = model.card
    for name, trained_on in card.features.items():
        definition = get_feature(name, settings).definition
        if digest(definition) != digest(trained_on):
            raise InputError(
                f"{model.location}: trained on another definition of the feature {name} "
                f"({trained_on}; this run makes {dict(definition)})"
            )
    optional = tuple(card.optional_features)
    if card.task == "scenes":
        inputs = ("shots", *scene_inputs(card, chosen.tags))
        method = zero_shot_method(card, chosen.tags)
        return Task(model, inputs, (*optional, "ocr"), tags=chosen.tags, method=method)
    return Task(model, tuple(card.features), optional, brands=chosen.brands)
