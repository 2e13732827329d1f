"""Catalogs that are a folder, or one file."""

from collections.abc import Sequence

from adpipe.catalog.caption_names import (
    CaptionIndex,
    is_caption,
    may_be_other_data,
    split_caption_name,
)
from adpipe.catalog.entries import Catalog, Entry, as_text
from adpipe.catalog.filters import PathFilter
from adpipe.catalog.lookup import Lookup
from adpipe.errors import InputError
from adpipe.store.ids import MEDIA_EXTENSIONS, extension
from adpipe.store.location import Listed, Location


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
    used = {file.location for entry in entries for file in (entry.media, entry.captions) if file}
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
