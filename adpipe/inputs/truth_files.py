"""Reads every form of truth: a person's own sheet, Tencent's JSON, and SponsorBlock's files."""

import re
from collections.abc import Collection, Sequence
from itertools import islice

from adpipe.errors import InputError
from adpipe.inputs import sponsorblock
from adpipe.inputs.matching import match_truth
from adpipe.inputs.sheets import Layout, Sheet, filled, open_sheet
from adpipe.inputs.sponsorblock import LEAST_VOTES
from adpipe.inputs.text_files import file_form, parse_json, read_text, video_name
from adpipe.inputs.times import parse_span
from adpipe.inputs.video_truth import NO_VALUE, SPAN_COLUMNS, Collector, Truth, timed_rows
from adpipe.metrics.timeline import Span
from adpipe.store.location import Location

_OWN = {"tags": "tags tag labels label 标签", "group": "group", "split": "split", "kind": "kind"}
_OF_ADS = {"category": "category", "brand": "brand advertiser", "code": "code", "url": "url"}
_PLAIN = Layout(SPAN_COLUMNS | _OWN | _OF_ADS, required=("video", "start", "end"))
_LAYOUTS = (sponsorblock.DUMP, sponsorblock.EXTRACT, _PLAIN)
_SHAPE = '{"x.mp4": {"annotations": [{"segment": [0.0, 4.2], "labels": ["indoor"]}]}}'


def read_truth(
    location: Location,
    task: str,
    *,
    vocabulary: Sequence[str] | None = None,
    video_ids: Collection[str] | None = None,
    wanted: Collection[str] | None = None,
    min_votes: int = LEAST_VOTES,
) -> Truth:
    """Reads any form of truth for the task "scenes" or "sponsors", told apart by content.

    With a `vocabulary`, tags are spelled as it has them, and any other tag is an error. With
    `video_ids`, the result is matched to them, as by `match_truth`. `wanted` only limits what is
    kept of SponsorBlock's dump, and matches nothing.
    """
    collector = Collector(location, task, vocabulary)
    if file_form(location) == "json":
        if task != "scenes":
            raise InputError(f"{location}: JSON truth holds scenes; sponsors come in a sheet")
        truth = _read_tencent(location, collector)
    else:
        with open_sheet(location, *_LAYOUTS) as sheet:
            if sheet.layout is _PLAIN:
                truth = _read_plain(sheet, task, collector)
            elif task != "sponsors":
                raise InputError(f"{location}: scenes need the header video,start,end,tags")
            elif sheet.layout is sponsorblock.DUMP:
                truth = sponsorblock.read_dump(sheet, video_ids or wanted, min_votes)
            else:
                truth = sponsorblock.read_extract(sheet, min_votes)
    return truth if video_ids is None else match_truth(truth, video_ids)


def truth_task(location: Location) -> str:
    """The task that a truth file is about: scenes if it has tags, else sponsors."""
    if file_form(location) == "json":
        return "scenes"
    with open_sheet(location, *_LAYOUTS) as sheet:
        tagged = "tags" in sheet.columns and any(sheet.cell(row, "tags") for row in sheet)
    return "scenes" if tagged else "sponsors"


def _read_plain(sheet: Sheet, task: str, collector: Collector) -> Truth:
    for name, span, cells in timed_rows(sheet, task):
        given, tags = "|".join(filled([sheet.cell(cells, "tags"), *sheet.overflow(cells)])), []
        for part in () if given.lower() in NO_VALUE else re.split(r"[|｜\n]", given):
            # A tag of the vocabulary may itself hold a comma.
            tags += [part] if collector.knows(part) else re.split("[,;，；、]", part)
        collector.add(name, span, filled(tags), sheet.line)
        if span and "category" in sheet.columns:
            collector.add_ad(name, span, [sheet.cell(cells, n) for n in _OF_ADS], sheet.line)
        collector.describe(name, sheet.cell(cells, "group"), sheet.cell(cells, "split"))
    return collector.finish()


def _read_tencent(location: Location, collector: Collector) -> Truth:
    text = read_text(location)
    document = parse_json(location, text)
    if not isinstance(document, dict):
        raise InputError(f"{location}: expected truth like {_SHAPE}")

    def line_of(scene_number: int) -> int:
        found = next(islice(re.finditer(r'"segment"\s*:', text), scene_number, None), None)
        return text.count("\n", 0, found.start() if found else len(text.rstrip())) + 1

    number = 0
    for key, video in document.items():
        name = video_name(key)
        if not isinstance(video, dict) or not isinstance(video.get("annotations"), list):
            raise InputError(f"{location}: {name} has no `annotations`; expected {_SHAPE}")
        try:
            collector.add(name, None, (), number)
            facts = (video.get("group"), video.get("split"))
            collector.describe(name, *("" if x is None else str(x).strip() for x in facts))
            for annotation in video["annotations"]:
                collector.add(name, *_scene(annotation), number)
                number += 1
        except ValueError as error:
            raise InputError(f"{location}, line {line_of(number)}: in {name}, {error}") from None
    return collector.finish(line_of)


def _scene(annotation: object) -> tuple[Span, list[str]]:
    match annotation:
        case {"segment": [start, end], "labels": list(tags)} if {*map(type, tags)} <= {str}:
            return parse_span(start, end), filled(tags)
    raise ValueError('a scene must be like {"segment": [0.0, 4.2], "labels": ["indoor"]}')
