"""The brands that a user wants named in sponsor reads."""

import re
from itertools import compress

from adpipe.errors import InputError
from adpipe.inputs.sheets import Layout, filled, heading, open_sheet
from adpipe.store.location import Location

_NAMES = "brand brands brandname name sponsor advertiser"
_ALIASES = "aliases alias alias1 spellings othernames"
_LAYOUT = Layout({"brand": _NAMES, "aliases": _ALIASES}, ("brand",), is_list=True, parted=bool)


def read_brands(location: Location) -> dict[str, list[str]]:
    """Name -> aliases, from `name, alias, alias` lines or a sheet with a `brand` column."""
    brands: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    with open_sheet(location, _LAYOUT) as sheet:
        aliased = [heading(name).rstrip("0123456789") in _ALIASES.split() for name in sheet.header]
        for cells in sheet:
            name = sheet.cell(cells, "brand")
            names = filled([name] if sheet.header else re.split(": |[｜；，、]", name))
            if not names:
                raise ValueError("names no brand")
            others = [*compress(cells, aliased), *sheet.overflow(cells)]
            names += filled(re.split("[|;,\t\n｜；，、]", "|".join(others)))
            name, *aliases = (" ".join(name.split()) for name in names)
            name = spellings.setdefault(name.casefold(), name)
            brands[name] = list(dict.fromkeys([*brands.get(name, []), *aliases]))
    if not brands:
        raise InputError(f"{location}: has no brands; write one on each line")
    return brands
