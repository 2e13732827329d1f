"""The whole catalog in one file, to analyse or to submit."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence

from adpipe.inputs.list_cells import cell_of
from adpipe.outputs.exports.writing import CatalogFormat
from adpipe.outputs.videos import Video

HEADER = ("video_id", "kind", "start_s", "end_s", "score", "tags", "brand", "text")
_AD_COLUMNS = ("category", "form", "brand", "industry", "code", "url", "score", "text")
_BYTE_ORDER_MARK = "\ufeff"  # without it Excel does not read UTF-8
_FORMULA_STARTS = ("=", "+", "-", "@")


def _spreadsheet(videos: Iterable[Video]) -> Iterator[str]:
    """CSV for a spreadsheet: a row a scene or sponsor span."""
    yield _BYTE_ORDER_MARK + _lines([HEADER])
    for video in videos:
        found = [
            *(
                ("scene", s.start_s, s.end_s, s.score, cell_of(s.tags), "", "")
                for s in video.scenes
            ),
            *(
                ("sponsor", s.start_s, s.end_s, s.score, "", s.brand, s.text)
                for s in video.sponsors
            ),
        ]
        yield _lines([_cell(value) for value in (video.video_id, *row)] for row in found)


def _cell(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    text = value or ""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula else text


def _lines(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    # All quoted, so that a spreadsheet that also splits at semicolons starts no cell inside one.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


SPREADSHEET = CatalogFormat(("segments", "tags", "sponsors"), _spreadsheet)


def _promotions(videos: Iterable[Video]) -> Iterator[str]:
    """CSV with a row an ad. Once corrected, it is truth, or corrections for `label`."""
    yield _BYTE_ORDER_MARK + _lines([("video", "start", "end", *_AD_COLUMNS, "content_hash")])
    for video in (video for video in videos if video.sponsor_evidence):
        ads = [
            [getattr(ad, n) for n in ("start_s", "end_s", *_AD_COLUMNS)] for ad in video.promotions
        ]
        rows = ads or [[None] * (2 + len(_AD_COLUMNS))]  # no times: the video has none
        yield _lines([*map(_cell, (video.video_id, *row, video.content_hash))] for row in rows)


PROMOTIONS = CatalogFormat(("promotions",), _promotions)


def _tencent(videos: Iterable[Video]) -> Iterator[str]:
    """A submission to the Tencent ad structuring competition.

    Average mAP ranks candidates, so this holds every tag with its exact score, selected or not.
    """
    yield "{"
    for number, video in enumerate(video for video in videos if video.scenes):
        result = [
            {"segment": [s.start_s, s.end_s], "labels": [*s.tags], "scores": [*s.tags.values()]}
            for s in video.scenes
        ]
        entry = json.dumps({video.video_id: {"result": result}}, ensure_ascii=False)
        yield f"{',' if number else ''}\n{entry[1:-1]}"
    yield "\n}\n"


TENCENT = CatalogFormat(("segments", "tags"), _tencent, every_tag=True)
