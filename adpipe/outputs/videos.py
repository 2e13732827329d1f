"""The tables, joined into one record a video. Holds one shard in memory at a time."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from adpipe.inputs.file_names import CAPTION_EXTENSIONS, extension
from adpipe.store.tables import SHARDS, Tables
from adpipe.tasks.sponsors.rows import Brand, Promotion, Sponsor

_FACTS = (
    "video_id", "uri", "status", "error", "warning", "duration_s", "width", "height",
    "sponsor_status", "sponsor_evidence", "content_hash", "shots_key",
    "scenes_review_key", "sponsors_review_key",
)  # fmt: skip
_EDGE_S = 0.5
_COLUMNS = {
    "segments": ("segment_index", "start_s", "end_s", "score"),
    "tags": ("segment_index", "tag", "score"),
    "sponsors": ("start_s", "end_s", "score", "selected", "text", "brand"),
    "promotions": tuple(column.name for column in fields(Promotion)),
    "brands": tuple(column.name for column in fields(Brand)),
    "shots": ("start_s", "end_s", "text"),
    "transcripts": ("start_s", "end_s", "text"),
}


@dataclass(slots=True)
class Scene:
    start_s: float
    end_s: float
    score: float
    tags: dict[str, float]  # tag -> score, best first


@dataclass(slots=True)
class TimedText:
    """Shots or transcript lines, by column: a long video has thousands."""

    start_s: list[float] = field(default_factory=list)
    end_s: list[float] = field(default_factory=list)
    text: list[str | None] = field(default_factory=list)


@dataclass(slots=True)
class Video:
    video_id: str
    uri: str
    status: str
    error: str | None
    warning: str | None
    duration_s: float | None
    width: int | None
    height: int | None
    sponsor_status: str | None
    sponsor_evidence: str | None
    content_hash: str | None
    shots_key: str | None
    scenes_review_key: str | None
    sponsors_review_key: str | None
    scenes: list[Scene]
    sponsor_candidates: list[Sponsor]
    promotions: list[Promotion]  # the selected ones
    brands: list[Brand]  # likewise
    shots: TimedText
    transcript: TimedText

    @property
    def sponsors(self) -> list[Sponsor]:
        return [span for span in self.sponsor_candidates if span.selected]

    @property
    def breaks(self) -> list[Sponsor]:
        """The paid spans that a viewer can skip."""
        return list(filter(self._is_a_part, self.sponsors))

    @property
    def self_promotions(self) -> list[Promotion]:
        return [ad for ad in self.promotions if ad.category == "selfpromo" and self._is_a_part(ad)]

    def _is_a_part(self, span: Sponsor | Promotion) -> bool:
        """A video that is itself an ad has nothing to skip to."""
        return span.start_s > _EDGE_S or span.end_s < self.end_s - _EDGE_S

    @property
    def has_media(self) -> bool:
        """False for a caption file on its own, whose duration is that of its words."""
        return extension(self.uri) not in CAPTION_EXTENSIONS

    @property
    def end_s(self) -> float:
        """0 for a video that failed before its length was known."""
        return self.duration_s or 0.0


def read_videos(tables: Tables, names: Collection[str], every_tag: bool = False) -> Iterator[Video]:
    """Each video with its rows of the named tables. Tags are the selected ones by default."""
    for shard in range(SHARDS):
        yield from read_shard(tables, shard, names, every_tag)


def read_shard(
    tables: Tables, shard: int, names: Collection[str], every_tag: bool = False
) -> Iterator[Video]:
    grouped = {name: _ByVideo(_read(tables, shard, name, every_tag)) for name in names}

    def columns(name: str, video_id: str) -> list[list[Any]]:
        return grouped[name].columns(video_id) if name in grouped else []

    for facts in tables.read_shard("videos", shard, _FACTS).to_pylist():
        video_id = facts["video_id"]
        yield Video(
            **facts,
            scenes=_scenes(columns("segments", video_id), columns("tags", video_id)),
            sponsor_candidates=[
                Sponsor(*row) for row in zip(*columns("sponsors", video_id), strict=True)
            ],
            promotions=[
                Promotion(*row) for row in zip(*columns("promotions", video_id), strict=True)
            ],
            brands=[Brand(*row) for row in zip(*columns("brands", video_id), strict=True)],
            shots=TimedText(*columns("shots", video_id)),
            transcript=TimedText(*columns("transcripts", video_id)),
        )


def vocabulary_of(tables: Tables) -> list[str]:
    """Every tag that is a candidate for some scene."""
    shards = (tables.read_shard("tags", shard, ["tag"]) for shard in range(SHARDS))
    return sorted({tag for rows in shards for tag in rows["tag"].unique().to_pylist()})


def _read(tables: Tables, shard: int, name: str, every_tag: bool) -> pa.Table:
    columns = ["video_id", *_COLUMNS[name]]
    if name in ("promotions", "brands"):
        return tables.read_shard(name, shard, columns).filter(pc.field("selected"))
    if name != "tags":
        return tables.read_shard(name, shard, columns)
    tags = tables.read_shard(name, shard, [*columns, "selected"])
    wanted = tags if every_tag else tags.filter(tags["selected"])
    return wanted.select(columns).take(pc.array_sort_indices(wanted["score"], order="descending"))


def _scenes(segments: list[list[Any]], tags: list[list[Any]]) -> list[Scene]:
    rows = zip(*segments, strict=True)
    scenes = {index: Scene(start_s, end_s, score, {}) for index, start_s, end_s, score in rows}
    for index, tag, score in zip(*tags, strict=True):
        # While a run publishes, the two tables can be from different runs.
        if index in scenes:
            scenes[index].tags[tag] = score
    return list(scenes.values())


class _ByVideo:
    """Keeps rows in Arrow until their video is asked for."""

    def __init__(self, rows: pa.Table) -> None:
        ordered = rows.sort_by("video_id")  # a stable sort
        runs = pc.run_end_encode(ordered["video_id"].combine_chunks())
        spans = pairwise([0, *runs.run_ends.to_pylist()])
        self._spans = dict(zip(runs.values.to_pylist(), spans, strict=True))
        self._columns = [column.combine_chunks() for column in ordered.columns[1:]]

    def columns(self, video_id: str) -> list[list[Any]]:
        span = self._spans.get(video_id)
        return [column[slice(*span)].to_pylist() for column in self._columns] if span else []
