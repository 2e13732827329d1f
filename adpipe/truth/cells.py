"""What the cells of a list or a spreadsheet mean, beyond their text."""

import csv
import re

SEPARATORS = ",;\t|"
_UNIT = re.compile(r"[(\[（][^(\[（]*[)\]）]\s*$|[\W_]")
_COMMENTS = ("# ", "```")
_GUARDED = ("'=", "'+", "'-", "'@")


def clean_cell(cell: str) -> str:
    """Also drops the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    cell = cell.strip().strip("\x00\u200b\ufeff")
    return cell[1:] if cell.startswith(_GUARDED) else cell


def is_comment(text: str) -> bool:
    """Needs the space: "#1 hit.mp4" is a file, and "#summer" a tag."""
    return text.startswith(_COMMENTS) or text.strip() == "#"


def is_total(cell: str) -> bool:
    """The row of sums under a spreadsheet's table."""
    return len(cell) < 16 and heading(cell) in ("total", "totals", "grandtotal", "合计")


def heading(cell: str) -> str:
    """Reads "Start time (s)" as "starttime"."""
    return _UNIT.sub("", cell.casefold())


def split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
