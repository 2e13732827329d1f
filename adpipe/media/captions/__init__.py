"""Timed words from caption files and subtitle streams."""

import re
from collections.abc import Iterable
from dataclasses import replace

from adpipe.catalog.caption_names import split_caption_name
from adpipe.catalog.languages import language_of
from adpipe.errors import BadFile
from adpipe.media.captions.cues import Cue, json3_cues, text_cues
from adpipe.media.captions.spoken import spoken_cues
from adpipe.media.captions.timing import timed_words
from adpipe.media.records import WordChunk

# Twelve hours of YouTube's json3, the wordiest format, are about 15 MB.
MAX_CAPTION_BYTES = 64 << 20

_LANGUAGE_HEADER = re.compile(r"[\r\n]Language: *(\S+)", re.IGNORECASE)


def read_captions(data: bytes, name: str) -> WordChunk:
    """Reads WebVTT, SRT or json3, told apart by content. `name` gives the language tag."""
    if len(data) > MAX_CAPTION_BYTES:
        raise BadFile(f"{name}: caption file is over the limit of {MAX_CAPTION_BYTES >> 20} MB")
    text = data.decode("utf-8-sig", errors="replace").lstrip()
    if not text:
        raise BadFile(f"{name}: caption file is empty")
    try:
        cues = json3_cues(text) if text.startswith("{") else text_cues(text)
    except BadFile as error:
        raise BadFile(f"{name}: {error}") from None
    declared = _LANGUAGE_HEADER.search(text[:1000].partition("-->")[0])
    language = language_of(declared and declared[1]) or split_caption_name(name).tag
    chunk = words_from_cues(cues, language, "captions")
    if "\ufffd" in text:
        return replace(chunk, warning=f"{name}: letters were lost; save the file as UTF-8")
    return chunk


def words_from_cues(cues: Iterable[Cue], language: str | None, source: str) -> WordChunk:
    """Cues are (start_s, end_s, text with markup), in any order. `language` is any spelling."""
    start_s, end_s, words = timed_words(spoken_cues(cues))
    return WordChunk(start_s, end_s, words, language_of(language), source)
