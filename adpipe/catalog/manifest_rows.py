"""What a manifest says: .txt, .csv, .tsv or .parquet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from adpipe.privacy import redact
from adpipe.store.ids import extension, without_extension
from adpipe.store.location import Location
from adpipe.store.models import TASKS
from adpipe.store.schemas import SCHEMAS
from adpipe.truth.cells import clean_cell, heading, is_comment
from adpipe.truth.sheets import Layout, Sheet, open_sheet
from adpipe.truth.text_files import read_text, suggestion

MANIFEST_EXTENSIONS = ("txt", "csv", "tsv", "parquet")

_PATH_HEADINGS = (
    "uri", "path", "videouri", "videopath", "filepath", "s3uri", "s3path", "file", "filename",
    "videofile", "url", "videourl", "video", "media", "key",
)  # fmt: skip


def _names_a_file(cell: str) -> bool:
    return without_extension(path := redact(cell)) != path


_LAYOUT = Layout(
    {"path": _PATH_HEADINGS, "id": ("id", "videoid"), "tasks": ("tasks", "task")}
    | {"captions": ("captionsuri", "captionspath")},
    required=("path",),
)
_BARE_LIST = Layout(
    {"path": ()}, ("path",), headless=lambda cells: _names_a_file(cells[0]) and not any(cells[1:])
)


@dataclass(frozen=True, slots=True)
class ManifestRow:
    line: int
    path: str
    video_id: str = ""
    captions: str = ""
    tasks: tuple[str, ...] | None = None
    columns: dict[str, str] = field(default_factory=dict)


def manifest_rows(manifest: Location) -> list[ManifestRow]:
    if extension(manifest.name) == "txt":
        return list(_text_rows(read_text(manifest)))
    with open_sheet(manifest, _BARE_LIST, _LAYOUT) as sheet:
        others = _other_columns(sheet)
        return [_sheet_row(sheet, others, line, cells) for line, cells in sheet.rows]


def _text_rows(text: str) -> Iterator[ManifestRow]:
    for line, raw in enumerate(text.split("\n"), 1):
        path = re.sub(r'^"(.*)"$', r"\1", clean_cell(raw))
        # "#1 hit.mp4" is a file; "# old.mp4" and "#TODO" are comments.
        comment = is_comment(path) or (path.startswith("#") and not _names_a_file(path))
        header = line == 1 and heading(path) in _PATH_HEADINGS
        if path and not comment and not header:
            yield ManifestRow(line, path)


def _sheet_row(sheet: Sheet, others: dict[str, int], line: int, cells: list[str]) -> ManifestRow:
    try:
        sheet.require_fit(cells)
        tasks = _tasks(sheet.cell(cells, "tasks"))
    except ValueError as error:
        raise sheet.error(line, error) from None
    if not (path := sheet.cell(cells, "path")):
        raise sheet.error(line, "names no file")
    cells = cells + [""] * (len(sheet.header) - len(cells))
    columns = {name: redact(clean_cell(cells[index])) for name, index in others.items()}
    video_id, captions = sheet.cell(cells, "id"), sheet.cell(cells, "captions")
    return ManifestRow(line, path, video_id, captions, tasks or None, columns)


def _tasks(cell: str) -> tuple[str, ...]:
    tasks = tuple(dict.fromkeys(re.findall(r"\w+", cell.lower())))
    for task in tasks:
        if task not in TASKS:
            known = " and ".join(TASKS)
            raise ValueError(f"the tasks are {known}, not {task!r}{suggestion(task, TASKS)}")
    return tasks


def _other_columns(sheet: Sheet) -> dict[str, int]:
    """Named so that none clashes in `videos`, even for SQL engines that ignore letter case."""
    taken = set(SCHEMAS["videos"].names)
    others = {}
    for index, name in enumerate(sheet.header):
        if name and index not in sheet.columns.values():
            while name.casefold() in taken:
                name = f"manifest_{name}"
            taken.add(name.casefold())
            others[name] = index
    return others
