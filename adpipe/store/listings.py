"""Lists folders, on disk and in object storage, with patience for a server's passing faults."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple, TypeVar

import tenacity

from adpipe.errors import InputError
from adpipe.privacy import redact

T = TypeVar("T")

ANSWERS = (FileNotFoundError, FileExistsError)  # not faults
OUTAGE_PATIENCE_S = 75.0
# Wrong credentials look like a passing 403, so refusals get less patience than outages.
REFUSAL_PATIENCE_S = 12.0
_is_patient = True

ARCHIVED = "archived in Glacier or Deep Archive; it is read once it has been restored"
_COLD_CLASSES = ("GLACIER", "DEEP_ARCHIVE")

_OPTIONS: dict[str, dict[str, Any]] = {
    "http": {"encoded": True},
    "https": {"encoded": True},
}
_S3_CLIENT = {"max_pool_connections": 128}  # else ten requests go at once

# A mounted disk's own folders, which only its administrator may read.
_SYSTEM_FOLDERS = {"lost+found", "System Volume Information", "$RECYCLE.BIN", ".Trashes"}


def filesystem(url: str) -> Any:
    import fsspec

    scheme = "file" if url.startswith("/") else url.partition("://")[0].lower()
    options = _OPTIONS.get(scheme, {})
    if scheme == "s3":  # an argument would replace the user's own settings
        own = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        options = {"config_kwargs": _S3_CLIENT | own}
    try:
        return fsspec.filesystem(scheme, use_listings_cache=False, **options)
    except (ValueError, ImportError) as error:
        raise InputError(f"{redact(url)}: {error}") from None


def remote_faults() -> tuple[type[Exception], ...]:
    from aiohttp import ClientError as HttpError
    from botocore.exceptions import BotoCoreError, ClientError

    return (OSError, BotoCoreError, ClientError, HttpError)


def retried(call: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        wait=tenacity.wait_random_exponential(multiplier=0.05, max=3),
        stop=_out_of_patience,
        reraise=True,
    )
    return retrying(call, *arguments, **keywords)


@contextmanager
def without_patience() -> Iterator[None]:
    """In every thread. The S3 client's own few retries remain."""
    global _is_patient
    _is_patient = False
    try:
        yield
    finally:
        _is_patient = True


def _may_pass(error: BaseException) -> bool:
    from botocore.exceptions import NoCredentialsError, ParamValidationError

    final = (*ANSWERS, NoCredentialsError, ParamValidationError)
    disk_full = getattr(error, "errno", None) == errno.ENOSPC
    is_final = isinstance(error, final) or disk_full or says_archived(error)
    return _is_patient and isinstance(error, remote_faults()) and not is_final


def says_archived(error: BaseException) -> bool:
    """s3fs makes a PermissionError of it. Intelligent-Tiering's archives show in no listing."""
    response = getattr(error.__cause__, "response", None)
    return isinstance(response, dict) and response["Error"].get("Code") == "InvalidObjectState"


def _out_of_patience(state: tenacity.RetryCallState) -> bool:
    error = state.outcome.exception() if state.outcome else None
    refused = isinstance(error, PermissionError) or getattr(error, "status", None) in (401, 403)
    return (state.seconds_since_start or 0) > (REFUSAL_PATIENCE_S if refused else OUTAGE_PATIENCE_S)


class File(NamedTuple):
    url: str
    size: int
    version: str
    modified: float
    archived: bool = False


class Gap(NamedTuple):
    """A place that may hold files, and could not be looked into."""

    url: str
    cause: str
    is_fault: bool


def local_file(path: str) -> File | None:
    with suppress(NotADirectoryError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            return File(path, status.st_size, str(status.st_mtime_ns), status.st_mtime)
    return None


def local_files(
    folder: str,
    recursive: bool,
    skip: frozenset[str],
    prefix: str,
    ancestors: frozenset[str] = frozenset(),
) -> Iterator[File | Gap]:
    """Follows links to folders, except those that lead back to an ancestor."""
    real = os.path.realpath(folder) if recursive else folder
    if real in ancestors:
        return
    try:
        entries = list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        entries = []
    except OSError as error:
        yield Gap(folder, str(error.strerror), is_fault=True)
        return
    if ancestors and not entries and os.path.islink(folder):  # as a mount point is, unmounted
        yield Gap(folder, "a link to an empty folder", is_fault=False)
    for entry in entries:
        if not entry.name.startswith(prefix):
            continue
        try:
            if not entry.is_dir():
                yield from filter(None, [local_file(entry.path)])
            elif recursive and entry.path not in skip and entry.name not in _SYSTEM_FOLDERS:
                yield from local_files(entry.path, recursive, skip, "", ancestors | {real})
        except OSError as error:
            if entry.is_symlink():
                yield Gap(entry.path, "a link that leads nowhere", is_fault=False)
            elif not isinstance(error, FileNotFoundError):  # else it has just gone
                yield Gap(entry.path, str(error.strerror), is_fault=True)


def remote_file(url: str, info: dict[str, Any]) -> File | None:
    """`info` is as fsspec gives it."""
    if info["type"] != "file" or url.endswith("/"):
        return None
    modified = info["LastModified"].timestamp() if "LastModified" in info else 0.0
    version = str(info.get("ETag") or info.get("Last-Modified") or modified or "").strip('"')
    return File(url, info["size"] or 0, version, modified, info.get("archived", False))


def remote_files(folder: str, recursive: bool, skip: frozenset[str], prefix: str) -> Iterator[File]:
    """Goes a level at a time only as far as it must to get around the folders in `skip`."""
    flat = recursive and not any(other.startswith(f"{folder}/") for other in skip)
    scheme = folder.partition("://")[0]
    for info in (
        _s3_entries(folder, flat, prefix) if scheme == "s3" else _other_entries(folder, flat)
    ):
        url = f"{scheme}://{info['name']}"
        if not url.startswith(f"{folder}/{prefix}"):
            continue
        if file := remote_file(url, info):
            yield file
        elif recursive and info["type"] == "directory" and url not in skip:
            yield from remote_files(url, recursive, skip, "")


def _other_entries(folder: str, flat: bool) -> Iterator[dict[str, Any]]:
    fs = filesystem(folder)
    yield from retried(fs.find, folder, detail=True).values() if flat else retried(fs.ls, folder)


def _s3_entries(folder: str, flat: bool, prefix: str) -> Iterator[dict[str, Any]]:
    """Retries page by page. Starting a long listing again after each fault might never end."""
    bucket, _, start = f"{folder}/{prefix}".removeprefix("s3://").partition("/")
    query: dict[str, Any] = {"Bucket": bucket, "Prefix": start}
    query |= {} if flat else {"Delimiter": "/"}
    while True:
        page = retried(filesystem(folder).call_s3, "list_objects_v2", **query)
        items = page.get("Contents", ())
        # Only now, since directory buckets and some other servers do not support the question.
        if any(map(_is_archived, items)) and "OptionalObjectAttributes" not in query:
            query["OptionalObjectAttributes"] = ["RestoreStatus"]
            continue
        for item in items:
            about = {"type": "file", "size": item["Size"], "archived": _is_archived(item)}
            yield {**item, **about, "name": f"{bucket}/{item['Key']}"}
        for item in page.get("CommonPrefixes", ()):
            yield {"name": f"{bucket}/{item['Prefix'][:-1]}", "type": "directory"}
        if not page.get("IsTruncated"):
            return
        query["ContinuationToken"] = page["NextContinuationToken"]


def s3_file(fs: Any, url: str) -> File | None:
    """s3fs's own `info` goes on to ask whether what is absent is a folder."""
    if not _s3_object(url)["Key"]:
        return None
    answer = fs.call_s3("head_object", **_s3_object(url))
    return remote_file(url, {**answer, "type": "file", "size": answer["ContentLength"]})


def download_from_s3(fs: Any, url: str, target: IO[bytes]) -> File | None:
    """In one request, whose answer also says which version of the object it holds."""
    from fsspec.asyn import sync

    answer = fs.call_s3("get_object", **_s3_object(url))

    async def copy() -> None:
        try:
            while block := await answer["Body"].read(1 << 20):
                target.write(block)
        finally:
            answer["Body"].close()

    sync(fs.loop, copy)
    return remote_file(url, {**answer, "type": "file", "size": target.tell()})


def copy_within_s3(fs: Any, source: str, target: str) -> None:
    """s3fs's own `copy` first asks for the size."""
    fs.call_s3("copy_object", CopySource=_s3_object(source), **_s3_object(target))


def _s3_object(url: str) -> dict[str, str]:
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


def _is_archived(item: dict[str, Any]) -> bool:
    is_restored = "RestoreExpiryDate" in item.get("RestoreStatus", {})
    return item.get("StorageClass") in _COLD_CLASSES and not is_restored
