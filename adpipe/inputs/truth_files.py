"""Reads every form of truth: a person's own sheet, Tencent's JSON, and SponsorBlock's files."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from adpipe.errors import InputError
from adpipe.inputs import sponsorblock
from adpipe.inputs.joined_files import Part, agreed, claims_of, parts_of
from adpipe.inputs.list_cells import NO_VALUE, names_in
from adpipe.inputs.matching import match_truth, other_spellings
from adpipe.inputs.sheets import Layout, Sheet, filled, open_sheet
from adpipe.inputs.sponsorblock import LEAST_VOTES
from adpipe.inputs.text_files import file_form, parse_json, read_text, video_name
from adpipe.inputs.times import parse_span
from adpipe.inputs.video_truth import (
    SPAN_COLUMNS,
    Collector,
    Spellings,
    Truth,
    TruthFiles,
    TruthSource,
    timed_rows,
)
from adpipe.metrics.promotions import CATEGORIES, NAMED
from adpipe.metrics.timeline import Span
from adpipe.store.location import Location

_OWN = {"tags": "tags tag labels label 标签", "group": "group", "split": "split", "kind": "kind"}
_OWN["content_hash"] = "contenthash"
_OF_ADS = {"category": "category", "brand": "brand advertiser", "code": "code", "url": "url"}
_PLAIN = Layout(SPAN_COLUMNS | _OWN | _OF_ADS, required=("video", "start", "end"))
_LAYOUTS = (sponsorblock.DUMP, sponsorblock.EXTRACT, _PLAIN)
_SHAPE = '{"x.mp4": {"annotations": [{"segment": [0.0, 4.2], "labels": ["indoor"]}]}}'
_log = logging.getLogger(__name__)


def read_truth(
    files: TruthSource,
    task: str,
    *,
    vocabulary: Sequence[str] | None = None,
    video_ids: Collection[str] | None = None,
    wanted: Collection[str] | None = None,
    min_votes: int = LEAST_VOTES,
) -> Truth:
    """Reads any form of truth for the task "scenes" or "sponsors", told apart by content.

    With a `vocabulary`, tags are spelled as it has them, and any other tag is an error. With
    `video_ids`, the result is matched to them, as by `match_truth`. `wanted` limits what is kept of
    SponsorBlock's dump, and shows which names are one video.
    """
    at_hand, spellings = video_ids or wanted, Spellings(vocabulary)
    pieces = [piece for file in TruthFiles.of(files) for piece in pieces_of(file)]
    if len(pieces) > 1 and (own := [piece for piece in pieces if task in piece.tasks]):
        for file in sorted({str(p.location) for p in pieces} - {str(p.location) for p in own}):
            _log.warning("%s holds no %s, and is left out", file, task)
        pieces = own
    truth, *others = truths = [piece.read(task, spellings, at_hand, min_votes) for piece in pieces]
    if others:
        by_name = claims_of(zip(map(str, pieces), truths, strict=True), set(at_hand or ()))
        claims = agreed((task, *one) for one in by_name.items())
        truth = Truth(
            files,
            {name: claim.video for _, name, claim in claims},
            list(spellings.tags.values()),
            is_dump=all(one.is_dump for one in truths),
            licence=max(one.licence for one in truths),
        )
    return truth if video_ids is None else match_truth(truth, video_ids)


def by_task(files: Iterable[Location]) -> dict[str, TruthFiles]:
    """The files that hold each task's truth."""
    found: dict[str, list[Location]] = {}
    for file in files:
        for task in (task for piece in pieces_of(file) for task in piece.tasks):
            found.setdefault(task, []).append(file)
    return {task: TruthFiles.of(found[task]) for task in sorted(found)}


@dataclass(frozen=True)
class Piece:
    """A truth file, or one of the plain sheets that were joined in it."""

    location: Location
    plain: Part | None = None
    is_json: bool = False
    is_one_of_several: bool = False

    def __str__(self) -> str:
        line = self.plain.line if self.plain and self.is_one_of_several else None
        return f"{self.location} (from line {line})" if line else str(self.location)

    @cached_property
    def tasks(self) -> list[str]:
        if self.plain is None:
            return ["scenes" if self.is_json else "sponsors"]
        with self.plain.open() as sheet:
            return _plain_tasks(sheet)

    def read(
        self,
        task: str,
        spellings: Spellings,
        video_ids: Collection[str] | None,
        min_votes: int = LEAST_VOTES,
        as_ads: bool = False,
    ) -> Truth:
        """With `as_ads`, a sheet that has any column of ads holds ads: paid ones, by default."""
        location = self.location

        def collected(aliases: dict[str, str]) -> Truth:
            collector = Collector(location, task, spellings, aliases)
            if not self.plain:
                return _read_tencent(location, collector)
            with self.plain.open() as sheet:
                return _read_plain(sheet, task, collector, as_ads)

        if self.is_json and task != "scenes":
            raise InputError(f"{location}: JSON truth holds scenes; sponsors come in a sheet")
        if self.plain or self.is_json:
            truth = collected({})
            aliases = _aliases(truth, video_ids or ())
            return collected(aliases) if aliases else truth
        if task != "sponsors":
            raise InputError(f"{location}: scenes need the header video,start,end,tags")
        with open_sheet(location, *_LAYOUTS) as sheet:
            if sheet.layout is sponsorblock.DUMP:
                return sponsorblock.read_dump(sheet, video_ids, min_votes)
            return sponsorblock.read_extract(sheet, min_votes)


def _aliases(truth: Truth, video_ids: Collection[str]) -> dict[str, str]:
    """Names with different content hashes are different videos, however alike."""
    return {
        name: surest
        for name, surest in other_spellings(truth.videos, video_ids).items()
        if len({truth.videos[one].content_hash for one in (name, surest)} - {None}) < 2
    }


def pieces_of(location: Location) -> list[Piece]:
    if file_form(location) == "json":
        return [Piece(location, is_json=True)]
    with open_sheet(location, *_LAYOUTS) as sheet:
        parts = parts_of(sheet) if sheet.layout is _PLAIN else [None]
    return [Piece(location, part, is_one_of_several=len(parts) > 1) for part in parts]


def _plain_tasks(sheet: Sheet) -> list[str]:
    """A sheet with tags holds scenes, and any other sponsors, unless it shows otherwise."""
    rows = list(sheet)
    kinds = {sheet.cell(row, "kind").lower() for row in rows}
    if kinds and kinds <= {"scene", "sponsor"}:
        return [f"{kind}s" for kind in sorted(kinds)]
    has_ads = any(sheet.cell(row, "category").lower() in CATEGORIES for row in rows)
    is_tagged = any(sheet.cell(row, "tags").lower() not in NO_VALUE for row in rows)
    return ["scenes" if not has_ads and (is_tagged or _tiles(sheet, rows)) else "sponsors"]


def _tiles(sheet: Sheet, rows: list[list[str]]) -> bool:
    """Scenes with no tag at all. Sponsor spans never touch."""
    ends_s: dict[str, float] = {}
    for row in rows:
        video, *times = (sheet.cell(row, column) for column in SPAN_COLUMNS)
        try:
            span = parse_span(*times, decimal_comma=sheet.decimal_comma)
        except ValueError:  # no times; or a fault, which reading will name
            return False
        if span.start_s != ends_s.get(video, 0):
            return False
        ends_s[video] = span.end_s
    # 0.1.0's two downloads had one header, and only their names differed.
    is_named = {"tags", "content_hash"} <= {
        *sheet.columns
    } or "scenes" in sheet.location.name.lower()
    return (is_named or len(rows) > len(ends_s)) and sheet.columns.keys().isdisjoint(_OF_ADS)


def _read_plain(sheet: Sheet, task: str, collector: Collector, as_ads: bool) -> Truth:
    as_ads = as_ads and not sheet.columns.keys().isdisjoint(_OF_ADS)
    if as_ads and task == "sponsors" and (lacking := [n for n in NAMED if n not in sheet.columns]):
        _log.warning("%s has no column %s: its ads get none", sheet.location, " or ".join(lacking))
    for name, span, cells in timed_rows(sheet, task):
        given = "|".join(filled([sheet.cell(cells, "tags"), *sheet.overflow(cells)]))
        tags = () if given.lower() in NO_VALUE else names_in(given, collector.knows)
        collector.add(name, span, filled(tags), sheet.line)
        if span and (as_ads or "category" in sheet.columns):
            category, *named = (sheet.cell(cells, column) for column in _OF_ADS)
            collector.add_ad(name, span, [category or "sponsor" * as_ads, *named], sheet.line)
        facts = (sheet.cell(cells, column) for column in ("group", "split", "content_hash"))
        collector.describe(name, *facts)
    if as_ads or "category" in sheet.columns:
        collector.expect_categories(surely=as_ads)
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
