"""The one reader of users' lists and tables, as spreadsheets and people save them."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import chain, islice, tee

from adpipe.errors import InputError
from adpipe.inputs.file_names import extension, without_extension
from adpipe.inputs.text_files import file_form, open_lines
from adpipe.inputs.times import parse_number, parse_seconds
from adpipe.inputs.workbooks import parquet_lines, worksheets
from adpipe.privacy import redact
from adpipe.store.location import Location

_HEAD_ROWS = 50  # a title and notes may stand above the header
_UNIT = re.compile(r"[(\[（][^(\[（]*[)\]）]\s*$|[\W_]")
_EXCEL_HINT = re.compile(r'"?sep=."?[,;\t]*\s*', re.IGNORECASE)
_TOTALS = ("total", "totals", "subtotal", "grandtotal", "sum", "summe", "итого", "合计", "总计")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of file may have."""

    names: Mapping[str, str]  # column -> its headings, best first, as `heading` has them
    required: tuple[str, ...]  # the first says what a row is about
    # Recognises the first row of a file with no header, whose columns are in the order of `names`.
    headless: Callable[[list[str]], bool] = lambda cells: False
    is_list: bool = False  # any word may be data, even one like a heading
    # Where no header parts them: whether these are a line's cells, and not one value with commas.
    parted: Callable[[list[str]], bool] = lambda cells: False
    is_huge: bool = False

    def columns(self, cells: list[str]) -> dict[str, int]:
        """Where the cells, as a header, have the columns. Empty if a required one is missing."""
        headings = [*map(heading, cells)]
        columns = {}
        for column, names in self.names.items():
            if found := [name for name in names.split() if name in headings]:
                columns[column] = headings.index(found[0])
        return columns if columns.keys() >= set(self.required) else {}


_Rows = list[tuple[int, list[str]]]  # (line, cells)
_Start = tuple[int, Layout, dict[str, int]]  # (line, layout, columns)


class Sheet:
    """Streams rows of raw cells, without empty rows, comments, headers or rows of sums."""

    def __init__(
        self, location: Location, lines: Iterable[str], *layouts: Layout, first_line: int = 1
    ) -> None:
        self.location = location
        head, lines = tee(lines)
        rows = _first_rows(head, first_line)
        found = _header(location, rows, layouts)
        self.line, self.layout, self.columns = found or _headless(location, rows, layouts)
        self.first_text = next(islice(lines, self.line - first_line, None))
        self.lines = lines if found else chain([self.first_text], lines)  # yet to be read
        self.separator, cells = line_splits(self.first_text)[0]
        # Spreadsheets part cells with semicolons exactly where the comma is the decimal mark.
        self.decimal_comma = self.separator == ";"
        self.header = [*map(clean_cell, cells)] if found else []
        while self.header and not self.header[-1]:
            self.header.pop()
        where = f"{location}, line {self.line}"
        headings = [*map(heading, self.header)]
        for index in self.columns.values() if found else ():
            if headings.count(headings[index]) > 1:
                raise InputError(f"{where}: two columns are named {headings[index]!r}")
        width = max(len(filled(self.header)), 2 - self.layout.is_list)
        if len(filled(dict(rows).get(self.line - 1, ()))) >= width:
            advice = "put the header first, or an empty row below the title"
            raise InputError(f"{where}: looks like a header, but stands below data; {advice}")
        if rows[0][0] < self.line:
            _log.warning("%s: the table starts here; what is above is taken for a title", where)

    def cell(self, cells: list[str], column: str) -> str:
        """Empty where the file or the row lacks the column."""
        index = self.columns.get(column, len(cells))
        return clean_cell(cells[index]) if index < len(cells) else ""

    def overflow(self, cells: list[str]) -> list[str]:
        """Cells beyond the last heading: the sign of a separator inside an unquoted value."""
        return filled(cells[len(self.header) or max(self.columns.values()) + 1 :])

    def require_fit(self, cells: list[str]) -> None:
        if self.overflow(cells):
            advice = f"head each column, and put quotes around a value with {self.separator!r}"
            raise ValueError(f"has more cells than columns; {advice}")

    def __iter__(self) -> Iterator[list[str]]:
        key = self.columns[self.layout.required[0]]
        names = [name.casefold() for name in filled(self.header)]
        sums: list[Counter[int]] = [Counter(), Counter(), Counter()]
        for cells in self._rows():
            # "# 1" in a column of the user's own does not make a comment of its row.
            if not any(map(clean_cell, cells)) or (
                _is_comment(cells[0]) and not (key and _is_data(cells))
            ):
                continue
            if key < len(cells) and cells[key].strip().casefold() in names:
                if [cell.casefold() for cell in filled(cells)] == names:
                    continue  # files that were joined repeat their header
                if len(self.layout.columns(cells)) > 1:
                    raise ValueError("is a second header, whose columns are not the first's")
            if self.layout.is_huge or not self._is_sum(cells, *sums):
                yield cells

    def _rows(self) -> Iterator[list[str]]:
        lines = ("" if _EXCEL_HINT.fullmatch(text) else text for text in self.lines)
        first = self.line = self.line + bool(self.header)
        if len(self.header) < 2 and len(self.layout.required) == 1:
            for text in lines:  # a list is typed, so each line has its own separator, or none
                splits = [filled(cells) for _, cells in line_splits(text) if len(cells) > 1]
                usable = [cells for cells in splits if len(cells) < 2 or self.layout.parted(cells)]
                whole = re.sub(r'^"(.*)"$', r"\1", text.strip())
                yield min(usable, key=lambda cells: len("".join(cells[:1])), default=[whole])
                self.line += 1
        # Strict, or a quote that is never closed would swallow the rest of the file unnoticed.
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield cells
                self.line = first + reader.line_num
        except csv.Error as error:
            raise ValueError(f"a quote is out of place ({error})") from None

    def _is_sum(self, cells: list[str], whole: Counter, part: Counter, last: Counter) -> bool:
        """`Total` is also a brand, a tag and a video's name, so the row's figures must add up."""
        label, *others = filled(cells)
        own = _figures(cells, self.decimal_comma)
        if is_total(label) and all(map(is_figure, others)):
            counts_on = len(own) == 1 and all(last[i] == x - 1 for i, x in own.items())
            adds_up = any(all(abs(s[i] - x) < 0.06 for i, x in own.items()) for s in (whole, part))
            nameless = not self.cell(cells, self.layout.required[0])
            if nameless or (any(own.values()) and adds_up and not counts_on):
                part.clear()
                return True
        last.clear()
        for sums in (whole, part, last):
            sums.update(own)
        return False


@contextmanager
def open_sheet(location: Location, *layouts: Layout) -> Iterator[Sheet]:
    """Reads the file in the first layout that fits. A ValueError inside gains the file and line."""
    with _open(location, layouts) as lines, naming_lines(Sheet(location, lines, *layouts)) as sheet:
        yield sheet


@contextmanager
def naming_lines(sheet: Sheet) -> Iterator[Sheet]:
    try:
        yield sheet
    except ValueError as error:
        raise InputError(f"{sheet.location}, line {sheet.line}: {error}") from None


def clean_cell(cell: str) -> str:
    """Also drops the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    cell = cell.strip().strip("\x00\x1a\u200b")
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def filled(cells: Iterable[str]) -> list[str]:
    return [*filter(None, map(clean_cell, cells))]


def heading(cell: str) -> str:
    """Reads "Start time (s)" as "starttime"."""
    return _UNIT.sub("", cell[:200].casefold())


def is_total(cell: str) -> bool:
    return len(cell) < 16 and heading(cell) in _TOTALS


def is_figure(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d[\d\s:.,eE+-]*", cell))


def names_a_file(cell: str) -> bool:
    return without_extension(path := redact(cell)) != path


def _is_comment(text: str) -> bool:
    """Needs the space: "#1 hit.mp4" is a file, and "#summer" a tag."""
    return text.startswith(("# ", "```")) or text.strip() == "#"


def _is_data(cells: list[str]) -> bool:
    """It names a file, or has a start and an end."""
    times = [*_figures(cells, True).values()]
    return (len(times) > 1 and times[0] < times[1]) or any(map(names_a_file, filled(cells)))


def _figures(cells: list[str], decimal_comma: bool) -> dict[int, float]:
    figures = {}
    for index, cell in enumerate(cells):
        with suppress(ValueError):
            if is_figure(cell):
                parse = parse_seconds if ":" in cell else parse_number
                figures[index] = parse(cell, decimal_comma=decimal_comma)
    return figures


def line_splits(text: str) -> list[tuple[str, list[str]]]:
    """A line under each separator that its quotes allow, the one that gives most cells first."""
    splits = []
    for separator in (mark for mark in "\t;,|" if mark in text):
        with suppress(csv.Error):
            reader = csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True)
            splits.append((separator, next(reader)))
    return sorted(splits, key=lambda split: -len(split[1])) or [(",", [text.strip().strip('"')])]


def _first_rows(lines: Iterable[str], first_line: int = 1) -> _Rows:
    rows = ((line, line_splits(text)[0][1]) for line, text in enumerate(lines, first_line))
    texts = ((row, "".join(filled(row[1])).lower()) for row in rows)
    kept = (row for row, text in texts if text and not _is_comment(text) and text[:4] != "sep=")
    return list(islice(kept, _HEAD_ROWS))


def _open(location: Location, layouts: tuple[Layout, ...]) -> AbstractContextManager[Iterable[str]]:
    if (form := file_form(location)) != "workbook":
        return nullcontext(parquet_lines(location)) if form == "parquet" else open_lines(location)
    sheets = worksheets(location)
    headed = [name for name in sheets if _header(location, _first_rows(sheets[name]), layouts)]
    if len(names := headed or list(sheets)) > 1:
        raise InputError(f"{location}: any of the sheets {names} could be meant; hide all but one")
    if len(sheets) > 1:
        _log.warning("%s: only the sheet %r has the header, and is read", location, names[0])
    return nullcontext(sheets[names[0]] if names else [])


def _header(location: Location, rows: _Rows, layouts: tuple[Layout, ...]) -> _Start | None:
    """The first row that names the columns, above all data."""
    found: list[_Start] = []
    for line, cells in rows[: 5 if layouts[0].is_list else None]:
        layout = next((layout for layout in layouts if layout.columns(cells)), layouts[0])
        columns, wide = layout.columns(cells), len(filled(cells)) > 1
        if any(map(names_a_file, filled(cells))) or (not columns and _is_data(cells)):
            break
        # In a typed list, only the first word is a heading; further down, "label" is a tag.
        typed = layout.is_list and extension(location.name) == "txt"
        is_item = typed and (line > rows[0][0] or 0 not in columns.values())
        is_item |= layout.is_list and any(map(is_figure, cells))
        below_title = not found or (line == rows[1][0] and (wide or line > found[0][0] + 1))
        if len(columns) > 1 or (columns and below_title and not is_item):
            found = [(line, layout, columns)]
        if found and wide and found[0][0] == line:  # a lone word, such as "Brands", may be a title
            break
    return found[0] if found else None


def _headless(location: Location, rows: _Rows, layouts: tuple[Layout, ...]) -> _Start:
    for line, cells in rows:
        first = filled(cells)[0]  # if it is a time, the name is missing, and no column is a margin
        indent = 0 if is_figure(first) else [*map(clean_cell, cells)].index(first)
        for layout in layouts:
            if layout.is_list or layout.headless(filled(cells)):
                places = enumerate(layout.names, indent) if layout.required[1:] else None
                return line, layout, {name: i for i, name in places or enumerate(layout.required)}
        # Only a title may be skipped: a header that is not understood may mean anything.
        if len(filled(cells)) > 1 or _is_data(cells):
            break
    lacking = f"found no header with the columns {','.join(layouts[-1].required)} above its data"
    raise InputError(f"{location}: {lacking if rows else 'is empty'}")
