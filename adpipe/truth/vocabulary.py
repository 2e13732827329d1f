"""Tag vocabularies, and the English names of the Tencent tags."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from adpipe.errors import InputError
from adpipe.store.ids import extension
from adpipe.store.location import Location
from adpipe.truth.cells import SEPARATORS, clean_cell, heading, is_comment, is_total, split_line
from adpipe.truth.sheets import Layout, open_sheet
from adpipe.truth.text_files import read_text

_HEADINGS = ("tag", "tags", "tagname", "label", "labels", "labelname", "标签", "name")
_ID = re.compile(r"\d+(?:\.0+)?(?:[eE]\+\d+)?")


def read_vocabulary(location: Location) -> list[str]:
    """One tag a line, Tencent's `label_id.txt`, or a CSV with a `tag` column. In file order."""
    lines = [line.strip().rstrip(",;\t") for line in read_text(location).split("\n")]
    lines = [line for line in lines if line and not is_comment(line)]
    if _has_header(location, lines):
        with open_sheet(location, Layout({"tag": _HEADINGS}, ("tag",))) as sheet:
            names = [sheet.cell(cells, "tag") for _, cells in sheet.rows]
    else:
        names = _listed_names(location, lines)
    spellings: dict[str, str] = {}
    for name in filter(None, names):
        spellings.setdefault(folded(name), name)
    if not spellings:
        raise InputError(f"{location}: has no tags; write one on each line")
    return list(spellings.values())


def english_name(tag: str) -> str:
    """The English for a Tencent tag. Any other tag comes back as it is."""
    return _english().get(folded(tag), tag)


@lru_cache(maxsize=10_000)
def same_tag_key(tag: str) -> str:
    """Equal for a tag's Chinese and English names, in any letter case."""
    return folded(english_name(tag))


def distinct_tags(tags: Iterable[str]) -> dict[str, str]:
    """`same_tag_key` -> the first spelling."""
    spellings: dict[str, str] = {}
    for tag in tags:
        spellings.setdefault(same_tag_key(tag), tag)
    return spellings


def folded(tag: str) -> str:
    """Equal for spellings that differ in letter case, width, hyphens or spaces."""
    return " ".join(re.sub("[-_]", " ", unicodedata.normalize("NFKC", tag).casefold()).split())


@cache
def _english() -> dict[str, str]:
    lines = Path(__file__).with_name("tencent_tags.tsv").read_text("utf-8").splitlines()
    return {folded(chinese): english for chinese, english in (x.split("\t") for x in lines)}


def _has_header(location: Location, lines: list[str]) -> bool:
    """In a text file a lone word like "label" is a tag, unless it comes first."""
    is_sheet = extension(location.name) in ("csv", "tsv")
    for number, line in enumerate(lines[:5]):
        cells = [heading(cell) for cell in re.split(r"[\t,;|]", line)]
        if set(cells) & set(_HEADINGS) and (is_sheet or number == 0):
            return True
    return False


def _listed_names(location: Location, lines: list[str]) -> list[str]:
    beside_ids = [_name_beside_id(line) for line in lines]
    if sum(map(bool, beside_ids)) >= max(2, len(lines) / 2):
        first = next(number for number, name in enumerate(beside_ids) if name)  # below any title
        names = [name or line for name, line in zip(beside_ids, lines, strict=True)][first:]
        lines = [name for name in names if not is_total(name)]
    elif [line.rpartition(" ")[2] for line in lines] == [*map(str, range(len(lines)))]:
        # A number after a space is an id only if the lines count up: "Formula 1" is a tag.
        lines = [line.rpartition(" ")[0] for line in lines]
    elif len(lines) == 1 and not beside_ids[0] and not lines[0].startswith('"'):
        lines = re.split("[\t,;|，；、]", lines[0])
    else:
        lines = [name or line for name, line in zip(beside_ids, lines, strict=True)]
    for line in lines:
        if "\t" in line:
            raise InputError(f"{location}: {line!r} has several columns; head the tags' one `tag`")
    return [clean_cell(split_line(line, "\t")[0]) for line in lines if line]


def _name_beside_id(line: str) -> str | None:
    for separator in SEPARATORS:
        cells = [cell.strip() for cell in split_line(line, separator) if cell.strip()]
        names = [cell for cell in cells if not _ID.fullmatch(cell)]
        if len(cells) == 2 and len(names) == 1:
            return names[0]
    return None
