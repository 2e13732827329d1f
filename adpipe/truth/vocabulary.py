"""Tag vocabularies, and the English names of the Tencent tags."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from adpipe.errors import InputError
from adpipe.store.ids import extension
from adpipe.store.location import Location
from adpipe.truth.sheets import Layout, clean_cell, heading, open_sheet, split_line
from adpipe.truth.text_files import read_text

_HEADINGS = ("tag", "tags", "tagname", "label", "labels", "labelname", "标签", "name")
_NUMBERED = re.compile(r"(.*[^\s,;|])(\s*[\t,;|]\s*| +)(\d{1,9})")


def read_vocabulary(location: Location) -> list[str]:
    """One tag a line, Tencent's `label_id.txt`, or a CSV with a `tag` column. In file order."""
    lines = [line.strip().rstrip(",;\t") for line in read_text(location).split("\n")]
    lines = [line for line in lines if line and line != "#" and not line.startswith("# ")]
    if _has_header(location, lines):
        with open_sheet(location, Layout({"tag": _HEADINGS}, ("tag",))) as sheet:
            names = [sheet.cell(cells, "tag") for _, cells in sheet.rows]
    else:
        names = [_unquoted(location, name) for name in _without_ids(lines)]
    spellings: dict[str, str] = {}
    for name in filter(None, names):
        spellings.setdefault(_folded(name), name)
    if not spellings:
        raise InputError(f"{location}: has no tags; write one on each line")
    return list(spellings.values())


def english_name(tag: str) -> str:
    """The English for a Tencent tag. Any other tag comes back as it is."""
    return _english().get(_folded(tag), tag)


@lru_cache(maxsize=10_000)
def same_tag_key(tag: str) -> str:
    """Equal for a tag's Chinese and English names, in any letter case."""
    return _folded(english_name(tag))


def distinct_tags(tags: Iterable[str]) -> dict[str, str]:
    """`same_tag_key` -> the first spelling."""
    spellings: dict[str, str] = {}
    for tag in tags:
        spellings.setdefault(same_tag_key(tag), tag)
    return spellings


def _folded(tag: str) -> str:
    return " ".join(re.sub("[-_]", " ", unicodedata.normalize("NFKC", tag).casefold()).split())


@cache
def _english() -> dict[str, str]:
    lines = Path(__file__).with_name("tencent_tags.tsv").read_text("utf-8").splitlines()
    return {_folded(chinese): english for chinese, english in (x.split("\t") for x in lines)}


def _has_header(location: Location, lines: list[str]) -> bool:
    """In a text file a lone word like "label" is a tag, unless it comes first."""
    is_sheet = extension(location.name) in ("csv", "tsv")
    for number, line in enumerate(lines[:5]):
        cells = [heading(cell) for cell in re.split(r"[\t,;|]", line)]
        if set(cells) & set(_HEADINGS) and (is_sheet or number == 0):
            return True
    return False


def _without_ids(lines: list[str]) -> list[str]:
    """A number after a space is an id only if the lines count up: "Formula 1" is a tag."""
    found = [match for line in lines if (match := _NUMBERED.fullmatch(line))]
    if len(found) == len(lines) and sorted(int(m[3]) for m in found) == [*range(len(lines))]:
        return [match[1] for match in found]
    ids = {match[0]: match[1] for match in found if match[2].strip(" ")}
    return [ids.get(line, line) for line in lines]


def _unquoted(location: Location, name: str) -> str:
    if "\t" in name:
        raise InputError(f"{location}: {name!r} has several columns; head the tags' column `tag`")
    return clean_cell(split_line(name, "\t")[0])
