"""Finds many named files with few requests: by listing their folders."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import filterfalse

from adpipe.catalog.caption_names import CaptionIndex, is_caption
from adpipe.store.ids import MEDIA_EXTENSIONS, extension
from adpipe.store.location import Listed, Location

_THREADS = 16
# With more folders than this in a bucket, as when each video has its own, their parents are
# listed instead: a request then brings a thousand files, not one.
_MOST_PREFIXES = 100
_BUCKET_DEPTH = "s3://bucket".count("/")


class Lookup:
    """The given files and the caption files beside them."""

    def __init__(self, locations: Iterable[Location]) -> None:
        named = set(locations)
        self._unlisted: dict[str, str] = {}
        # A web server lists nothing, so each of its files costs a request.
        web = {file for file in named if file.is_web}
        parents = {file.url.rpartition("/")[0] or "/" for file in named - web}

        # One file's captions begin as it does, so its folder need not be listed whole.
        prefix = next(iter(named)).name.partition(".")[0] if len(named) == 1 else ""

        def relevant_files(listing: tuple[str, bool]) -> list[Listed]:
            found, gaps = Location(listing[0]).survey(recursive=listing[1], prefix=prefix)
            self._unlisted.update((gap.url, gap.cause) for gap in gaps)
            return [file for file in found if file.location in named or _may_pair(file)]

        with ThreadPoolExecutor(_THREADS) as pool:
            listed = [f for found in pool.map(relevant_files, _listings(parents)) for f in found]
            fetched = [file for file in pool.map(Location.stat, web) if file]
        self._files = {file.location.url: file for file in (*listed, *fetched)}
        urls = [file.location.url for file in listed]
        self._captions = CaptionIndex(filter(is_caption, urls), filterfalse(is_caption, urls))

    def file(self, location: Location) -> Listed | None:
        return self._files.get(location.url)

    def why_absent(self, location: Location) -> str:
        causes = (self._unlisted.get(place.url) for place in (location, location.parent))
        return next(filter(None, causes), "no such file")

    def captions_beside(self, media: Location) -> Listed | None:
        return self._files.get(self._captions.for_media(media.url) or "")


def _may_pair(file: Listed) -> bool:
    """Media that is not named counts too: `part.one.srt` may be `part.one.mp4`'s."""
    return is_caption(file.location.url) or extension(file.location.url) in MEDIA_EXTENSIONS


def _listings(folders: set[str]) -> list[tuple[str, bool]]:
    """(folder, recursive) pairs that cover the folders."""
    local = {folder for folder in folders if folder.startswith("/")}
    remote = folders - local
    depth = max((folder.count("/") for folder in remote), default=0)
    widened: set[str] = set()
    while len(remote) > _MOST_PREFIXES and depth > _BUCKET_DEPTH:
        deepest = {folder for folder in remote if folder.count("/") == depth}
        parents = {folder.rpartition("/")[0] for folder in deepest}
        remote, widened, depth = (remote - deepest) | parents, widened | parents, depth - 1
    return [(folder, folder in widened) for folder in sorted(local | remote)]
