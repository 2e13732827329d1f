"""Tag vocabularies, and the English names of the Tencent tags."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from adpipe.errors import InputError
from adpipe.inputs.sheets import Layout, Sheet, filled, is_total, open_sheet
from adpipe.inputs.text_files import listed_names
from adpipe.store.location import Location

_HEADINGS = "tag tags tagname label labels labelname 标签 name"
_ID = re.compile(r"\d+(?:\.0+)?(?:[eE]\+\d+)?")


def _has_id(cells: list[str]) -> bool:
    return len(cells) == 2 and any(map(_ID.fullmatch, cells))


_LAYOUT = Layout({"tag": _HEADINGS, "id": "id index"}, ("tag",), is_list=True, parted=_has_id)


def read_vocabulary(location: Location) -> list[str]:
    """One tag a line, Tencent's `label_id.txt`, or a sheet with a `tag` column. In file order."""
    with open_sheet(location, _LAYOUT) as sheet:
        headed = (_headed_name(sheet, cells) for cells in sheet)
        tags = _first_spellings(headed if sheet.header else _listed_names(location, sheet))
    if not tags:
        raise InputError(f"{location}: has no tags; write one on each line")
    return tags


def given_vocabulary(tags: str | Iterable[str]) -> list[str]:
    """From a file's path, or a program's list."""
    if isinstance(tags, str):
        return read_vocabulary(Location.of(tags))
    return _first_spellings(listed_names("tags", tags))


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


def _first_spellings(names: Iterable[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(folded(name), name)
    return list(spellings.values())


def _headed_name(sheet: Sheet, cells: list[str]) -> str:
    sheet.require_fit(cells)
    if not (name := sheet.cell(cells, "tag")):
        raise ValueError("names no tag")
    return name


def _listed_names(location: Location, sheet: Sheet) -> list[str]:
    rows = [filled(cells) for cells in sheet]
    numbered = [*filter(_has_id, rows)]
    ids_lead = sum(bool(_ID.fullmatch(cells[0])) for cells in numbered) > len(numbered) / 2
    if len(numbered) >= max(2, len(rows) / 2) and rows[0] != numbered[0]:
        if numbered[0][not ids_lead].strip("0."):
            raise InputError(f"{location}: its first line has no id; begin a title with '# '")
        rows = rows[rows.index(numbered[0]) :]  # no tag comes before number 0
    if len(rows) == 1 and not numbered:
        return filled(re.split("[\t,;|，；、]", "|".join(rows[0])))
    if any(not _has_id(cells) and "\t" in "\t".join(cells) for cells in rows):
        raise InputError(f"{location}: has several columns; head the tags' one `tag`")
    rows = [row for row in rows if not (ids_lead and _has_id(row) and is_total(row[0]))]
    names = [cells[-1 if ids_lead and _ID.fullmatch(cells[0]) else 0] for cells in rows]
    # A number after a space is an id only if the lines count up: "Formula 1" is a tag.
    parts = [name.rpartition(" ") for name in names]
    counted = all(tag and end == str(number) for number, (tag, _, end) in enumerate(parts))
    return [tag.strip() for tag, _, _ in parts] if counted else names
