"""The two kinds of export: one file for the catalog, or one for each video."""

import io
import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from adpipe.errors import InputError
from adpipe.inputs.file_names import without_extension
from adpipe.lazy import resolve
from adpipe.outputs.exports import FORMATS
from adpipe.outputs.folder import File, write_folder
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.videos import Video, read_videos
from adpipe.store.formats import digest
from adpipe.store.location import Location
from adpipe.store.tables import Tables
from adpipe.tasks.tables import open_tables

# File systems take 255 bytes a name and S3 1,024 a key; a suffix and a hash must still fit.
_LONGEST_NAME_BYTES = 232
_LONGEST_PATH_BYTES = 700
_UNSAFE = re.compile(r"[\x00-\x1f\\]|^\.\.$")


@dataclass(frozen=True)
class CatalogFormat:
    table_names: tuple[str, ...]
    render: Callable[[Iterable[Video]], Iterable[str]]  # the file, piece by piece
    every_tag: bool = False


@dataclass(frozen=True)
class VideoFormat:
    table_names: tuple[str, ...]
    render: Callable[[Video, MediaLinks], str | None]  # None where there is nothing to say
    suffix: str


def export(name: str, root: Location, out: Location, base_url: str | None = None) -> int:
    """Returns the number of files written."""
    tables = open_tables(root)
    links = MediaLinks(tables.require_whole()["catalog"], base_url)
    chosen: CatalogFormat | VideoFormat = resolve(FORMATS[name])
    if isinstance(chosen, VideoFormat):
        return write_folder(out, name, _video_files(chosen, tables, links))
    if out.is_local and os.path.isdir(out.url):
        raise InputError(f"{out}: is a folder, and {name} is one file; give --out a file name")
    content = io.BytesIO()
    for piece in chosen.render(read_videos(tables, chosen.table_names, chosen.every_tag)):
        content.write(piece.encode())
    out.write(content.getvalue())
    return 1


def _video_files(chosen: VideoFormat, tables: Tables, links: MediaLinks) -> Iterator[File]:
    names = file_names(tables.read("videos", ["video_id"])["video_id"].to_pylist(), chosen.suffix)
    for video in read_videos(tables, chosen.table_names):
        # A run that is publishing now may have added the video since the names were chosen.
        if video.video_id in names and (text := chosen.render(video, links)):
            yield names[video.video_id], text.encode()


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
