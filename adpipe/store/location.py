"""A path on local disk or in object storage, with atomic writes and retries."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

import tenacity

from adpipe.errors import InputError, StorageError
from adpipe.privacy import redact

T = TypeVar("T")

TEMPORARY_SUFFIX = ".adpipe-tmp"
OUTAGE_PATIENCE_S = 75.0
# Wrong credentials look like a passing 403, so refusals get less patience than outages.
REFUSAL_PATIENCE_S = 12.0
_ANSWERS = (FileNotFoundError, FileExistsError)
_BLOCK_BYTES = 8 << 20


@dataclass(frozen=True, slots=True)
class Listed:
    """A file as a listing shows it. `version` is its etag or modification time."""

    location: Location
    size: int
    version: str
    modified: float

    @property
    def stamp(self) -> str:
        """Changes whenever the file does."""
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
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location(str(self).rpartition("/")[0] or "/")

    def read(self) -> bytes:
        return self._call(Path(self.url).read_bytes, lambda fs: fs.cat_file(self.url))

    def write(self, data: bytes) -> None:
        """Replaces the file in one step: readers see the old bytes or the new."""
        self._call(
            lambda: self._write_local(data, os.replace), lambda fs: fs.pipe_file(self.url, data)
        )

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
            self._call(lambda: self._write_local(data, os.link), put_if_absent)
        except FileExistsError:
            return False
        return True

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
        return self._call(lambda: open(self.url, "rb"), lambda fs: fs.open(self.url, "rb"))

    def copy_into(self, target: IO[bytes]) -> None:
        """Downloads into a seekable file, starting again after a passing fault."""

        def copy(source: IO[bytes]) -> None:
            target.seek(0)
            target.truncate()
            with source:
                shutil.copyfileobj(source, target, _BLOCK_BYTES)
            target.flush()

        self._call(
            lambda: copy(self.open()),
            lambda fs: copy(fs.open(self.url, "rb", block_size=0, cache_type="none")),
        )

    def stat(self) -> Listed | None:
        """None for a folder, and for what does not exist."""
        try:
            return self._call(
                lambda: _listed_local(self.url), lambda fs: _listed_remote(self, fs.info(self.url))
            )
        except FileNotFoundError:
            return None

    def files(self, *, recursive: bool = True) -> list[Listed]:
        """The files below this folder; none if it does not exist."""

        def remote(fs: Any) -> list[Listed]:
            scheme = self.url.partition("://")[0]
            found = fs.find(self.url, detail=True).values() if recursive else fs.ls(self.url, True)
            listed = (_listed_remote(Location(f"{scheme}://{i['name']}"), i) for i in found)
            return [
                file for file in listed if file and file.location.url.startswith(f"{self.url}/")
            ]

        try:
            return self._call(lambda: list(_walk(self.url, recursive, frozenset())), remote)
        except FileNotFoundError:
            return []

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
        faults = (OSError,) if self.is_local else _remote_faults()
        try:
            if self.is_local:
                return local()
            return _retrying(faults)(remote, filesystem(self))
        except _ANSWERS:
            raise
        except faults as error:
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise StorageError(redact(f"{self}: {cause}")) from None


def filesystem(location: Location) -> Any:
    """The fsspec filesystem that holds the location."""
    import fsspec

    scheme = "file" if location.is_local else location.url.partition("://")[0]
    options = {"encoded": True} if scheme in ("http", "https") else {}
    try:
        return fsspec.filesystem(scheme, use_listings_cache=False, **options)
    except (ValueError, ImportError) as error:
        raise InputError(f"{location}: {error}") from None


def _remote_faults() -> tuple[type[Exception], ...]:
    from aiohttp import ClientError as HttpError
    from botocore.exceptions import BotoCoreError, ClientError

    return (OSError, BotoCoreError, ClientError, HttpError)


def _retrying(faults: tuple[type[Exception], ...]) -> tenacity.Retrying:
    from botocore.exceptions import NoCredentialsError, ParamValidationError

    def out_of_patience(state: tenacity.RetryCallState) -> bool:
        refused = state.outcome and isinstance(state.outcome.exception(), PermissionError)
        patience_s = REFUSAL_PATIENCE_S if refused else OUTAGE_PATIENCE_S
        return (state.seconds_since_start or 0.0) > patience_s

    def may_pass(error: BaseException) -> bool:
        final = (*_ANSWERS, NoCredentialsError, ParamValidationError)
        disk_full = getattr(error, "errno", None) == errno.ENOSPC
        return isinstance(error, faults) and not isinstance(error, final) and not disk_full

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(may_pass),
        wait=tenacity.wait_random_exponential(multiplier=0.05, max=3),
        stop=out_of_patience,
        reraise=True,
    )


def _listed_local(path: str) -> Listed | None:
    try:
        status = os.stat(path)
    except NotADirectoryError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return Listed(Location(path), status.st_size, str(status.st_mtime_ns), status.st_mtime)


def _listed_remote(location: Location, info: dict[str, Any]) -> Listed | None:
    if info["type"] != "file" or location.url.endswith("/"):
        return None
    modified = info["LastModified"].timestamp() if "LastModified" in info else 0.0
    version = str(info.get("ETag") or info.get("Last-Modified") or modified).strip('"')
    return Listed(location, info["size"] or 0, version, modified)


def _walk(folder: str, recursive: bool, ancestors: frozenset[str]) -> Iterator[Listed]:
    """Follows links to folders, except those that lead back to an ancestor."""
    real = os.path.realpath(folder) if recursive else folder
    if real in ancestors or not os.path.isdir(folder):
        return
    for entry in list(os.scandir(folder)):
        if entry.is_dir():
            if recursive:
                yield from _walk(entry.path, recursive, ancestors | {real})
        else:
            with suppress(FileNotFoundError):
                if file := _listed_local(entry.path):
                    yield file
