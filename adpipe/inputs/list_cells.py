"""Several names in one cell of a sheet. The report's tags.js follows the same rules."""

import re
from collections.abc import Callable, Iterable, Iterator

NO_VALUE = frozenset({"", "-", "–", "—", "n/a", "na", "#n/a", "none", "null", "nan"})
_BARS, _COMMAS = "|｜\t\n", ",;，；、"
_QUOTED = re.compile(rf'(?<![^{_BARS}{_COMMAS}]) *"((?:[^"]|"")+)" *(?![^{_BARS}{_COMMAS}])')
_SPECIAL = re.compile(f'[{_BARS}{_COMMAS}"]')


def cell_of(names: Iterable[str]) -> str:
    """Quotes keep a name whole, and keep one such as "none" from being read as an empty cell."""

    def written(name: str) -> str:
        is_plain = not _SPECIAL.search(name) and name.lower() not in NO_VALUE
        return name if is_plain else '"' + name.replace('"', '""') + '"'

    return "|".join(map(written, filter(None, names)))


def names_in(cell: str, is_known: Callable[[str], bool] = lambda name: False) -> Iterator[str]:
    """A name in quotes may hold any separator, and a known one a comma without them."""
    for number, piece in enumerate(_QUOTED.split(cell)):
        if number % 2:
            yield piece.replace('""', '"')
            continue
        for part in re.split(f"[{_BARS}]", piece):
            yield from [part] if is_known(part) else re.split(f"[{_COMMAS}]", part)
