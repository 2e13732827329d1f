"""Which caption file belongs to which media file, from their names alone."""

from collections.abc import Iterable
from typing import NamedTuple

from adpipe.catalog.languages import language_of
from adpipe.store.ids import CAPTION_EXTENSIONS, extension, without_extension

_MARKS = frozenset({"forced", "sdh", "cc", "default", "auto", "und"})


class CaptionName(NamedTuple):
    """`talk.en-GB.sdh.srt` has the stem "talk", the tag "en-gb" and the mark "sdh"."""

    stem: str
    tag: str
    mark: str


def is_caption(path: str) -> bool:
    return extension(path) in CAPTION_EXTENSIONS


def split_caption_name(path: str) -> CaptionName:
    stem, tag, mark = without_extension(path), "", ""
    if extension(stem) in _MARKS:
        stem, mark = stem.rpartition(".")[0], extension(stem)
    if language_of(extension(stem)):
        stem, tag = stem.rpartition(".")[0], extension(stem)
    return CaptionName(stem, tag, mark)


class CaptionIndex:
    """The best caption file for each stem."""

    def __init__(self, caption_paths: Iterable[str]) -> None:
        self._best: dict[str, str] = {}
        for path in sorted(caption_paths, key=preference):
            # Both readings: `this.is.it.srt` may be Italian, or belong to `this.is.it.mp4`.
            self._best.setdefault(split_caption_name(path).stem, path)
            self._best.setdefault(without_extension(path), path)

    def for_media(self, path: str) -> str | None:
        return self._best.get(path) or self._best.get(without_extension(path))


def without_media(caption_paths: Iterable[str], media_paths: Iterable[str]) -> dict[str, str]:
    """Stem -> best caption file, for the stems that no media file has."""
    taken = {name for path in media_paths for name in (path, without_extension(path))}
    alone: dict[str, str] = {}
    for path in sorted(caption_paths, key=preference):
        stem = split_caption_name(path).stem
        if stem not in taken and without_extension(path) not in taken:
            alone.setdefault(stem, path)
    return alone


def preference(path: str) -> tuple[bool, int, int, int, str]:
    """Lowest is best. English leads, because the sponsor models learned from English."""
    _, tag, mark = split_caption_name(path)
    ranks = (language_of(tag) == "en", tag.endswith("-orig"), not tag, True)
    partial = mark == "forced"  # holds only the lines spoken in another language
    return partial, ranks.index(True), CAPTION_EXTENSIONS.index(extension(path)), len(tag), path
