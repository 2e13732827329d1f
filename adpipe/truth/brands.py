"""The brands that a user wants named in sponsor reads."""

import re

from adpipe.errors import InputError
from adpipe.store.location import Location
from adpipe.truth.cells import clean_cell, heading, is_comment, split_line
from adpipe.truth.sheets import Layout, open_sheet
from adpipe.truth.text_files import read_text

_NAMES = ("brand", "brands", "brandname", "name", "sponsor", "advertiser")
_ALIASES = ("aliases", "alias", "spellings", "othernames")
_BETWEEN_NAMES = re.compile(r"[|;,\t｜；，、]")


def read_brands(location: Location) -> dict[str, list[str]]:
    """Name -> aliases, from `name, alias, alias` lines or a CSV with a `brand` column."""
    lines = [line.strip() for line in read_text(location).split("\n")]
    lines = [line for line in lines if line and not is_comment(line)]
    headed = any(heading(x) in _NAMES for line in lines[:5] for x in _BETWEEN_NAMES.split(line))
    rows = _sheet_rows(location) if headed else [_line_names(line) for line in lines]

    brands: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for name, *aliases in filter(None, rows):
        name = spellings.setdefault(name.casefold(), name)
        brands[name] = list(dict.fromkeys([*brands.get(name, []), *aliases]))
    if not brands:
        raise InputError(f"{location}: has no brands; write one on each line")
    return brands


def _line_names(line: str) -> list[str]:
    line = line.replace(": ", ", ", 1)
    separator = next((mark for mark in "\t;," if mark in line), ",")
    name, *aliases = split_line(line, separator)
    # Quotes keep a name like "Acme, Inc." whole.
    return _split(aliases, [name] if line.startswith('"') else _BETWEEN_NAMES.split(name))


def _split(aliases: list[str], first: list[str]) -> list[str]:
    names = [*first, *(name for cell in aliases for name in _BETWEEN_NAMES.split(cell))]
    return [" ".join(name.split()) for name in map(clean_cell, names) if name]


def _sheet_rows(location: Location) -> list[list[str]]:
    rows = []
    with open_sheet(location, Layout({"brand": _NAMES, "aliases": _ALIASES}, ("brand",))) as sheet:
        alias_columns = [
            index
            for index, name in enumerate(sheet.header)
            if heading(name).rstrip("0123456789") in _ALIASES
        ]
        for line, cells in sheet.rows:
            if not (name := sheet.cell(cells, "brand")):
                raise sheet.error(line, "names no brand")
            aliases = [cells[index] for index in alias_columns if index < len(cells)]
            rows.append(_split([*aliases, *sheet.overflow(cells)], [name]))
    return rows
