"""`adpipe clean`: frees what no tables use, and no catalog's index names."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from adpipe.errors import AdpipeError
from adpipe.store.features import FeatureStore
from adpipe.store.index import CatalogIndex, index_file, store_users
from adpipe.store.location import TEMPORARY_SUFFIX, Listed, Location
from adpipe.store.overlap import for_each, overlapped
from adpipe.store.tables import Tables
from adpipe.tasks import TASKS
from adpipe.tasks.tables import open_tables

_TRAINING_PAUSE_HOURS = 1.0  # a training that has written within this time is taken to be running


@dataclass(frozen=True)
class Freed:
    objects: int
    bytes: int
    recent: int  # unused objects that were spared for their age


def clean(root: Location, keep_hours: float, dry_run: bool) -> Freed:
    """Recent objects stay: a run that is still going has not put them in its index yet."""
    remembered = open_tables(root).remembered()
    store = open_tables(root).store(remembered) if remembered else FeatureStore(root)
    store.require()
    cutoff = time.time() - 3600 * keep_hours
    objects = freed_bytes = recent = 0
    for unused, remove in _unused(store, root, keep_hours):
        old = [file for file in unused if file.modified <= cutoff]
        objects, freed_bytes = objects + len(old), freed_bytes + sum(file.size for file in old)
        recent += len(unused) - len(old)
        if not dry_run:
            remove([file.location for file in old])
    return Freed(objects, freed_bytes, recent)


def _remove(files: list[Location]) -> None:
    for_each(Location.remove, files)
    for folder in {file.parent for file in files}:
        folder.remove_if_empty()


def _unused(
    store: FeatureStore, root: Location, keep_hours: float
) -> Iterator[tuple[list[Listed], Callable[[list[Location]], None]]]:
    """A part of the store at a time, with what removes its files."""
    users = store_users(store)
    folders = {root, store.root.parent, *(Location(u.tables) for u in users.values() if u.tables)}
    served = [tables for tables in map(open_tables, folders) if _is_served_by(tables, store)]
    catalogs = {user.catalog: file for file, user in users.items()}
    catalogs |= {tables.require()["catalog"]: tables.root for tables in served}
    former = {name for user in users.values() for name in user.former_catalogs} - catalogs.keys()
    old_indexes = {index_file(store, catalog) for catalog in former}
    named = _indexed(store, catalogs, old_indexes)
    published = _published(served)

    def is_prediction(file: Location) -> bool:
        return file.parent.name in published and file.name.partition("-")[0] in TASKS

    def is_unused(file: Location) -> bool:
        content_hash, label = file.parent.name, file.name.partition(".")[0]
        if is_prediction(file):
            return label not in published[content_hash]
        return file.url.endswith(TEMPORARY_SUFFIX) or not (
            content_hash in named or content_hash in published
        )

    for prefix in store.object_prefixes():
        files = prefix.files()
        # A later prediction is never packed, so only these files' packs need be read.
        relabelled = {file.location.parent for file in files if is_prediction(file.location)}
        packed = overlapped(store.packed_in, (f for f in files if f.location.parent in relabelled))
        yield [file for file in chain(*packed) if is_unused(file.location)], store.drop_packed
        yield [file for file in files if is_unused(file.location)], _remove
    doubts = [file for file in store.doubts_folder.files() if file.location.name not in named]
    leftovers = [
        file
        for name in ("index", "users", "models")
        for file in (store.root / name).files()
        if file.location in old_indexes or file.location.url.endswith(TEMPORARY_SUFFIX)
    ]
    yield doubts + leftovers, _remove
    training = (store.root / "training").files()
    quiet_since = time.time() - 3600 * min(keep_hours, _TRAINING_PAUSE_HOURS)
    if all(file.modified <= quiet_since for file in training):
        yield training, _remove


def _is_served_by(tables: Tables, store: FeatureStore) -> bool:
    remembered = tables.remembered()
    return remembered is not None and tables.store(remembered) == store


def _indexed(store: FeatureStore, catalogs: dict[str, Location], old: set[Location]) -> set[str]:
    """The content that the indexes name. `catalogs` must have one, each for the sake of a user."""
    owners = {index_file(store, catalog): catalog for catalog in catalogs}
    named: set[str] = set()
    whole = set()
    for index in CatalogIndex.all_in(store):
        if index.location not in old:
            if index.is_damaged or index.is_partial:
                raise _refusal(index.location, "is damaged", owners.get(index.location))
            named.update(file.content_hash for file in index.files.values())
            whole.add(index.location)
    for file in owners.keys() - whole:
        raise _refusal(file, f"is missing, and {catalogs[owners[file]]} needs it", owners[file])
    if not whole:
        raise _refusal(store.root / "index", "is missing", None)
    return named


def _refusal(index: Location, fault: str, catalog: str | None) -> AdpipeError:
    return AdpipeError(
        f"{index}: this index {fault}, so nothing was freed. A `label` or `extract` of the whole "
        f"of {catalog or 'its catalog'} builds it again, with no decoding."
    )


def _published(served: list[Tables]) -> dict[str, set[str]]:
    """By content hash, the labels of the predictions that tables hold."""
    labels: dict[str, set[str]] = defaultdict(set)
    for tables in served:
        tables.require_whole()
        columns = ["content_hash", *(f"{task}_key" for task in TASKS)]
        for row in tables.read("videos", columns).to_pylist():
            labels[row["content_hash"]].update(f"{t}-{row[f'{t}_key']}" for t in TASKS)
    return dict(labels)
