"""Which caption file belongs to which media file, from their names alone.

Thousands of short words are also language codes. So a *plain* tag (`en`, `ger`) is always a tag,
and any other (`nob`, `new`) only where that pairs the file with media.
"""

from collections.abc import Iterable
from typing import NamedTuple

from langcodes import tag_is_valid

from adpipe.catalog.languages import first_subtag, language_of
from adpipe.store.ids import CAPTION_EXTENSIONS, MEDIA_EXTENSIONS, extension, without_extension

_MARKS = frozenset({"forced", "sdh", "cc", "default", "auto", "und"})
_NOT_SPEECH = (".chapters.vtt", ".info.json", ".live_chat.json")  # adpipe's export, and yt-dlp's
# Plain, beside the two-letter codes. Lone files' ids are made by this list, so it cannot change.
_PLAIN = """
ara ben bho bul cat ceb ces chi chs cht cze dan deu dut ell eng fas fil fin fra fre ger gre haw heb
hin hmn hrv hun ind ita iw jpn kor kri msa nld nor nso per pol por ron rum rus slk slo spa srp swe
tam tel tha tur ukr urd vie yue zho arabic chinese czech danish dutch english finnish french german
greek hebrew hindi indonesian italian japanese korean norwegian polish portuguese russian
spanish swedish thai turkish ukrainian vietnamese
"""
_PLAIN_TAGS = frozenset(_PLAIN.split())


class CaptionName(NamedTuple):
    """`talk.en-GB.sdh.srt` has the stem "talk", the plain tag "en-gb" and the mark "sdh"."""

    stem: str
    tag: str
    mark: str

    @property
    def possible_tag(self) -> str:
        """The stem's last part, if that may be a language: "nob" of `talk.nob.srt`."""
        last = "" if self.tag else extension(self.stem)
        if last in MEDIA_EXTENSIONS or not language_of(last):
            return ""
        # "nob-NO" is one, and "the-end" is not.
        return last if last.isalpha() or tag_is_valid(last.removesuffix("-orig")) else ""


def is_caption(path: str) -> bool:
    return extension(path) in CAPTION_EXTENSIONS


def may_be_other_data(path: str) -> bool:
    """Only reading tells a transcript from other JSON."""
    return extension(path) == "json"


def split_caption_name(path: str) -> CaptionName:
    stem, tag, mark = without_extension(path), "", ""
    if extension(stem) in _MARKS:
        stem, mark = stem.rpartition(".")[0], extension(stem)
    code = first_subtag(extension(stem))
    if code in _PLAIN_TAGS or (len(code) == 2 and language_of(code) == code):
        stem, tag = stem.rpartition(".")[0], extension(stem)
    return CaptionName(stem, tag, mark)


class CaptionIndex:
    """The best caption file of each media file, and of each stem that no media file has."""

    def __init__(self, caption_paths: Iterable[str], media_paths: Iterable[str]) -> None:
        taken = {name for path in media_paths for name in (path, without_extension(path))}
        self._best: dict[str, tuple[int, str]] = {}
        self.alone: dict[str, str] = {}
        names = {
            path: split_caption_name(path)
            for path in caption_paths
            if not path.lower().endswith(_NOT_SPEECH)
        }
        for path in sorted(names, key=lambda path: _preference(path, names[path])):
            name = names[path]
            # Both readings: `this.is.it.srt` may be Italian, or belong to `this.is.it.mp4`.
            stems = {name.stem, without_extension(path)} & taken
            if not stems and (shorter := name.stem.rpartition(".")[0]) in taken:
                stems = {shorter} if name.possible_tag else set()
            for stem in stems:
                self._best.setdefault(stem, (may_be_other_data(path), path))
            if not stems:
                self.alone.setdefault(name.stem, path)

    def for_media(self, path: str) -> str | None:
        """`talk.mp4.srt` comes before `talk.srt`, and that before `talk.mp4.json`."""
        found = filter(None, map(self._best.get, (path, without_extension(path))))
        return min(found, key=lambda best: best[0], default=(0, None))[1]


def without_media(caption_paths: Iterable[str], media_paths: Iterable[str]) -> dict[str, str]:
    """Stem -> best caption file, for the stems that no media file has."""
    return CaptionIndex(caption_paths, media_paths).alone


def _preference(path: str, name: CaptionName) -> tuple[bool, bool, int, int, int, str]:
    """Lowest is best. English leads, because the sponsor models learned from English."""
    unsure, tag, possible = may_be_other_data(path), name.tag, name.possible_tag
    # JSON that names a language is more likely a transcript than JSON that does not.
    untagged_first = not (tag or possible or unsure)
    ranks = (language_of(tag) == "en", tag.endswith("-orig"), untagged_first, tag, possible, True)
    rank = next(place for place, holds in enumerate(ranks) if holds)
    partial = name.mark == "forced"  # holds only the lines spoken in another language
    return unsure, partial, rank, CAPTION_EXTENSIONS.index(extension(path)), len(tag), path
