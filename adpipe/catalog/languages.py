"""Language tags, as file names, subtitle streams and transcripts spell them."""

import re
from functools import lru_cache

from langcodes import Language, find, tag_is_valid

# Subtitle sites' own codes. Tagalog is kept apart from Filipino, as YouTube and Whisper keep it.
_OWN = {"chs": "zh", "cht": "zh", "pob": "pt", "tl": "tl", "tgl": "tl", "tagalog": "tl"}
_NO_LANGUAGE = re.compile(r"und|mul|mis|zxx|q[a-t][a-z]")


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
