"""The two kinds of export: one file for the catalog, or one for each video."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from adpipe.errors import InputError
from adpipe.lazy import resolve
from adpipe.outputs.exports import FORMATS
from adpipe.outputs.exports.file_names import file_names
from adpipe.outputs.folder import File, write_folder
from adpipe.outputs.media_links import MediaLinks
from adpipe.outputs.videos import Video, read_videos
from adpipe.store.location import Location
from adpipe.store.tables import Tables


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
    tables = Tables(root)
    links = MediaLinks(tables.require_whole().catalog, base_url)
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
