"""What a truth file says of each video, gathered from its rows and checked."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from os import PathLike
from typing import Any

from adpipe.errors import InputError
from adpipe.inputs.list_cells import NO_VALUE
from adpipe.inputs.sheets import Sheet
from adpipe.inputs.text_files import quoted, suggestion, video_name
from adpipe.inputs.times import parse_span
from adpipe.inputs.vocabulary import distinct_tags, folded, same_tag_key
from adpipe.metrics.promotions import CATEGORIES, Ad
from adpipe.metrics.timeline import Scene, Span
from adpipe.store.location import Location

SPAN_COLUMNS = {
    "video": "video videoid videoname videofile file filename path id 视频",
    "start": "start starts starttime startsec startseconds begin from 开始",
    "end": "end ends endtime endsec endseconds stop to 结束",
}
BREAK_GAP_S = 5.0  # ads that are closer than this are back to back
_CATEGORIES = {"sponsor": "sponsor", "selfpromo": "selfpromo", "selfpromotion": "selfpromo"}
_OTHER_UNIT = re.compile(r"\b(ms|milliseconds?|frames?|min|minutes)\b", re.IGNORECASE)
ROUNDING_S = 0.011  # scenes may overlap by this much
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("validation", "val", "valid", "dev"), "validation")


class TruthFiles(tuple[Location, ...]):
    """Several files that are read as one."""

    @staticmethod
    def of(files: Location | str | PathLike[str] | Iterable[Location | str]) -> TruthFiles:
        listed = [files] if isinstance(files, Location | str | PathLike) else files
        return TruthFiles(dict.fromkeys(map(Location.of, listed)))

    def __str__(self) -> str:
        return " and ".join(map(str, self))


TruthSource = Location | TruthFiles


@dataclass(frozen=True, slots=True)
class VideoTruth:
    """Scenes and sponsors are in order of time, and do not overlap.

    Time that no scene covers is unknown. No sponsors means that the video has none.
    """

    scenes: tuple[Scene, ...] = ()
    sponsors: tuple[Span, ...] = ()
    tags: tuple[str, ...] = ()  # of the whole video, from rows with no times
    group: str | None = None  # videos of one group stay on one side of a split
    split: str | None = None  # "train", "validation" or "test"
    # Every ad, where the file gives categories. `sponsors` then holds the breaks of the paid ones.
    promotions: tuple[Ad, ...] | None = None
    content_hash: str | None = None  # of the file that was looked at

    @staticmethod
    def of_ads(ads: Collection[Ad]) -> VideoTruth:
        paid = joined((Span(*ad[:2]) for ad in ads if ad.category == "sponsor"), BREAK_GAP_S)
        return VideoTruth(sponsors=paid, promotions=tuple(sorted(ads)))

    @property
    def spans(self) -> tuple[Scene | Span, ...]:
        """All that it marks in time."""
        return (*self.scenes, *self.sponsors)


@dataclass(frozen=True)
class Truth:
    location: TruthSource
    videos: dict[str, VideoTruth]  # by the file's own name for each; after matching, by video id
    tags: list[str]  # the vocabulary if one was given, else the file's tags in order of first use
    # SponsorBlock's dump covers all of YouTube, so nobody is expected to have all of its videos.
    is_dump: bool = False
    licence: str = ""  # terms that pass to a model trained on it
    unmatched: tuple[str, ...] = ()  # after matching, the names that are no video's


@dataclass
class _Video:
    spans: dict[Span, list[str]] = field(default_factory=dict)  # rows with equal times are one
    places: dict[Span, int] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    ads: dict[Ad, int] = field(default_factory=dict)  # each with its place


class Spellings:
    """One for each tag and each group, however many files are read."""

    def __init__(self, vocabulary: Sequence[str] | None, is_closed: bool = True) -> None:
        self.is_closed = is_closed and vocabulary is not None
        self.tags = distinct_tags(vocabulary or ())
        self.groups: dict[str, str] = {}


class Collector:
    """Its methods raise ValueError with the cause; the reader adds the file and line."""

    def __init__(
        self, location: Location, task: str, spellings: Spellings, aliases: Mapping[str, str]
    ) -> None:
        """`aliases` maps a video's other names to the one that its rows are gathered under."""
        self._location, self._aliases = location, aliases
        self._task = task
        self._closed = spellings.is_closed
        self._tags, self._groups = spellings.tags, spellings.groups
        self._has_categories = False  # else a column of that name is the user's own
        self._videos: dict[str, _Video] = {}

    def knows(self, tag: str) -> bool:
        return same_tag_key(tag) in self._tags

    def add(self, name: str, span: Span | None, tags: Iterable[str], place: int) -> None:
        """`place` is whatever `finish` can turn into a line."""
        if not name:
            raise ValueError("names no video")
        video = self._named(name)
        spelled = [self._spelled(_spaced(tag)) for tag in tags] if self._task == "scenes" else []
        if span is None:
            video.tags += spelled
        elif span.end_s == span.start_s:
            raise ValueError(f"ends where it starts, at {span.start_s:g} s")
        else:
            video.spans.setdefault(span, []).extend(spelled)
            video.places.setdefault(span, place)

    def add_ad(self, name: str, span: Span, named: Sequence[str], place: int) -> None:
        """After `add`. `named` are the row's category, brand, code and address."""
        category, *rest = ("" if c.lower() in NO_VALUE else _spaced(c) for c in named)
        category = _CATEGORIES.get(folded(category).replace(" ", ""), category)
        self._named(name).ads.setdefault(Ad(*span, category, *rest), place)
        self._has_categories |= category in CATEGORIES

    def expect_categories(self, surely: bool) -> None:
        """A sheet that has the column, and no span, says that there is no ad of any category."""
        self._has_categories |= surely or not any(video.spans for video in self._videos.values())

    def describe(self, name: str, group: str, split: str, content_hash: str = "") -> None:
        """One of a video's rows is enough to give each of these."""
        if split and split.lower() not in _SPLITS:
            raise ValueError(f"the split is train, validation or test, not {quoted(split)}")
        group = self._groups.setdefault(folded(group), group)
        facts = self._named(name).facts
        given = {"group": group, "split": _SPLITS.get(split.lower()), "content_hash": content_hash}
        for fact, value in given.items():
            if value and facts.setdefault(fact, value) != value:
                here, above = quoted(value), quoted(facts[fact])
                raise ValueError(f"{name} has the {fact} {here} here, and {above} above")

    def finish(self, line_of: Callable[[int], int] = int) -> Truth:
        if not self._videos:
            raise InputError(f"{self._location}: names no video")
        videos = {
            name: replace(self._video(name, video, line_of), **video.facts)
            for name, video in self._videos.items()
        }
        return Truth(self._location, videos, list(self._tags.values()))

    def _named(self, name: str) -> _Video:
        return self._videos.setdefault(self._aliases.get(name, name), _Video())

    def _spelled(self, tag: str) -> str:
        if self._closed and not self.knows(tag):
            hint = suggestion(tag, self._tags.values())
            raise ValueError(f"unknown tag {quoted(tag)}: it is not in the vocabulary{hint}")
        return self._tags.setdefault(same_tag_key(tag), tag)

    def _video(self, name: str, video: _Video, line_of: Callable[[int], int]) -> VideoTruth:
        spans = sorted(video.spans)
        if self._task == "sponsors" and self._has_categories:
            for ad, place in video.ads.items():
                if ad.category not in CATEGORIES:
                    raise InputError(
                        f"{self._location}, line {line_of(place)}: the category is "
                        f"{' or '.join(CATEGORIES)}, not {quoted(ad.category)}"
                    )
            return VideoTruth.of_ads(video.ads)
        if self._task == "sponsors":
            return VideoTruth(sponsors=joined(spans, ROUNDING_S))
        for one, other in pairwise(spans):
            if other.start_s < one.end_s - ROUNDING_S:
                raise InputError(
                    f"{self._location}, line {line_of(video.places[other])}: in {name}, the scene "
                    f"from {other.start_s:g} to {other.end_s:g} s overlaps the one from "
                    f"{one.start_s:g} to {one.end_s:g} s (line {line_of(video.places[one])})"
                )
        scenes = tuple(Scene(*span, tuple(dict.fromkeys(video.spans[span]))) for span in spans)
        return VideoTruth(scenes, (), tuple(dict.fromkeys(video.tags)))


def _spaced(name: str) -> str:
    """A pasted name may have a no-break space, and must not become another brand or tag."""
    return " ".join(name.split())


def timed_rows(sheet: Sheet, task: str) -> Iterator[tuple[str, Span | None, list[str]]]:
    """Each row's video, its span if it has times, and its cells."""
    unit = sheet.header and _OTHER_UNIT.search(sheet.header[sheet.columns["start"]])
    tags_last = sheet.columns.get("tags") == len(sheet.header) - 1
    for cells in sheet:
        if not tags_last or re.fullmatch(r"[\d.]+", sheet.cell(cells, "tags")):
            sheet.require_fit(cells)  # else they are tags, whose separators lack quotes
        if not (name := video_name(sheet.cell(cells, "video"))):
            raise ValueError("names no video")
        times = [sheet.cell(cells, column) for column in ("start", "end")]
        times = ["" if time.lower() in NO_VALUE else time for time in times]
        # adpipe's own CSV export mixes both tasks' rows, and says which in `kind`.
        if sheet.cell(cells, "kind").lower() == ("sponsor" if task == "scenes" else "scene"):
            tags = sheet.columns.get("tags")
            yield name, None, ["" if index == tags else cell for index, cell in enumerate(cells)]
        elif unit and any(times):
            raise ValueError(f"its times are in {unit[0]}; write seconds or clock times")
        else:
            span = parse_span(*times, decimal_comma=sheet.decimal_comma) if any(times) else None
            yield name, span, cells


def joined(spans: Iterable[Span], gap_s: float = 0.0) -> tuple[Span, ...]:
    """Sponsor spans that overlap, or are under `gap_s` apart, are one break."""
    breaks: list[Span] = []
    for span in sorted(spans):
        if breaks and span.start_s < breaks[-1].end_s + gap_s:
            breaks[-1] = Span(breaks[-1].start_s, max(breaks[-1].end_s, span.end_s))
        else:
            breaks.append(span)
    return tuple(breaks)
