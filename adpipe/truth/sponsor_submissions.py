"""Predicted sponsor spans in a CSV, a Parquet file, or SponsorBlock's JSON."""

from typing import Any

from adpipe.errors import InputError
from adpipe.store.location import Location
from adpipe.store.rows import Sponsor
from adpipe.truth.plain import SPAN_COLUMNS, is_about, row_span
from adpipe.truth.predictions import SponsorPredictions
from adpipe.truth.sheets import Layout, Sheet, open_sheet
from adpipe.truth.sponsorblock import EXTRACT
from adpipe.truth.text_files import is_json, parse_json, read_text
from adpipe.truth.values import parse_guessed_span, parse_number, parse_yes_or_no

_LAYOUT = Layout(
    SPAN_COLUMNS | {"score": ("score", "confidence"), "selected": ("selected",), "kind": ("kind",)},
    required=("video", "start", "end"),
)
_SHAPE = '[{"videoID": "...", "segments": [{"segment": [10.0, 42.5], "category": "sponsor"}]}]'


def read_sponsor_submission(location: Location) -> SponsorPredictions:
    """Without a score a row scores 1, and without `selected` it is selected."""
    if is_json(location):
        return _read_json(location)
    rows: dict[str, list[Sponsor]] = {}
    with open_sheet(location, _LAYOUT, EXTRACT) as sheet:
        for line, cells in sheet.rows:
            try:
                rows.setdefault(sheet.cell(cells, "video"), []).extend(_sheet_row(sheet, cells))
            except ValueError as error:
                raise sheet.error(line, error) from None
    return SponsorPredictions(rows)


def _sheet_row(sheet: Sheet, cells: list[str]) -> list[Sponsor]:
    sheet.require_fit(cells)
    if not sheet.cell(cells, "video"):
        raise ValueError("names no video")
    span = row_span(sheet, cells)
    if span is None or not is_about(sheet, cells, "sponsors"):
        return []
    # A file with no header has its score where DeepSponsorBlock's has votes.
    score = sheet.cell(cells, "score") or sheet.cell(cells, "votes") or "1"
    selected = (
        parse_yes_or_no(sheet.cell(cells, "selected")) if "selected" in sheet.columns else True
    )
    return [Sponsor(*span, parse_number(score, decimal_comma=True), selected)]


def _read_json(location: Location) -> SponsorPredictions:
    document = parse_json(location, read_text(location))
    predictions = SponsorPredictions({})
    for name, segments in _videos(location, document):
        rows = predictions.rows.setdefault(name, [])
        try:
            for segment in segments:
                rows += _json_row(segment)
                if duration_s := parse_number(segment.get("videoDuration") or 0):
                    predictions.durations_s[name] = duration_s
        except ValueError as error:
            raise InputError(f"{location}: in {name}, {error}") from None
    return predictions


def _videos(location: Location, document: Any) -> list[tuple[str, list[Any]]]:
    """The API's list of videos, or one object that maps each id to its segments."""
    if isinstance(document, dict) and "videoID" not in document:
        document = [{"videoID": name, "segments": rows} for name, rows in document.items()]
    videos = []
    for video in document if isinstance(document, list) else [document]:
        match video:
            case {"videoID": str(name), "segments": list(segments)}:
                videos.append((name, segments))
            case _:
                raise InputError(f"{location}: expected SponsorBlock's JSON, like {_SHAPE}")
    return videos


def _json_row(segment: object) -> list[Sponsor]:
    match segment:
        case {"segment": [start, end], **rest}:
            if (rest.get("category", "sponsor"), rest.get("actionType", "skip")) != (
                "sponsor",
                "skip",
            ):
                return []
            score = parse_number(rest.get("score", rest.get("votes", 1)))
            return [Sponsor(*parse_guessed_span(start, end), score, True)]
    raise ValueError(f"expected segments like {_SHAPE}")
