"""Truth from several files, or from files that were joined into one: its parts, and their sum."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from adpipe.errors import InputError
from adpipe.inputs.matching import matched_names
from adpipe.inputs.sheets import Layout, Sheet, line_splits, naming_lines
from adpipe.inputs.video_truth import Truth, TruthSource, VideoTruth, joined
from adpipe.store.location import Location

_SHOWN_CONFLICTS = 10
_DIGITS = 3  # of the times in the report's downloads


class Part(NamedTuple):
    """A header, and the lines down to the next one."""

    location: Location
    layout: Layout
    line: int
    lines: list[str]

    def open(self) -> AbstractContextManager[Sheet]:
        return naming_lines(Sheet(self.location, self.lines, self.layout, first_line=self.line))


def parts_of(sheet: Sheet) -> list[Part]:
    """Of a sheet whose header has just been read. A header with nothing below it is no part."""
    parts = [Part(sheet.location, sheet.layout, sheet.line, [sheet.first_text])]
    starts = re.compile("|".join(sheet.layout.names["start"].split()), re.IGNORECASE)
    for line, text in enumerate(sheet.lines, sheet.line + 1):
        row, header = _row_and_header(sheet, text) if starts.search(text) else (text, "")
        parts[-1].lines.append(row)
        if header:
            parts.append(Part(sheet.location, sheet.layout, line, [header]))
    return [part for part in parts if _has_rows(part)] or parts[:1]


def _row_and_header(sheet: Sheet, text: str) -> tuple[str, str]:
    """After a file with no last line end, `cat` puts the next header on the line of a row."""
    for at in (0, max(text.rfind(f"{sheet.header[0]}{sheet.separator}"), 0)):
        cells = line_splits(text[at:])[0][1]
        if sheet.layout.columns(cells) and not any(cell[:1].isdigit() for cell in cells):
            return text[:at], text[at:]
    return text, ""


def _has_rows(part: Part) -> bool:
    with part.open() as sheet:
        return any(sheet)


class Claim(NamedTuple):
    """What one part says of one video."""

    where: str
    file: TruthSource
    video: VideoTruth


def claims_of(
    truths: Iterable[tuple[str, Truth]], video_ids: Collection[str]
) -> dict[str, list[Claim]]:
    """By video id, since each part may name a video in its own way; or else by name."""
    claims: dict[str, list[Claim]] = {}
    for where, truth in truths:
        is_exact = all(name in video_ids for name in truth.videos)
        ids = {} if is_exact else matched_names(truth, video_ids)
        for name, video in truth.videos.items():
            claims.setdefault(ids.get(name, name), []).append(Claim(where, truth.location, video))
    return claims


def agreed(claims: Iterable[tuple[str, str, Sequence[Claim]]]) -> Iterator[tuple[str, str, Claim]]:
    """The claims about each task and video as one. At its end it raises InputError on conflicts."""
    conflicts = []
    for task, name, (first, *others) in claims:
        for other in others:
            video = _together(first, other, task)
            if video is None:
                sides = f"{first.where} and {other.where}"
                conflicts.append(f"{sides} disagree about the {task} of {name}")
                break
            first = first._replace(video=video)
        yield task, name, first
    if conflicts:
        more = len(conflicts) - _SHOWN_CONFLICTS
        lines = [*conflicts[:_SHOWN_CONFLICTS], *[f"and {more} more"] * (more > 0)]
        advice = "Keep each video in one of them, or choose between them with the report's Import"
        raise InputError("\n".join([*lines, advice]))


def _together(first: Claim, second: Claim, task: str) -> VideoTruth | None:
    one, other = first.video, second.video
    facts: dict[str, Any] = {}
    for name in ("group", "split"):
        values = {getattr(one, name), getattr(other, name)} - {None}
        if len(values) > 1:
            return None
        facts[name] = next(iter(values), None)
    facts["content_hash"] = one.content_hash or other.content_hash
    facts["tags"] = tuple(dict.fromkeys(one.tags + other.tags))
    has_ads = one.promotions is not None and other.promotions is not None
    marks = _marks(one, has_ads), _marks(other, has_ads)
    if marks[0] == marks[1] or (task == "scenes" and not all(marks)):
        is_fuller = other.promotions is not None or other.scenes
        return replace(other if is_fuller else one, **facts)

    # In one sheet a video's rows may go on below a repeated header. A download has all of them.
    goes_on = first.file == second.file and not facts["content_hash"]
    new = product(marks[0] - marks[1], marks[1] - marks[0])
    if not goes_on or not all(marks) or any(a[0] < b[1] and b[0] < a[1] for a, b in new):
        return None
    if has_ads:
        ads = {*(one.promotions or ()), *(other.promotions or ())}
        return replace(VideoTruth.of_ads(ads), **facts)
    scenes = tuple(sorted({*one.scenes, *other.scenes}))
    return VideoTruth(scenes, joined(one.sponsors + other.sponsors, 10**-_DIGITS), **facts)


def _marks(video: VideoTruth, by_ad: bool) -> set[tuple[Any, ...]]:
    scenes = [(*scene[:2], frozenset(scene.tags)) for scene in video.scenes]
    marks: list[Any] = [*(video.promotions or ())] if by_ad else [*scenes, *video.sponsors]
    return {(round(mark[0], _DIGITS), round(mark[1], _DIGITS), *mark[2:]) for mark in marks}
