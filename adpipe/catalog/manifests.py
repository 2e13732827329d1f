"""Catalogs that are a list of files."""

import posixpath

from adpipe.catalog.caption_names import is_caption, split_caption_name, without_media
from adpipe.catalog.entries import Catalog, Entry, as_text
from adpipe.catalog.filters import PathFilter
from adpipe.catalog.lookup import Lookup
from adpipe.catalog.manifest_rows import ManifestRow, manifest_rows
from adpipe.errors import InputError
from adpipe.privacy import redact
from adpipe.store.location import Location


def manifest_catalog(manifest: Location, wanted: PathFilter) -> Catalog:
    listed = manifest_rows(manifest)
    rows = [row for row in _videos(listed) if wanted.keeps(redact(row.path))]
    _refuse_duplicates(manifest, rows)
    folder = manifest.parent
    paths = {path for row in rows for path in (row.path, row.captions) if path}
    locations = {path: _locate(folder, path) for path in paths}
    lookup = Lookup(locations.values())
    entries = [_entry(row, locations, lookup) for row in rows]
    return Catalog(entries, ignored=len(listed) - len(rows))


def _videos(rows: list[ManifestRow]) -> list[ManifestRow]:
    """A listed caption file gives way to its listed media, or to a better language."""
    paths = [redact(row.path) for row in rows]
    media = [path for path in paths if not is_caption(path)]
    kept = {*media, *without_media(filter(is_caption, paths), media).values()}
    return [row for row, path in zip(rows, paths, strict=True) if row.video_id or path in kept]


def _video_id(row: ManifestRow) -> str:
    if row.video_id:
        return redact(row.video_id)
    path = redact(row.path)
    return split_caption_name(path).stem if is_caption(path) else path


def _refuse_duplicates(manifest: Location, rows: list[ManifestRow]) -> None:
    lines: dict[str, int] = {}
    for row in rows:
        if (first := lines.setdefault(_video_id(row), row.line)) != row.line:
            raise InputError(
                f"{manifest}, line {row.line}: duplicate id {_video_id(row)!r}, as on line "
                f"{first}; remove one, or give each its own in an `id` column"
            )


def _locate(folder: Location, path: str) -> Location:
    if "://" in path:
        return Location.of(path)
    if "/" not in path:
        path = path.replace("\\", "/")  # written on Windows
    if path.startswith(("/", "~/")):
        return Location.of(path)
    scheme, mark, base = folder.url.rpartition("://")
    return Location(scheme + mark + posixpath.normpath(posixpath.join(base, path)))


def _entry(row: ManifestRow, locations: dict[str, Location], lookup: Lookup) -> Entry:
    location = locations[row.path]
    named = [locations[path] for path in (row.path, row.captions) if path]
    missing = next((file for file in named if lookup.file(file) is None), None)
    if missing:
        media = captions = None
    elif is_caption(location.name):
        media, captions = None, lookup.file(location)
    else:
        media = lookup.file(location)
        captions = lookup.file(named[-1]) if row.captions else lookup.captions_beside(location)
    problem = as_text(f"{missing}: {lookup.why_absent(missing)}") if missing else None
    return Entry(
        _video_id(row), as_text(location), media, captions, row.tasks, row.columns, problem
    )
