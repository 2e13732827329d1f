"""What truth is made of."""

from typing import NamedTuple


class Span(NamedTuple):
    start_s: float
    end_s: float


class Scene(NamedTuple):
    start_s: float
    end_s: float
    tags: tuple[str, ...]


def iou(one: Span, other: Span) -> float:
    shared = min(one.end_s, other.end_s) - max(one.start_s, other.start_s)
    whole = max(one.end_s, other.end_s) - min(one.start_s, other.start_s)
    return shared / whole if shared > 0 else 0.0
