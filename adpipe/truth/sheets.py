"""The one reader of CSV files, as spreadsheets and people save them, and of Parquet lists."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

from adpipe.errors import InputError
from adpipe.store.ids import extension
from adpipe.store.location import Location
from adpipe.truth.cells import SEPARATORS, clean_cell, heading, is_comment, split_line
from adpipe.truth.text_files import open_text, read_parquet

_HEAD_LINES = 50  # a title and notes may stand above the header


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of file may have."""

    names: Mapping[str, Sequence[str]]  # column -> its headings, best first, as `heading` has them
    required: tuple[str, ...]
    # Recognises the first row of a file with no header, whose columns are in the order of `names`.
    headless: Callable[[list[str]], bool] | None = None


@dataclass(frozen=True)
class Sheet:
    """`rows` streams (line number, raw cells), without empty rows, comments or repeated headers."""

    location: Location
    layout: Layout
    separator: str
    header: list[str]  # empty if the file has none
    columns: dict[str, int]
    rows: Iterator[tuple[int, list[str]]]

    def cell(self, cells: list[str], column: str) -> str:
        """Empty where the file or the row lacks the column."""
        index = self.columns.get(column, len(cells))
        return clean_cell(cells[index]) if index < len(cells) else ""

    def overflow(self, cells: list[str]) -> list[str]:
        """Cells beyond the last heading: the sign of a separator inside an unquoted value."""
        width = len(self.header) or len(self.columns)
        return [clean_cell(cell) for cell in cells[width:] if cell.strip()]

    def require_fit(self, cells: list[str]) -> None:
        if self.overflow(cells):
            raise ValueError(
                f"has more cells than columns; put quotes around a value with {self.separator!r}"
            )

    def error(self, line: int, problem: object) -> InputError:
        unit = "line" if self.separator else "row"
        return InputError(f"{self.location}, {unit} {line}: {problem}")


@contextmanager
def open_sheet(location: Location, *layouts: Layout) -> Iterator[Sheet]:
    """Reads the file in the first of the layouts that fits it."""
    if extension(location.name) == "parquet":
        yield _parquet_sheet(location, layouts)
        return
    with open_text(location) as file:
        head = list(islice(file, _HEAD_LINES))
        yield _text_sheet(location, head, file, layouts)


def _text_sheet(
    location: Location, head: list[str], rest: Iterable[str], layouts: Sequence[Layout]
) -> Sheet:
    headers = [(fit, *reading) for reading in _readings(head) if (fit := _fit(reading[2], layouts))]
    if headers:
        # A title such as "Brands" can pass for a header, but the real one names more columns.
        (layout, columns), number, separator, cells = max(headers, key=lambda h: len(h[0][1]))
        _refuse_twins(location, cells, columns)
        rows = _rows(location, chain(head[number:], rest), separator, number, cells)
        return Sheet(location, layout, separator, _trimmed(cells), columns, rows)
    for number, separator, cells in _readings(head):
        for layout in layouts:
            if layout.headless and layout.headless([*map(clean_cell, cells)]):
                # Only a title may be skipped: a header that is not understood may mean anything.
                if any(_is_tabular(line, separator) for line in head[:number]):
                    raise _no_header(location, head, layouts)
                columns = {column: index for index, column in enumerate(layout.names)}
                rows = _rows(location, chain(head[number:], rest), separator, number, [])
                return Sheet(location, layout, separator, [], columns, rows)
    raise _no_header(location, head, layouts)


def _readings(head: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each line under each separator, the one that gives the most cells first."""
    for number, line in enumerate(head):
        splits = [(number, separator, split_line(line, separator)) for separator in SEPARATORS]
        if line.strip() and not is_comment(line):
            yield from sorted(splits, key=lambda split: -len(split[2]))


def _is_tabular(line: str, separator: str) -> bool:
    filled = [cell for cell in split_line(line, separator) if cell.strip()]
    return len(filled) > 1 and not line.startswith("#")


def _parquet_sheet(location: Location, layouts: Sequence[Layout]) -> Sheet:
    table = read_parquet(location)
    if not (fit := _fit(table.column_names, layouts)):
        raise _no_header(location, [",".join(table.column_names)], layouts)
    records = zip(*(column.to_pylist() for column in table.columns), strict=True)
    rows = enumerate(([*map(_as_text, record)] for record in records), 1)
    return Sheet(location, fit[0], "", table.column_names, fit[1], rows)


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return "|".join(map(_as_text, value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)


def _rows(
    location: Location, lines: Iterable[str], separator: str, skipped: int, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a quote that is never closed would swallow the rest of the file unnoticed.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and cells != header and not is_comment(cells[0]):
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{location}, line {line}: a quote is out of place ({error})") from None


def _trimmed(header: list[str]) -> list[str]:
    names = [clean_cell(cell) for cell in header]
    while not names[-1]:
        names.pop()
    return names


def _fit(cells: list[str], layouts: Sequence[Layout]) -> tuple[Layout, dict[str, int]] | None:
    """The first layout whose required columns the cells name, and where its columns are."""
    headings = [heading(cell) for cell in cells]
    for layout in layouts:
        columns = {}
        for column, names in layout.names.items():
            if found := [name for name in names if name in headings]:
                columns[column] = headings.index(found[0])
        if columns.keys() >= set(layout.required):
            return layout, columns
    return None


def _refuse_twins(location: Location, cells: list[str], columns: dict[str, int]) -> None:
    headings = [heading(cell) for cell in cells]
    for index in columns.values():
        if headings.count(headings[index]) > 1:
            raise InputError(f"{location}: two columns are named {cells[index].strip()!r}")


def _no_header(location: Location, head: list[str], layouts: Sequence[Layout]) -> InputError:
    first_line = next((line.strip() for line in head if line.strip()), "")
    if not first_line:
        return InputError(f"{location}: is empty")
    wanted = ",".join(layouts[-1].required)
    return InputError(
        f"{location}: found no header with the columns {wanted}; it begins {first_line[:80]!r}"
    )
