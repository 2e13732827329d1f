"""Which videos exist, their ids and their caption files."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

from adpipe.errors import InputError
from adpipe.inputs.entries import Catalog, Entry, Lookup, PathFilter, as_text
from adpipe.inputs.file_names import (
    MEDIA_EXTENSIONS,
    CaptionIndex,
    extension,
    is_caption,
    may_be_other_data,
    split_caption_name,
)
from adpipe.inputs.manifests import MANIFEST_EXTENSIONS, manifest_catalog
from adpipe.store.location import Listed, Location


def list_catalog(
    catalog: Location,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    skip: Sequence[Location] = (),
    tasks: Collection[str] = (),
    taken: Collection[str] = (),
) -> Catalog:
    """Lists a folder, a manifest or one file. `skip` are folders not to search.

    A manifest may name any of `tasks`, and its own columns get other names than those `taken`.
    """
    wanted = PathFilter(include, exclude)
    if catalog.stat() is None:
        found = folder_catalog(catalog, wanted, skip)
    elif extension(catalog.name) in MANIFEST_EXTENSIONS:
        found = manifest_catalog(catalog, wanted, tasks, taken)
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


def folder_catalog(folder: Location, wanted: PathFilter, skip: Sequence[Location]) -> Catalog:
    listed, gaps = folder.survey(skip=skip)
    root = (folder / "").url
    files = {file.location.url.removeprefix(root): file for file in listed}
    visible = [path for path in files if "/." not in f"/{path}"]
    media = [path for path in visible if extension(path) in MEDIA_EXTENSIONS]
    captions = [path for path in visible if is_caption(path) and not wanted.excludes(path)]
    index = CaptionIndex(captions, media)

    entries = [
        _entry(path, files[path], files.get(index.for_media(path) or ""))
        for path in media
        if wanted.keeps(path)
    ]
    entries += [
        Entry(as_text(stem), as_text(files[path].location), captions=files[path])
        for stem, path in index.alone.items()
        if wanted.keeps(path) and not may_be_other_data(path)
    ]
    used = {file.location for entry in entries for file in entry.files}
    shown = (gap for gap in gaps if "/." not in gap.url.removeprefix(folder.url))
    return Catalog(entries, len(files) - len(used), {as_text(g.url): g.cause for g in shown})


def entry_for_file(location: Location) -> Entry:
    """A media file with the captions beside it, or a caption file alone."""
    file = location.stat()
    if file is None:
        raise InputError(f"{location}: no such file")
    if is_caption(location.name):
        stem = split_caption_name(location.name).stem
        return Entry(as_text(stem), as_text(location), captions=file)
    return _entry(location.name, file, Lookup([location]).captions_beside(location))


def _entry(path: str, media: Listed, captions: Listed | None) -> Entry:
    return Entry(as_text(path), as_text(media.location), media, captions)
