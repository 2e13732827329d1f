"""One video of a catalog."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from adpipe.store.location import Listed


@dataclass(frozen=True, slots=True)
class Entry:
    """It has media, captions or both, unless it has a `problem`."""

    video_id: str
    uri: str  # with no password or signed query
    media: Listed | None = None
    captions: Listed | None = None
    tasks: tuple[str, ...] | None = None  # the manifest's column; None for every task
    columns: Mapping[str, str] = field(default_factory=dict)  # the manifest's other columns
    problem: str | None = None  # fails this video, not the run


@dataclass(frozen=True)
class Catalog:
    entries: list[Entry]  # sorted by id
    ignored: int  # files, or a manifest's rows, that are part of no entry


def as_text(name: object) -> str:
    """Valid UTF-8 for any file name: an undecodable byte is spelled `\\xe9`."""
    return str(name).encode(errors="surrogateescape").decode(errors="backslashreplace")
