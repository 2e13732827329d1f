"""JSON documents, their format versions, and the hashes that name stored things."""

import hashlib
import json
import re
from typing import Any

from adpipe.errors import Damaged, InputError
from adpipe.store.location import Location

FORMAT_VERSION = 1


def digest(*parts: Any) -> str:
    """A stable 96-bit name for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def is_digest(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{24}", text))


def write_document(location: Location, document: dict[str, Any], indent: int | None = 1) -> None:
    text = json.dumps({"format": FORMAT_VERSION, **document}, indent=indent, ensure_ascii=False)
    location.write(f"{text}\n".encode(errors="backslashreplace"))


def document_in(folder: Location, name: str) -> dict[str, Any] | None:
    """As `read_document`, for a path from the user, which may be a file's."""
    return None if folder.is_local and folder.stat() else read_document(folder / name)


def read_document(location: Location) -> dict[str, Any] | None:
    """None if there is no such file."""
    try:
        document: dict[str, Any] = json.loads(location.read())
        version = document.pop("format")
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Damaged(f"{location}: damaged, or not written by adpipe") from None
    if version != FORMAT_VERSION:
        raise InputError(
            f"{location}: has format {version}, and this adpipe reads format {FORMAT_VERSION}. "
            "Upgrade adpipe."
        )
    return document
