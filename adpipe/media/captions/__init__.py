"""Timed words from caption files and subtitle streams."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from adpipe.errors import BadFile
from adpipe.inputs.file_names import CaptionName, language_of, may_be_other_data, split_caption_name
from adpipe.inputs.text_files import decode_text
from adpipe.media.captions.cues import MAX_CUES, Cue, check_count, text_captions
from adpipe.media.captions.json_transcripts import NotATranscript, json_captions
from adpipe.media.captions.spoken import spoken_cues
from adpipe.media.captions.timing import mended, timed_words
from adpipe.media.chunks import MAX_DURATION_S, WordChunk

__all__ = ["NotATranscript", "check_size", "read_captions", "words_from_cues"]

# Twelve hours of quick talk are 180,000 words of 800,000 letters. As YouTube's json3 they are
# about 15 MB, and as a transcript with facts about each word up to 50 MB.
MAX_CAPTION_BYTES, MAX_JSON_BYTES = 32 << 20, 64 << 20
MAX_WORDS, MAX_LETTERS = 250_000, 1_500_000
_MOST_MARKED_UP = 16_000_000  # characters in cues, before they are cleaned
# Of the three-letter codes of major languages, those that a file's name more often has as words.
_EVERYDAY = (
    "arm ave bak bis cos div fry geo hat her ice kin mac mar may ori pan run san sun ton vol"
)
_SAMPLED_WORDS = 400


def check_size(size: int, name: str) -> None:
    unsure = may_be_other_data(name)
    if size > (limit := MAX_JSON_BYTES if unsure else MAX_CAPTION_BYTES):
        raise (NotATranscript if unsure else BadFile)(f"{name}: over the limit of {limit >> 20} MB")


def read_captions(data: bytes, name: str) -> WordChunk:
    """The format is told by content. `name` gives the language, where the file does not."""
    check_size(len(data), name)
    text = decode_text(data).lstrip()
    is_json = text.startswith(("{", "[")) and not text[1:2].isalpha()  # not "[Script Info]"
    try:
        if not text and not may_be_other_data(name):
            raise BadFile("caption file is empty")
        captions = (json_captions if is_json or may_be_other_data(name) else text_captions)(text)
        chunk = words_from_cues(captions.cues, captions.language, "captions")
    except BadFile as error:
        raise type(error)(f"{name}: {error}") from None
    faults = (chunk.warning, "some letters are damaged" if "\ufffd" in text else None)
    return replace(
        chunk,
        language=chunk.language or _tagged_language(split_caption_name(name), chunk.words),
        warning="; ".join(f"{name}: {fault}" for fault in faults if fault) or None,
    )


def words_from_cues(cues: Iterable[Cue], language: str | None, source: str) -> WordChunk:
    """Cues are (start_s, end_s, text with markup), in any order. `language` is any spelling."""
    listed = list(islice(cues, MAX_CUES + 1))
    check_count(len(listed), MAX_CUES, "cues")
    check_count(sum(len(cue[2]) for cue in listed), _MOST_MARKED_UP, "characters in its cues")
    listed, warning = mended(listed)
    start_s, end_s, words = timed_words(spoken_cues(listed), MAX_WORDS)
    check_count(sum(map(len, words)), MAX_LETTERS, "letters")
    if words and end_s[-1] > MAX_DURATION_S + 1:
        raise BadFile(f"longer than the limit of {MAX_DURATION_S // 3600} hours")
    return WordChunk(start_s, end_s, words, language_of(language), source, warning=warning)


def _tagged_language(name: CaptionName, words: Sequence[str]) -> str | None:
    """A tag that may be a mere word, as in `notes.new.srt`, must be borne out by the words."""
    language = language_of(name.tag or name.possible_tag)
    everyday = name.possible_tag in _EVERYDAY.split()
    if name.tag or not language or (len(language) == 2 and not everyday):
        return language
    import py3langid

    sample = " ".join(words[:: len(words) // _SAMPLED_WORDS + 1]).lower()
    return language if py3langid.classify(sample)[0] == language else None
