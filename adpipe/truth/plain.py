"""The CSV that a person keeps in a spreadsheet: video,start,end,tags."""

import re

from adpipe.metrics.records import Span
from adpipe.truth.cells import clean_cell, is_total
from adpipe.truth.collector import Collector
from adpipe.truth.records import Truth
from adpipe.truth.sheets import Layout, Sheet
from adpipe.truth.values import parse_span

SPAN_COLUMNS = {
    "video": (
        "video",
        "videoid",
        "videoname",
        "videofile",
        "file",
        "filename",
        "path",
        "id",
        "视频",
    ),
    "start": ("start", "starts", "starttime", "startsec", "startseconds", "begin", "from", "开始"),
    "end": ("end", "ends", "endtime", "endsec", "endseconds", "stop", "to", "结束"),
}
LAYOUT = Layout(
    SPAN_COLUMNS
    | {
        "tags": ("tags", "tag", "labels", "label", "标签"),
        "group": ("group",),
        "split": ("split",),
        "kind": ("kind",),
    },
    required=("video", "start", "end"),
)

_NO_VALUE = frozenset({"", "-", "–", "—", "n/a", "na", "#n/a", "none", "null", "nan"})
_OTHER_UNIT = re.compile(r"\b(ms|milliseconds?|frames?|min|minutes)\b", re.IGNORECASE)


def read_plain(sheet: Sheet, task: str, collector: Collector) -> Truth:
    for line, cells in sheet.rows:
        if is_total(name := sheet.cell(cells, "video")):
            continue
        try:
            if is_about(sheet, cells, task):
                collector.add(name, row_span(sheet, cells), _tags(sheet, cells, collector), line)
            else:
                collector.add(name, None, (), line)
            collector.describe(name, sheet.cell(cells, "group"), sheet.cell(cells, "split"))
        except ValueError as error:
            raise sheet.error(line, error) from None
    return collector.finish()


def is_about(sheet: Sheet, cells: list[str], task: str) -> bool:
    """adpipe's own CSV export mixes both tasks' rows, and says which in `kind`."""
    other_kind = "sponsor" if task == "scenes" else "scene"
    return sheet.cell(cells, "kind").lower() != other_kind


def row_span(sheet: Sheet, cells: list[str]) -> Span | None:
    """None for a row with no times."""
    start, end = (_filled(sheet.cell(cells, column)) for column in ("start", "end"))
    if not start and not end:
        return None
    if sheet.header and (unit := _OTHER_UNIT.search(sheet.header[sheet.columns["start"]])):
        raise ValueError(f"its times are in {unit[0]}; write seconds or clock times")
    # Spreadsheets part cells with semicolons exactly where the comma is the decimal mark.
    return parse_span(start, end, decimal_comma=sheet.separator == ";")


def _filled(cell: str) -> str:
    return "" if cell.lower() in _NO_VALUE else cell


def _tags(sheet: Sheet, cells: list[str], collector: Collector) -> list[str]:
    """Unquoted separators in a last column of tags spill into further cells."""
    spilled = sheet.overflow(cells)
    in_last_column = sheet.columns.get("tags") == len(sheet.header) - 1
    first = _filled(sheet.cell(cells, "tags"))
    if spilled and (not in_last_column or re.fullmatch(r"[\d.]+", first)):
        sheet.require_fit(cells)
    tags = []
    for part in re.split(r"[|｜\n]", "|".join([first, *spilled])):
        # A tag of the vocabulary may itself hold a comma.
        tags += [part] if collector.knows(part) else re.split("[,;，；、]", part)
    return [tag for tag in map(clean_cell, tags) if tag]
