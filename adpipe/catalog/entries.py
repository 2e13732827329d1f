"""One video of a catalog."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate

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
    unlisted: Mapping[str, str] = field(default_factory=dict)  # path -> why it could not be seen

    def may_hide(self, uri: str) -> bool:
        """What could not be listed is not gone."""
        folders = accumulate(uri.split("/"), lambda folder, name: f"{folder}/{name}")
        return bool(self.unlisted) and any(folder in self.unlisted for folder in folders)


def as_text(name: object) -> str:
    """Valid UTF-8 for any file name: an undecodable byte is spelled `\\xe9`."""
    return str(name).encode(errors="surrogateescape").decode(errors="backslashreplace")
