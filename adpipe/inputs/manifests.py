"""Catalogs that are a list of files."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from adpipe.errors import InputError
from adpipe.inputs.entries import Catalog, Entry, Lookup, PathFilter, as_text
from adpipe.inputs.file_names import extension, is_caption, split_caption_name, without_media
from adpipe.inputs.sheets import Layout, Sheet, filled, is_total, names_a_file, open_sheet
from adpipe.inputs.text_files import suggestion, video_name
from adpipe.privacy import identity, redact
from adpipe.store.location import Location

MANIFEST_EXTENSIONS = ("txt", "csv", "tsv", "parquet", "xlsx", "xlsm", "xls", "ods")

_LAYOUT = Layout(
    {
        "path": "uri path videouri videopath filepath s3uri s3path file filename videofile url "
        "videourl video media key",
        "id": "id videoid",
        "tasks": "tasks task",
        "captions": "captionsuri captionspath",
    },
    required=("path",),
    headless=lambda cells: len(cells) == 1 and (names_a_file(cells[0]) or "://" in cells[0]),
)


class _Row(NamedTuple):
    line: int
    path: str
    video_id: str
    captions: str
    tasks: tuple[str, ...] | None
    columns: dict[str, str]


def manifest_catalog(
    manifest: Location, wanted: PathFilter, tasks: Collection[str], taken: Collection[str]
) -> Catalog:
    listed = list(_rows(manifest, tasks, taken))
    rows = [row for row in _videos(listed) if wanted.keeps(redact(row.path), _video_id(row))]
    _refuse_duplicates(manifest, rows)
    paths = {path for row in rows for path in (row.path, row.captions) if path}
    locations = {path: _locate(manifest.parent, path) for path in paths}
    lookup = Lookup(locations.values())
    entries = [_entry(row, locations, lookup) for row in rows]
    return Catalog(entries, ignored=len(listed) - len(rows))


def _rows(manifest: Location, known: Collection[str], taken: Collection[str]) -> Iterator[_Row]:
    is_text = extension(manifest.name) == "txt"
    with open_sheet(manifest, replace(_LAYOUT, is_list=is_text)) as sheet:
        others = _other_columns(sheet, set(taken))
        for cells in sheet:
            path, video_id, captions = (sheet.cell(cells, x) for x in ("path", "id", "captions"))
            counts = is_total(filled(cells)[0]) and re.fullmatch(r"(\d+( \w+)?)?", path)
            if (counts or is_total(path)) and not _locate(manifest.parent, path).stat():
                continue
            if is_text and path.startswith("#") and not names_a_file(path):
                continue  # "#TODO" is a comment; "#1 hit.mp4" is a file
            sheet.require_fit(cells)
            if not path:
                raise ValueError("names no file")
            if identity(video_id) in (identity(path), identity(captions)):
                video_id = redact(video_id)
            columns = {name: "".join(filled(cells[i : i + 1])) for name, i in others.items()}
            tasks = _tasks(sheet.cell(cells, "tasks"), known)
            yield _Row(sheet.line, path, video_id, captions, tasks, columns)


def _tasks(cell: str, known: Collection[str]) -> tuple[str, ...] | None:
    tasks = tuple(dict.fromkeys(re.findall(r"\w+", cell.lower())))
    for task in tasks:
        if task not in known:
            names = " and ".join(known)
            raise ValueError(f"the tasks are {names}, not {task!r}{suggestion(task, known)}")
    return tasks or None


def _other_columns(sheet: Sheet, taken: set[str]) -> dict[str, int]:
    """Named so that none clashes in `videos`, even for SQL engines that ignore letter case."""
    others = {}
    for index, name in enumerate(sheet.header):
        if name and index not in sheet.columns.values():
            while name.casefold() in taken:
                name = f"manifest_{name}"
            taken.add(name.casefold())
            others[name] = index
    return others


def _videos(rows: list[_Row]) -> list[_Row]:
    """A listed caption file gives way to its listed media, or to a better language."""
    paths = [redact(row.path) for row in rows]
    media = [path for path in paths if not is_caption(path)]
    kept = {*media, *without_media(filter(is_caption, paths), media).values()}
    return [row for row, path in zip(rows, paths, strict=True) if row.video_id or path in kept]


def _video_id(row: _Row) -> str:
    path = redact(row.path)
    return row.video_id or (split_caption_name(path).stem if is_caption(path) else path)


def _refuse_duplicates(manifest: Location, rows: list[_Row]) -> None:
    seen: dict[str, _Row] = {}
    for row in rows:
        if (first := seen.setdefault(_video_id(row), row)) is not row:
            advice = "remove one, or give each its own in an `id` column"
            if row.path != first.path and redact(row.path) == redact(first.path) == _video_id(row):
                advice = "an id holds no query, so add an `id` column that names each video"
            raise InputError(
                f"{manifest}, line {row.line}: duplicate id {video_name(_video_id(row))!r}, "
                f"as on line {first.line}; {advice}"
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


def _entry(row: _Row, locations: dict[str, Location], lookup: Lookup) -> Entry:
    location, *named = (locations[path] for path in (row.path, row.captions) if path)
    entry = Entry(_video_id(row), as_text(location), tasks=row.tasks, columns=row.columns)
    if missing := next((file for file in (location, *named) if not lookup.file(file)), None):
        return replace(entry, problem=as_text(f"{missing}: {lookup.why_absent(missing)}"))
    if is_caption(location.name):
        return replace(entry, captions=lookup.file(location))
    captions = lookup.file(named[0]) if named else lookup.captions_beside(location)
    return replace(entry, media=lookup.file(location), captions=captions)
