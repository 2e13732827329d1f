"""What a video's id or file name says about it."""

import re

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
