"""SponsorBlock's database dump, and DeepSponsorBlock's extract of it."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from adpipe.inputs.file_names import youtube_id
from adpipe.inputs.sheets import Layout, Sheet, is_figure
from adpipe.inputs.text_files import video_name
from adpipe.inputs.times import parse_number
from adpipe.inputs.video_truth import SPAN_COLUMNS, Truth, VideoTruth, joined, timed_rows
from adpipe.metrics.timeline import Span, iou

LEAST_VOTES = -1  # the service itself hides segments below this
LICENCE = (
    "Trained on sponsor segments marked by SponsorBlock's contributors (https://sponsor.ajay.app), "
    "under CC BY-NC-SA 4.0: credit them, share alike, no commercial use."
)
_SAME_SEGMENT_IOU = 0.1

DUMP = Layout(
    {"video": "videoid", "start": "starttime", "end": "endtime", "votes": "votes"}
    | {name: name for name in ("category", "actiontype", "locked", "hidden", "shadowhidden")},
    required=("video", "start", "end", "category"),
    is_huge=True,
)
EXTRACT = Layout(
    SPAN_COLUMNS | {"votes": "votes"},
    required=("video", "start", "end", "votes"),
    headless=lambda cells: sum(map(is_figure, cells[1:])) >= 2,
)


class _Submission(NamedTuple):
    locked: bool
    votes: float
    span: Span


def read_dump(sheet: Sheet, video_ids: Collection[str] | None, min_votes: int) -> Truth:
    """Keeps only the rows of `video_ids`, so that memory does not grow with the dump."""
    wanted = None if video_ids is None else {youtube_id(name) or name for name in video_ids}
    found = defaultdict(list)
    for cells in sheet:
        name = sheet.cell(cells, "video")
        if (name if wanted is None else name in wanted) and _is_shown_sponsor(sheet, cells):
            votes = _votes(sheet.cell(cells, "votes") or "0")
            times = (sheet.cell(cells, edge) for edge in ("start", "end"))
            span = Span(*(parse_number(t, decimal_comma=sheet.decimal_comma) for t in times))
            locked = sheet.cell(cells, "locked").lower() in ("1", "1.0", "true", "t")
            least = LEAST_VOTES if locked else max(min_votes, LEAST_VOTES)
            # Nobody can correct the public dump, so its few empty or reversed spans are dropped.
            if 0 <= span.start_s < span.end_s and votes >= least:
                found[video_name(name)].append(_Submission(locked, votes, span))
    return Truth(sheet.location, _settled(found), [], is_dump=True, licence=LICENCE)


def read_extract(sheet: Sheet, min_votes: int) -> Truth:
    """Video id, start, end and votes. With no header, the votes may be left out."""
    found: dict[str, list[_Submission]] = defaultdict(list)
    has_votes = False  # without them, the file may well be the user's own
    for name, span, cells in timed_rows(sheet, "sponsors"):
        votes = sheet.cell(cells, "votes")
        count, has_votes = _votes(votes) if votes else min_votes, has_votes or bool(votes)
        if span is None:
            found.setdefault(name, [])
        elif span.start_s == span.end_s and not votes:
            raise ValueError(f"ends where it starts, at {span.start_s:g} s")
        elif count >= min_votes and span.start_s < span.end_s:
            found[name].append(_Submission(False, count, span))
    return Truth(sheet.location, _settled(found), [], licence=LICENCE if has_votes else "")


def _votes(cell: str) -> float:
    """A count has no decimals, so "10,343" and "10.343" are both thousands."""
    return parse_number(re.sub(r"[,. ](?=\d{3}\b)", "", cell))


def _is_shown_sponsor(sheet: Sheet, cells: list[str]) -> bool:
    names = ("category", "actiontype", "hidden", "shadowhidden")
    category, action, *hidden = (sheet.cell(cells, name).lower() for name in names)
    shown = {*hidden} <= {"", "0", "0.0", "false", "f"}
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
