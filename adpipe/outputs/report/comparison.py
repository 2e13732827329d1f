"""A truth file set beside the tables, as the report shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class TrueSpan(NamedTuple):
    start_s: float
    end_s: float
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TagTally:
    """`selected` and `in_truth` count scenes."""

    tag: str
    precision: float | None
    selected: int
    in_truth: int


@dataclass(frozen=True)
class Comparison:
    """For one task. In `truth`, a video with no spans has no sponsor."""

    videos: int
    figures: Mapping[str, float | None]  # by the keys of `adpipe evaluate --json`
    warnings: Sequence[str]
    truth: Mapping[str, Sequence[TrueSpan]] = field(default_factory=dict)  # by video id
    ious: Mapping[str, float] = field(default_factory=dict)  # sponsors only; by video id
    tags: Sequence[TagTally] = ()  # scenes only


Comparisons = Mapping[str, Comparison]  # by task
