"""A path on local disk or in object storage, with atomic writes and retries."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

from adpipe.errors import Archived, InputError, StorageError
from adpipe.privacy import WEB, escaped, identity, redact, without_secrets
from adpipe.store import listings
from adpipe.store.listings import ANSWERS, filesystem, remote_faults, retried

T = TypeVar("T")

TEMPORARY_SUFFIX = ".adpipe-tmp"
_BLOCK_BYTES = 8 << 20


@dataclass(frozen=True, slots=True)
class Listed:
    """A file as a listing shows it. `version` is its etag or modification time, if it has one."""

    location: Location
    size: int
    version: str
    modified: float
    archived: bool = False  # and not restored

    @property
    def stamp(self) -> str:
        """Changes whenever the file does, provided that it has a version."""
        return f"{self.size}-{self.version}"


@dataclass(frozen=True, slots=True, repr=False)
class Location:
    """An absolute path or a URL. Printing one never shows a password or a signed query.

    Methods raise FileNotFoundError for what is absent and StorageError for every other fault.
    """

    url: str

    @staticmethod
    def of(path: str | os.PathLike[str] | Location) -> Location:
        if isinstance(path, Location):
            return path
        text = os.fspath(path).removeprefix("file://")
        if "://" in text:
            return Location(text.rstrip("/"))
        return Location(os.path.abspath(os.path.expanduser(text)))

    def __str__(self) -> str:
        return redact(self.url)

    __repr__ = __str__

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.url.rstrip('/')}/{name}")

    @property
    def is_local(self) -> bool:
        return self.url.startswith("/")

    @property
    def is_web(self) -> bool:
        return self.url[:8].lower().startswith(WEB)

    @property
    def identity(self) -> str:
        """Tells files apart where what is printed may not. It holds no secret."""
        return identity(self.url)

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location(str(self).rpartition("/")[0] or "/")

    def read(self) -> bytes:
        options = {"max_concurrency": 1} if self._is_s3 else {}  # or s3fs first asks for its size
        return self._call(
            Path(self.url).read_bytes, lambda fs: fs.cat_file(self._request, **options)
        )

    def read_ranges(self, ranges: Sequence[Sequence[int]]) -> list[bytes]:
        """Fetches each (first byte, byte after the last), many at once."""
        starts, ends = map(list, zip(*ranges, strict=True))

        def fetch(fs: Any) -> list[bytes]:
            found = fs.cat_ranges([self._request] * len(ranges), starts, ends)
            for error in (part for part in found if isinstance(part, Exception)):
                raise error
            return found

        def read() -> list[bytes]:
            with open(self.url, "rb", buffering=0) as file:
                return [os.pread(file.fileno(), end - start, start) for start, end in ranges]

        return self._call(read, fetch)

    def write(self, data: bytes) -> None:
        """Replaces the file in one step: readers see the old bytes or the new."""
        self._put(data, os.replace, lambda fs: fs.pipe_file(self.url, data))

    def create(self, data: bytes) -> bool:
        """Writes the file only if there is none. Of two racing callers, one gets False."""

        def put_if_absent(fs: Any) -> None:
            try:
                fs.pipe_file(self.url, data, mode="create")
            except OSError:
                # Servers word a failed condition in their own ways.
                if fs.exists(self.url):
                    raise FileExistsError from None
                raise

        try:
            self._put(data, os.link, put_if_absent)
        except FileExistsError:
            return False
        return True

    def copy_to(self, target: Location) -> None:
        """As `target.write(self.read())`. S3 does it by itself, up to 5 GB."""
        if self._is_s3 and target._is_s3:
            with self._naming_faults():
                retried(listings.copy_within_s3, filesystem(self.url), self.url, target.url)
        else:
            target.write(self.read())

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            self._call(Path(self.url).unlink, lambda fs: fs.rm_file(self.url))

    def remove_if_empty(self) -> None:
        """Tidies a local folder. Object stores have none."""
        if self.is_local:
            with suppress(OSError):
                os.rmdir(self.url)

    def open(self) -> IO[bytes]:
        """For streaming a large file. Reads from the result are not retried."""
        whole = {"block_size": 0} if self.is_web else {}  # a web server need not serve ranges
        return self._call(
            lambda: open(self.url, "rb"), lambda fs: fs.open(self._request, "rb", **whole)
        )

    def copy_into(self, target: IO[bytes]) -> Listed | None:
        """Downloads into a seekable file, starting again after a passing fault.

        Returns the version that came, if the server says which.
        """

        def copy(fs: Any = None) -> listings.File | None:
            target.seek(0)
            target.truncate()
            if self._is_s3:
                return listings.download_from_s3(fs, self.url, target)
            streamed = {"block_size": 0, "cache_type": "none"}
            with fs.open(self._request, "rb", **streamed) if fs else self.open() as source:
                shutil.copyfileobj(source, target, _BLOCK_BYTES)
            return None

        file = self._call(copy, copy)
        with self._naming_faults():
            target.flush()
        return _listed(file) if file else None

    def stat(self) -> Listed | None:
        """None for a folder, and for what does not exist."""
        try:
            file = self._call(
                lambda: listings.local_file(self.url),
                lambda fs: (
                    listings.s3_file(fs, self.url)
                    if self._is_s3
                    else listings.remote_file(self.url, fs.info(self._request))
                ),
            )
        except FileNotFoundError:
            return None
        return _listed(file) if file else None

    def files(
        self, *, recursive: bool = True, skip: Collection[Location] = (), prefix: str = ""
    ) -> list[Listed]:
        """The files below this folder, but not below those in `skip`. Empty if it is absent.

        `prefix` is how the names in this folder itself must begin.
        """
        files, gaps = self.survey(recursive=recursive, skip=skip, prefix=prefix)
        for gap in gaps:
            if gap.is_fault:
                raise StorageError(f"{gap.url}: {gap.cause}")
        return files

    def has_files(self) -> bool:
        """Lists no further than the first."""
        lister = listings.local_files if self.is_local else listings.remote_files
        with suppress(FileNotFoundError), self._naming_faults():
            return any(lister(self.url, True, frozenset(), ""))
        return False

    def survey(
        self, *, recursive: bool = True, skip: Collection[Location] = (), prefix: str = ""
    ) -> tuple[list[Listed], list[listings.Gap]]:
        """As `files`, but it goes on past what it cannot look into, and names that."""
        lister = listings.local_files if self.is_local else listings.remote_files
        try:
            with self._naming_faults():
                found = list(lister(self.url, recursive, frozenset(s.url for s in skip), prefix))
        except FileNotFoundError:
            return [], []
        files = [_listed(item) for item in found if isinstance(item, listings.File)]
        return files, [item for item in found if isinstance(item, listings.Gap)]

    @property
    def _is_s3(self) -> bool:
        return self.url.startswith("s3://")

    @property
    def _request(self) -> str:
        return escaped(self.url) if self.is_web else self.url

    def _put(
        self, data: bytes, place: Callable[[Path, str], None], remote: Callable[[Any], None]
    ) -> None:
        try:
            self._call(lambda: self._write_local(data, place), remote)
        except FileNotFoundError:
            raise InputError(f"{self}: cannot be written: no such bucket or folder") from None

    def _write_local(self, data: bytes, place: Callable[[Path, str], None]) -> None:
        folder = Path(self.url).parent
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
        temporary = folder / f".{secrets.token_hex(8)}{TEMPORARY_SUFFIX}"
        try:
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            place(temporary, self.url)
        finally:
            temporary.unlink(missing_ok=True)

    def _call(self, local: Callable[[], T], remote: Callable[[Any], T]) -> T:
        with self._naming_faults():
            return local() if self.is_local else retried(remote, filesystem(self.url))

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        faults = (OSError,) if self.is_local else remote_faults()
        try:
            yield
        except ANSWERS as answer:
            raise type(answer)(str(self)) from None
        except faults as error:
            if listings.says_archived(error):
                raise Archived(f"{self}: {listings.ARCHIVED}") from None
            raise StorageError(f"{self}: {self._cause(error)}") from None

    def _cause(self, error: Exception) -> str:
        if cause := getattr(error, "strerror", None):
            return without_secrets(cause, self.url)
        if self.is_web:  # the client's own words hold the address, or one that it was sent on to
            status = getattr(error, "status", None)
            return f"the server answered {status}" if status else type(error).__name__
        return without_secrets(str(error), self.url) or type(error).__name__


def _listed(entry: listings.File) -> Listed:
    return Listed(Location(entry.url), *entry[1:])
