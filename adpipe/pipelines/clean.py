"""`adpipe clean`: frees what no catalog's index names."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from adpipe.store.features import FeatureStore
from adpipe.store.index import CatalogIndex
from adpipe.store.location import TEMPORARY_SUFFIX, Listed, Location
from adpipe.store.tables import Tables

_REMOVERS = 16


@dataclass(frozen=True)
class Freed:
    objects: int
    bytes: int
    recent: int  # unused objects that were spared for their age


def clean(root: Location, keep_hours: float, dry_run: bool) -> Freed:
    """Recent objects stay: a run that is still going has not put them in its index yet."""
    remembered = None if root.stat() else Tables(root).remembered()
    store = Tables(root).store(remembered) if remembered else FeatureStore(root)
    store.require()
    named = {
        file.content_hash for index in CatalogIndex.all_in(store) for file in index.files.values()
    }
    cutoff = time.time() - 3600 * keep_hours
    objects = freed_bytes = recent = 0

    def unused(file: Listed) -> bool:
        return file.location.parent.name not in named or file.location.url.endswith(
            TEMPORARY_SUFFIX
        )

    with ThreadPoolExecutor(_REMOVERS) as pool:
        for prefix in store.object_prefixes():
            candidates = list(filter(unused, prefix.files()))
            old = [file for file in candidates if file.modified <= cutoff]
            objects, freed_bytes = objects + len(old), freed_bytes + sum(file.size for file in old)
            recent += len(candidates) - len(old)
            if not dry_run:
                list(pool.map(Location.remove, (file.location for file in old)))
                for folder in {file.location.parent for file in old}:
                    folder.remove_if_empty()
    return Freed(objects, freed_bytes, recent)
