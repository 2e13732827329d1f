"""SponsorBlock's database dump, and DeepSponsorBlock's extract of it."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from adpipe.metrics.records import Span, iou
from adpipe.store.ids import youtube_id
from adpipe.truth.cells import clean_cell, is_total
from adpipe.truth.collector import joined
from adpipe.truth.plain import SPAN_COLUMNS
from adpipe.truth.records import Truth, VideoTruth
from adpipe.truth.sheets import Layout, Sheet
from adpipe.truth.values import parse_number, parse_span

LEAST_VOTES = -1  # the service itself hides segments below this
LICENCE = (
    "Trained on sponsor segments marked by SponsorBlock's contributors (https://sponsor.ajay.app), "
    "under CC BY-NC-SA 4.0: credit them, share alike, no commercial use."
)
_SAME_SEGMENT_IOU = 0.1
_TRUE = ("1", "1.0", "true", "t")


def _is_extract_row(cells: list[str]) -> bool:
    numbers = [cell for cell in cells[1:] if re.fullmatch(r"-?\d[\d\s:.,eE+-]*", cell)]
    return len(numbers) >= 2


DUMP = Layout(
    {"video": ("videoid",), "start": ("starttime",), "end": ("endtime",)}
    | {name: (name,) for name in ("votes", "category", "actiontype", "locked")}
    | {name: (name,) for name in ("hidden", "shadowhidden")},
    required=("video", "start", "end", "category"),
)
EXTRACT = Layout(
    SPAN_COLUMNS | {"votes": ("votes",)},
    ("video", "start", "end", "votes"),
    headless=_is_extract_row,
)


class _Submission(NamedTuple):
    locked: bool
    votes: float
    span: Span


def read_dump(sheet: Sheet, video_ids: Collection[str] | None, min_votes: int) -> Truth:
    """Keeps only the rows of `video_ids`, so that memory does not grow with the dump."""
    wanted = None if video_ids is None else {youtube_id(name) or name for name in video_ids}
    column = sheet.columns["video"]
    found = defaultdict(list)
    for line, cells in sheet.rows:
        name = clean_cell(cells[column]) if column < len(cells) else ""
        if (name if wanted is None else name in wanted) and _is_shown_sponsor(sheet, cells):
            try:
                votes = _votes(sheet.cell(cells, "votes") or "0")
                start, end = (_number(sheet, cells, edge) for edge in ("start", "end"))
            except ValueError as error:
                raise sheet.error(line, error) from None
            locked = sheet.cell(cells, "locked").lower() in _TRUE
            # Nobody can correct the public dump, so its few empty or reversed spans are dropped.
            if 0 <= start < end and votes >= (
                LEAST_VOTES if locked else max(min_votes, LEAST_VOTES)
            ):
                found[name].append(_Submission(locked, votes, Span(start, end)))
    return Truth(sheet.location, _settled(found), [], is_dump=True, licence=LICENCE)


def read_extract(sheet: Sheet, min_votes: int) -> Truth:
    """Video id, start, end and votes. With no header, the votes may be left out."""
    found, has_votes = defaultdict(list), False
    for line, cells in sheet.rows:
        name, start, end, votes = (sheet.cell(cells, column) for column in EXTRACT.names)
        if is_total(name):
            continue
        try:
            sheet.require_fit(cells)
            if not name:
                raise ValueError("names no video")
            span = parse_span(start, end, decimal_comma=sheet.separator == ";")
            count = _votes(votes) if votes else min_votes
        except ValueError as error:
            raise sheet.error(line, error) from None
        has_votes |= bool(votes)  # without them, the file may well be the user's own
        if count >= min_votes and span.start_s < span.end_s:
            found[name].append(_Submission(False, count, span))
    return Truth(sheet.location, _settled(found), [], licence=LICENCE if has_votes else "")


def _votes(cell: str) -> float:
    """A count has no decimals, so "10,343" and "10.343" are both thousands."""
    return parse_number(re.sub(r"[,. ](?=\d{3}\b)", "", cell))


def _number(sheet: Sheet, cells: list[str], column: str) -> float:
    return parse_number(sheet.cell(cells, column), decimal_comma=sheet.separator == ";")


def _is_shown_sponsor(sheet: Sheet, cells: list[str]) -> bool:
    category, action, *hidden = (
        sheet.cell(cells, column).lower()
        for column in ("category", "actiontype", "hidden", "shadowhidden")
    )
    shown = all(flag in ("", "0", "0.0", "false", "f") for flag in hidden)
    return category == "sponsor" and action in ("skip", "") and shown


def _settled(found: dict[str, list[_Submission]]) -> dict[str, VideoTruth]:
    """Rows that overlap describe one segment: a locked row wins, then the most votes."""
    videos = {}
    for name, submissions in found.items():
        winners: list[Span] = []
        for _, _, span in sorted(submissions, reverse=True):
            if all(iou(span, winner) < _SAME_SEGMENT_IOU for winner in winners):
                winners.append(span)
        videos[name] = VideoTruth(sponsors=joined(winners))
    return videos
