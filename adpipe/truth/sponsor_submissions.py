"""Predicted sponsor spans in a sheet, or in SponsorBlock's JSON."""

from adpipe.errors import InputError
from adpipe.store.location import Location
from adpipe.store.rows import Sponsor
from adpipe.truth.predictions import SponsorPredictions
from adpipe.truth.sheets import Layout, open_sheet
from adpipe.truth.sponsorblock import EXTRACT
from adpipe.truth.text_files import file_form, parse_json, read_text, video_name
from adpipe.truth.times import parse_guessed_span, parse_number, parse_yes_or_no
from adpipe.truth.video_truth import SPAN_COLUMNS, timed_rows

_SCORES = {"score": "score confidence", "selected": "selected", "kind": "kind"}
_LAYOUT = Layout(SPAN_COLUMNS | _SCORES, required=("video", "start", "end"))
_SHAPE = '[{"videoID": "...", "segments": [{"segment": [10.0, 42.5], "category": "sponsor"}]}]'


def read_sponsor_submission(location: Location) -> SponsorPredictions:
    """Without a score a row scores 1, and without `selected` it is selected."""
    if file_form(location) == "json":
        return _read_json(location)
    rows: dict[str, list[Sponsor]] = {}
    with open_sheet(location, _LAYOUT, EXTRACT) as sheet:
        for name, span, cells in timed_rows(sheet, "sponsors"):
            spans = rows.setdefault(name, [])
            if span:
                # A file with no header has its score where DeepSponsorBlock's has votes.
                score = sheet.cell(cells, "score") or sheet.cell(cells, "votes") or "1"
                mark = sheet.cell(cells, "selected") if "selected" in sheet.columns else "yes"
                number = parse_number(score, decimal_comma=True)
                spans.append(Sponsor(*span, number, parse_yes_or_no(mark)))
    return SponsorPredictions(rows)


def _read_json(location: Location) -> SponsorPredictions:
    """The API's list of videos, or one object that maps each id to its segments."""
    document = parse_json(location, read_text(location))
    if isinstance(document, dict) and "videoID" not in document:
        document = [{"videoID": name, "segments": rows} for name, rows in document.items()]
    predictions = SponsorPredictions({})
    for video in document if isinstance(document, list) else [document]:
        match video:
            case {"videoID": str(name), "segments": list(segments)} if name.strip():
                rows = predictions.rows.setdefault(name := video_name(name), [])
            case _:
                raise InputError(f"{location}: expected SponsorBlock's JSON, like {_SHAPE}")
        try:
            for segment in segments:
                rows += _json_row(segment)
                if duration_s := parse_number(segment.get("videoDuration") or 0):
                    predictions.durations_s[name] = duration_s
        except ValueError as error:
            raise InputError(f"{location}: in {name}, {error}") from None
    return predictions


def _json_row(segment: object) -> list[Sponsor]:
    match segment:
        case {"segment": [start, end], **rest}:
            kind = rest.get("category", "sponsor"), rest.get("actionType", "skip")
            if kind != ("sponsor", "skip"):
                return []
            score = parse_number(rest.get("score", rest.get("votes", 1)))
            return [Sponsor(*parse_guessed_span(start, end), score, True)]
    raise ValueError(f"expected segments like {_SHAPE}")
