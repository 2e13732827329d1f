"""Which videos exist, their ids and their caption files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from adpipe.catalog.entries import Catalog, Entry
from adpipe.catalog.filters import PathFilter
from adpipe.catalog.folders import entry_for_file, folder_catalog
from adpipe.catalog.manifests import MANIFEST_EXTENSIONS, manifest_catalog
from adpipe.errors import InputError
from adpipe.store.ids import extension
from adpipe.store.location import Location

__all__ = ["Catalog", "Entry", "entry_for_file", "list_catalog"]


def list_catalog(
    catalog: Location,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    skip: Sequence[Location] = (),
) -> Catalog:
    """Lists a folder, a manifest or one file. `skip` are folders not to search."""
    wanted = PathFilter(include, exclude)
    if catalog.stat() is None:
        found = folder_catalog(catalog, wanted, skip)
    elif extension(catalog.name) in MANIFEST_EXTENSIONS:
        found = manifest_catalog(catalog, wanted)
    else:
        found = Catalog([entry_for_file(catalog)], ignored=0)
    if not found.entries:
        raise InputError(f"{catalog}: {_why_empty(catalog, found, bool(include or exclude))}")
    entries = sorted(found.entries, key=lambda entry: entry.video_id)
    for one, other in pairwise(entries):
        if one.video_id == other.video_id:
            raise InputError(f"duplicate id {one.video_id!r}: {one.uri} and {other.uri}")
    return replace(found, entries=entries)


def _why_empty(catalog: Location, found: Catalog, filtered: bool) -> str:
    for path, cause in found.unlisted.items():
        return f"no videos could be listed ({path}: {cause})"
    if found.ignored:
        which = " that --include and --exclude let through" if filtered else ""
        return f"no videos, audio or captions{which} ({found.ignored} ignored)"
    if catalog.is_local and not os.path.exists(catalog.url):
        return "no such file or folder"
    return "no videos: the catalog is empty" + ("" if catalog.is_local else ", or does not exist")
