"""What a file's name says: its kind, its YouTube id, its language, and whose captions it holds."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from langcodes import Language, find, tag_is_valid

VIDEO_EXTENSIONS = frozenset(
    {"mp4", "m4v", "mov", "qt", "mkv", "webm", "avi", "divx", "flv", "f4v", "wmv", "asf", "ogv"}
    | {"ts", "m2ts", "mts", "m2t", "ps", "mpg", "mpeg", "m2v", "vob", "3gp", "3g2", "mxf", "dv"}
    | {"rm", "rmvb", "wtv", "y4m", "ivf"}
)
AUDIO_EXTENSIONS = frozenset(
    {"mp3", "mp2", "m4a", "m4b", "aac", "wav", "flac", "ogg", "oga", "opus", "wma", "aif", "aiff"}
    | {"ac3", "eac3", "amr", "caf", "mka", "weba"}
)
MEDIA_EXTENSIONS = VIDEO_EXTENSIONS | AUDIO_EXTENSIONS
CAPTION_EXTENSIONS = ("vtt", "json3", "srt", "ttml", "dfxp", "ass", "ssa", "json")  # best first

_ID = r"([A-Za-z0-9_-]{11})"
_IN_ADDRESS = re.compile(rf"(?:youtube\.com/(?:watch\?(?:\S*&)?v=|shorts/)|youtu\.be/){_ID}")
_IN_BRACKETS = re.compile(rf"\[{_ID}\]")
_WHOLE_NAME = re.compile(rf"{_ID}(?:\.|$)")

# Subtitle sites' own codes. Tagalog is kept apart from Filipino, as YouTube and Whisper keep it.
_OWN = {"chs": "zh", "cht": "zh", "pob": "pt", "tl": "tl", "tgl": "tl", "tagalog": "tl"}
_NO_LANGUAGE = re.compile(r"und|mul|mis|zxx|q[a-t][a-z]")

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


def extension(name: str) -> str:
    """In lower case, without the dot; empty if there is none."""
    stem, _, suffix = name.rpartition("/")[2].rpartition(".")
    return suffix.lower() if stem else ""


def without_extension(name: str) -> str:
    """Only a media or caption extension is dropped: "episode 1.5" stays whole."""
    suffix = extension(name)
    known = suffix in MEDIA_EXTENSIONS or suffix in CAPTION_EXTENSIONS
    return name.rpartition(".")[0] if known else name


def youtube_id(name: str) -> str | None:
    """The id in `TITLE [ID].EXT`, `ID.EXT`, a bare id or a YouTube address."""
    file_name = name.rpartition("/")[2]
    if bracketed := _IN_BRACKETS.findall(file_name):
        return bracketed[-1]
    found = _IN_ADDRESS.search(name) or _WHOLE_NAME.match(file_name)
    return found[1] if found else None


@lru_cache(maxsize=4096)
def language_of(tag: str | None) -> str | None:
    """Reads "en-US", "en_orig", "eng" and "English" as "en". None for what is no language."""
    word = first_subtag(tag or "")
    if word in _OWN or not word.isalpha() or _NO_LANGUAGE.fullmatch(word):
        return _OWN.get(word)
    if len(word) > 3:
        return _named(word)
    if not tag_is_valid(word):
        return None
    language = Language.get(word)
    return (language.prefer_macrolanguage() if len(word) == 3 else language).language


def first_subtag(tag: str) -> str:
    return re.split(r"[-_]", tag.strip().lower(), maxsplit=1)[0]


def _named(word: str) -> str | None:
    """By its name in English or in itself. `find` alone also takes "polished" for Polish."""
    try:
        language = Language.make(find(word).language)
    except LookupError:
        return None
    named = word == language.display_name().lower() or word == language.autonym().lower()
    return language.language if named else None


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
