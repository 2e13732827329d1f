"""Workbooks and Parquet tables as tab-separated lines, so that one reader serves every form."""

import csv
import datetime
import io
from collections.abc import Iterable
from itertools import chain
from typing import Any

from adpipe.errors import InputError
from adpipe.inputs.list_cells import cell_of
from adpipe.inputs.text_files import read_parquet
from adpipe.store.location import Location


def worksheets(location: Location) -> dict[str, list[str]]:
    """By name, the sheets that are neither hidden nor empty."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(location.read()))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in shown]
    except CalamineError:
        raise InputError(f"{location}: not a workbook, or a damaged or locked one") from None
    return {sheet.name: _worksheet_lines(sheet) for sheet in sheets if sheet.height}


def parquet_lines(location: Location) -> list[str]:
    table = read_parquet(location)
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return [_line(row) for row in chain([table.column_names], rows)]


def _worksheet_lines(sheet: Any) -> list[str]:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:  # a merged cell speaks for each of its rows
            row[column : column + 1] = rows[top][column : column + 1]
    return [_line(map(_as_shown, row)) for row in rows]


def _as_shown(value: Any) -> Any:
    """Every number is a float inside, but 17 is "17"."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else f"{value:.15g}"
    if isinstance(value, datetime.timedelta):  # str() would count days
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return getattr(value, "value", value)  # of an error, such as #REF!


def _line(values: Iterable[object]) -> str:
    line = "".join('"' + _as_text(value).replace('"', '""') + '"\t' for value in values)
    csv.field_size_limit(max(len(line), csv.field_size_limit()))
    return line


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return cell_of(map(_as_text, value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)
