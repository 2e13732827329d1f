"""Opens the files that users write, and words what is wrong with them."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TextIO

import chardet

from adpipe.errors import InputError
from adpipe.store.ids import extension
from adpipe.store.location import Location

if TYPE_CHECKING:
    import pyarrow

# Among all that chardet knows, a short Western list passes for a DOS or Macintosh code page.
_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    "gb18030", "big5hkscs", "euc-jp", "koi8-r", "iso8859-2", "iso8859-5",
)  # fmt: skip
# chardet weighs a file's first 16 kB, where paths and times would drown the few letters that tell.
_PLAIN_RUN = re.compile(rb"([\t-~]{4})[\t-~]+([\t-~]{4})")


@contextmanager
def open_text(location: Location) -> Iterator[TextIO]:
    if extension(location.name) in ("xlsx", "xls", "ods", "numbers"):
        raise InputError(f"{location}: is a workbook; save it as CSV (UTF-8)")
    _require_file(location)
    with io.TextIOWrapper(location.open(), encoding="utf-8-sig") as file:
        try:
            yield file
        except UnicodeDecodeError:
            advice = 'save it as UTF-8 (in Excel, "CSV UTF-8")'
            raise InputError(f"{location}: not UTF-8 text; {advice}") from None


def decode_text(data: bytes) -> str:
    """Without byte-order marks, of which files that were joined have several."""
    sample = _PLAIN_RUN.sub(rb"\1 \2", data)
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)
    return data.decode(found["encoding"] or "utf-8", errors="replace").replace("\ufeff", "")


def read_text(location: Location) -> str:
    with open_text(location) as file:
        return file.read()


def is_json(location: Location) -> bool:
    if extension(location.name) in ("csv", "tsv", "parquet"):
        return False
    with open_text(location) as file:
        start = file.read(1000).lstrip()
    return start.startswith(("{", "[")) or extension(location.name) == "json"


def parse_json(
    location: Location, text: str, pairs: Callable[[list[tuple[str, Any]]], Any] | None = None
) -> Any:
    if not text.strip():
        raise InputError(f"{location}: is empty")
    try:
        return json.loads(text, object_pairs_hook=pairs)
    except json.JSONDecodeError as error:
        raise InputError(f"{location}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{location}: {error}") from None


def read_parquet(location: Location, columns: list[str] | None = None) -> "pyarrow.Table":
    import pyarrow as pa
    import pyarrow.parquet as pq

    _require_file(location)
    try:
        return pq.ParquetFile(pa.BufferReader(location.read())).read(columns)
    except (pa.ArrowException, OSError):
        raise InputError(f"{location}: not a Parquet file, or a damaged one") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelled word; empty if nothing is near."""
    near = get_close_matches(word, list(known), n=1)
    return f"; did you mean {near[0]!r}?" if near else ""


def _require_file(location: Location) -> None:
    if location.stat() is None:
        raise InputError(f"{location}: no such file")
