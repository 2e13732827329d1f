"""A catalog's entries, the patterns that choose them, and the finding of their files."""

import fnmatch
import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import accumulate, filterfalse

from adpipe.inputs.file_names import MEDIA_EXTENSIONS, CaptionIndex, extension, is_caption
from adpipe.store.location import Listed, Location

_THREADS = 16
# With more folders than this in a bucket, as when each video has its own, their parents are
# listed instead: a request then brings a thousand files, not one.
_MOST_PREFIXES = 100
_BUCKET_DEPTH = "s3://bucket".count("/")


@dataclass(frozen=True, slots=True)
class Entry:
    """It has media, captions or both, unless it has a `problem`."""

    video_id: str
    uri: str  # with no password or signed query
    media: Listed | None = None
    captions: Listed | None = None
    tasks: tuple[str, ...] | None = None  # the manifest's column; None for every task
    columns: Mapping[str, str] = field(default_factory=dict)  # the manifest's other columns
    problem: str | None = None  # fails this video, not the run

    @property
    def file(self) -> Listed | None:
        """The one that is the video: its media, or else its captions."""
        return self.media or self.captions

    @property
    def files(self) -> list[Listed]:
        return [file for file in (self.media, self.captions) if file]


@dataclass(frozen=True)
class Catalog:
    entries: list[Entry]  # sorted by id
    ignored: int  # files, or a manifest's rows, that are part of no entry
    unlisted: Mapping[str, str] = field(default_factory=dict)  # path -> why it could not be seen

    def may_hide(self, uri: str) -> bool:
        """What could not be listed is not gone."""
        folders = accumulate(uri.split("/"), lambda folder, name: f"{folder}/{name}")
        return bool(self.unlisted) and any(folder in self.unlisted for folder in folders)


def as_text(name: object) -> str:
    """Valid UTF-8 for any file name: an undecodable byte is spelled `\\xe9`."""
    return str(name).encode(errors="surrogateescape").decode(errors="backslashreplace")


class PathFilter:
    """A pattern matches a whole path, its file name, or a folder in it, in any letter case."""

    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._include = _any_of(include)
        self._exclude = _any_of(exclude)

    def excludes(self, path: str) -> bool:
        return bool(self._exclude and self._exclude.match(f"/{path}"))

    def keeps(self, *names: str) -> bool:
        """`names` are one video's: its path, and a manifest's id for it."""
        included = not self._include or any(self._include.match(f"/{name}") for name in names)
        return included and not any(map(self.excludes, names))


def _any_of(patterns: Sequence[str]) -> re.Pattern[str] | None:
    cores = [pattern.removeprefix("./").replace("**/", "*").strip("/") for pattern in patterns]
    # "[" also stands for itself, since yt-dlp puts it in every name.
    cores += [core.replace("[", "[[]") for core in cores if "[" in core]
    globs = [glob for core in cores for glob in (f"*/{core}", f"*/{core}/*")]
    return re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE) if globs else None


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
