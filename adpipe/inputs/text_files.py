"""Opens the files that users write, and words what is wrong with them."""

import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import chardet

from adpipe.errors import InputError
from adpipe.inputs.file_names import extension, youtube_id
from adpipe.privacy import identity, redact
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
_SAMPLE_BYTES = 16 << 20  # a larger file is streamed, in the encoding of this much of it


def decode_text(data: bytes) -> str:
    """Without byte-order marks, of which files that were joined have several."""
    return data.decode(_encoding(data), errors="replace").replace("\ufeff", "")


def _encoding(data: bytes) -> str:
    sample = _PLAIN_RUN.sub(rb"\1 \2", data)
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)
    return (found["encoding"] or "utf-8").replace("ascii", "utf-8")


def read_text(location: Location) -> str:
    with open_lines(location) as lines:
        return "".join(lines)


@contextmanager
def open_lines(location: Location) -> Iterator[Iterator[str]]:
    start = _read_start(location, _SAMPLE_BYTES)
    source = io.BytesIO(start) if len(start) < _SAMPLE_BYTES else location.open()
    with io.TextIOWrapper(source, _encoding(start), errors="replace") as file:
        yield (line.replace("\ufeff", "") for line in file)


def file_form(location: Location) -> str:
    """One of "parquet", "workbook", "json" and "text"."""
    start, suffix = _read_start(location, 1000), extension(location.name)
    if suffix == "parquet" or start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return "parquet" if suffix == "parquet" else "workbook"
    bracketed = decode_text(start).lstrip().startswith(("{", "["))
    return "json" if suffix == "json" or (bracketed and suffix not in ("csv", "tsv")) else "text"


def parse_json(location: Location, text: str) -> Any:
    if not text.strip():
        raise InputError(f"{location}: is empty")
    try:
        return json.loads(text, object_pairs_hook=_unique_keys)
    except json.JSONDecodeError as error:
        raise InputError(f"{location}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{location}: {error}") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers keep the last of two equal keys, which would lose a video's rows."""
    if len(values := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{video_name(key)!r} is given twice")
    return values


def read_parquet(location: Location, columns: list[str] | None = None) -> "pyarrow.Table":
    import pyarrow as pa
    import pyarrow.parquet as pq

    _require_file(location)
    try:
        return pq.ParquetFile(pa.BufferReader(location.read())).read(columns)
    except (pa.ArrowException, OSError):
        raise InputError(f"{location}: not a Parquet file, or a damaged one") from None


def listed_names(what: str, given: Any, may_be_empty: bool = False) -> list[str]:
    """A program's list, where a file would do too. Each item is one name, commas and all."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"{what}: each is a name, as text, not {quoted(name)}")
    if not names and not may_be_empty:
        raise InputError(f"{what}: the list is empty; pass None to leave it out")
    return [" ".join(name.split()) for name in names]


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelled word; empty if nothing is near."""
    near = get_close_matches(word, list(known), n=1)
    return f"; did you mean {near[0]!r}?" if near else ""


def quoted(value: object) -> str:
    """A user's value, for a message. It ends where an address begins, which may hold a secret."""
    text, mark, _ = repr(value).partition("://")
    return f"{text}://..." if mark else text


def video_name(name: str) -> str:
    """A file's name for a video, fit to be printed. Different addresses stay different."""
    name = name.strip()
    if not (web := re.search("https?://", name, re.IGNORECASE)):
        return redact(name)
    if "youtube.com/watch?" in name and (found := youtube_id(name)):
        return f"https://www.youtube.com/watch?v={found}"
    return name[: web.start()] + identity(name[web.start() :])


def _read_start(location: Location, size: int) -> bytes:
    _require_file(location)
    # Buffered, because one read from a web server gives only what has arrived.
    with io.BufferedReader(location.open()) as file:  # type: ignore[type-var]
        return file.read(size)


def _require_file(location: Location) -> None:
    if location.stat() is None:
        is_there = location.is_local and os.path.exists(location.url)
        cause = "is a folder or a pipe; give a file" if is_there else "no such file"
        raise InputError(f"{location}: {cause}")
