"""The brands that a user wants named in sponsor reads."""

import re
from collections.abc import Iterable, Mapping
from itertools import compress

from adpipe.errors import InputError
from adpipe.inputs.list_cells import names_in
from adpipe.inputs.sheets import Layout, filled, heading, open_sheet
from adpipe.inputs.text_files import listed_names
from adpipe.store.location import Location

_NAMES = "brand brands brandname name sponsor advertiser"
_ALIASES = "aliases alias alias1 spellings othernames"
_LAYOUT = Layout({"brand": _NAMES, "aliases": _ALIASES}, ("brand",), is_list=True, parted=bool)

BrandList = Iterable[str] | Mapping[str, Iterable[str]]  # names, or each name with its aliases


def read_brands(location: Location) -> dict[str, list[str]]:
    """Name -> aliases, from `name, alias, alias` lines or a sheet with a `brand` column."""
    rows = []
    with open_sheet(location, _LAYOUT) as sheet:
        aliased = [heading(name).rstrip("0123456789") in _ALIASES.split() for name in sheet.header]
        for cells in sheet:
            name = sheet.cell(cells, "brand")
            names = filled([name] if sheet.header else re.split(": |[｜；，、]", name))
            if not names:
                raise ValueError("names no brand")
            others = [*compress(cells, aliased), *sheet.overflow(cells)]
            names += filled(names_in("|".join(others)))
            rows.append([" ".join(name.split()) for name in names])
    if not rows:
        raise InputError(f"{location}: has no brands; write one on each line")
    return _gathered(rows)


def given_brands(brands: str | BrandList) -> dict[str, list[str]]:
    """From a file's path, or a program's list."""
    if isinstance(brands, str):
        return read_brands(Location.of(brands))
    names = listed_names("brands", brands)
    aliases = brands.values() if isinstance(brands, Mapping) else [()] * len(names)
    return _gathered(
        [name, *listed_names(f"brands: the aliases of {name}", own or (), may_be_empty=True)]
        for name, own in zip(names, aliases, strict=True)
    )


def _gathered(rows: Iterable[list[str]]) -> dict[str, list[str]]:
    brands: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for name, *aliases in rows:
        name = spellings.setdefault(name.casefold(), name)
        brands[name] = list(dict.fromkeys([*brands.get(name, []), *aliases]))
    return brands
