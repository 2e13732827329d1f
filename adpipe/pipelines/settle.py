"""Settles what a `label` run uses: its flags, else what the tables remember, else the defaults."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from adpipe.encoders import get_feature, with_upstreams
from adpipe.errors import InputError
from adpipe.inputs.brands import BrandList, given_brands
from adpipe.inputs.vocabulary import given_vocabulary
from adpipe.settings import Settings
from adpipe.store.features import FeatureStore
from adpipe.store.formats import is_digest
from adpipe.store.location import Location
from adpipe.store.models import CARD_NAME, ModelFolder
from adpipe.store.tables import Marker, Tables, new_marker
from adpipe.tasks import TASKS, all_tasks, get_task

NONE = "none"  # as --tags, --brands, --features or --corrections: forget what the tables remember


def settle(
    tables: Tables,
    last: Marker | None,
    *,
    catalog: str | None = None,
    switch_catalog: bool = False,
    store: str | None = None,
    tasks: Sequence[str] = (),
    models: Sequence[str] = (),
    tags: str | Iterable[str] | None = None,
    brands: str | BrandList | None = None,
    features: Sequence[str] = (),
    **flags: Any,
) -> tuple[Settings, Marker]:
    """The run's settings, and what the tables are to remember. None, or empty, means as last time.

    It writes nothing: the models are still where the user keeps them.
    """
    location = _catalog(tables, last, catalog, switch_catalog)
    last = last or new_marker(str(location))
    now = last.copy()
    now["catalog"] = str(location)
    if store:
        named = Location.of(store)
        if str(named) != named.url:
            raise InputError(f"{named}: tables remember their store, so it may hold no password")
        now["store"] = None if named == tables.root / "_store" else named.url
    if tags is not None and not _is(tags, ""):
        now["tags"] = None if _is(tags, NONE) else given_vocabulary(tags)
    if brands is not None and not _is(brands, ""):
        now["brands"] = None if _is(brands, NONE) else given_brands(brands)
    if features:
        now["features"] = [name for name in features if name != NONE]

    chosen = _models(tasks, models, last, [tables.store(now), tables.store(last)])
    ids = {task: model.id for task, model in chosen.items() if model}
    now["tasks"] = [task for task in TASKS if task in (*last["tasks"], *chosen)]
    now["models"] = last["models"] | ids
    if "previous" not in models:  # so that an interrupted rollback can be run again
        replaced = {task: old for task, old in last["models"].items() if ids.get(task, old) != old}
        now["previous_models"] = last["previous_models"] | replaced

    given = last["feature_settings"] | _learned_with(chosen.values())
    given |= {name: value for name, value in flags.items() if value is not None}
    settings = replace(
        Settings.of(store=tables.store(now).root, **given),
        catalog=location,
        tables=tables.root,
        models=chosen,
        tags=now["tags"],
        brands=now["brands"],
        features=now["features"],
    )
    now["feature_settings"] = settings.feature_settings
    _check_features(settings)
    return settings, now


def _is(given: object, word: str) -> bool:
    """A list may be an array or a pandas column, which compares item by item."""
    return isinstance(given, str) and given == word


def _catalog(tables: Tables, last: Marker | None, named: str | None, may_switch: bool) -> Location:
    if named is None:
        if last is None:
            raise InputError(f"{tables.root}: these tables are new, so name a CATALOG")
        return Location.of(last["catalog"])
    catalog = Location.of(named)
    if last and last["catalog"] != str(catalog) and not may_switch:
        raise InputError(
            f"{tables.root}: these tables are of another catalog, {last['catalog']}. "
            f"Give another --out, or --switch-catalog to label {catalog} into them."
        )
    return catalog


def _models(
    tasks: Sequence[str], names: Sequence[str], last: Marker, stores: list[FeatureStore]
) -> dict[str, ModelFolder | None]:
    """By task of the run. A name is a folder, a stored model's id, `starter` or `previous`."""
    usual = [get_task(task).name for task in tasks or last["tasks"] or TASKS]
    models: dict[str, ModelFolder | None] = {}
    for name in (name for name in names if name not in ("starter", "previous")):
        model = ("/" not in name and _stored(name, stores)) or ModelFolder.open(Location.of(name))
        task = get_task(model.card.task).name
        if task in models:
            raise InputError(f"{name}: a second model for {task}; give one for each task")
        if tasks and task not in tasks:
            raise InputError(f"{name}: a model for {task}, which --tasks leaves out")
        models[task] = model
    rest = [task for task in usual if task not in models]
    ids = {} if "starter" in names else last["models"]
    if "previous" in names:
        if not last["previous_models"].keys() & rest:
            raise InputError("--model previous: these tables have had no other model")
        ids = ids | last["previous_models"]
    for task in rest:
        models[task] = _used_before(ids[task], stores) if task in ids else get_task(task).starter()
    return {task: models[task] for task in TASKS if task in models}


def _stored(model_id: str, stores: list[FeatureStore]) -> ModelFolder | None:
    for folder in (store.model_folder(model_id) for store in stores):
        if (folder / CARD_NAME).stat():
            return ModelFolder.open(folder)
    return None


def _used_before(model_id: str, stores: list[FeatureStore]) -> ModelFolder:
    starters = filter(None, (task.starter() for task in all_tasks()))
    model = next((s for s in starters if s.id == model_id), None) or _stored(model_id, stores)
    if model is None:
        raise InputError(f"{stores[0].root}: no longer holds the model {model_id}; give --model")
    return model


def _learned_with(models: Iterable[ModelFolder | None]) -> dict[str, str]:
    """The text model that a model learned `ocr` with. Of a folder, its card has only a hash."""
    for model in filter(None, models):
        if (ocr := model.card.features.get("ocr")) and not is_digest(ocr["text_model"]):
            return {"text_model": ocr["text_model"]}
    return {}


def _check_features(settings: Settings) -> None:
    with_upstreams(settings.features, settings)  # refuses unknown names
    for model in filter(None, settings.models.values()):
        for name, trained_on in model.card.features.items():
            feature = get_feature(name, settings)
            if not feature.means(trained_on):
                raise InputError(
                    f"{model.location}: trained on another definition of the feature {name} "
                    f"({trained_on}; this run makes {dict(feature.definition)})"
                )
