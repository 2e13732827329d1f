"""Turns video ids into paths below a folder: as like the id as can be, and never shared."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate

from adpipe.store.formats import digest
from adpipe.store.ids import without_extension

# File systems take 255 bytes a name and S3 1,024 a key; a suffix and a hash must still fit.
_LONGEST_NAME_BYTES = 232
_LONGEST_PATH_BYTES = 700
_UNSAFE = re.compile(r"[\x00-\x1f\\]|^\.\.$")


def file_names(video_ids: Iterable[str], suffix: str) -> dict[str, str]:
    """`a/b.mp4` gets `a/b.edl`; if that is contested, `a/b.mp4.edl`; then a hash is added."""
    paths = {video_id: _safe_path(video_id) for video_id in video_ids}
    taken = {_folded(folder) for path in paths.values() for folder in _folders(path)}
    names: dict[str, str] = {}
    attempt = 0
    while len(names) < len(paths):
        wanted = {
            video_id: _stem(path, video_id, attempt) + suffix
            for video_id, path in paths.items()
            if video_id not in names
        }
        claims = Counter(map(_folded, wanted.values()))
        free = {name for name, count in claims.items() if count == 1} - taken
        names |= {video_id: name for video_id, name in wanted.items() if _folded(name) in free}
        taken |= claims.keys()
        attempt += 1
    return names


def _stem(path: str, video_id: str, attempt: int) -> str:
    if attempt == 0:
        return without_extension(path)
    return path if attempt == 1 else f"{path}-{digest(video_id, attempt)[:8]}"


def _safe_path(video_id: str) -> str:
    written = video_id.split("://", 1)[-1].split("/")
    parts = [_shortened(_UNSAFE.sub("_", part)) for part in written if part not in ("", ".")]
    path = "/".join(parts) or "_"
    return path if len(path.encode()) <= _LONGEST_PATH_BYTES else parts[-1]


def _shortened(name: str) -> str:
    return name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")


def _folders(path: str) -> Iterator[str]:
    return accumulate(path.split("/")[:-1], posixpath.join)


def _folded(name: str) -> str:
    """As a Mac compares names."""
    return unicodedata.normalize("NFC", name).casefold()
