"""fsspec filesystems, and patience with their passing faults."""

import errno
from collections.abc import Callable
from typing import Any, TypeVar

import tenacity

from adpipe.errors import InputError
from adpipe.privacy import redact

T = TypeVar("T")

ANSWERS = (FileNotFoundError, FileExistsError)  # not faults
OUTAGE_PATIENCE_S = 75.0
# Wrong credentials look like a passing 403, so refusals get less patience than outages.
REFUSAL_PATIENCE_S = 12.0


def filesystem(url: str) -> Any:
    import fsspec

    scheme = "file" if url.startswith("/") else url.partition("://")[0].lower()
    options = {"encoded": True} if scheme in ("http", "https") else {}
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


def _may_pass(error: BaseException) -> bool:
    from botocore.exceptions import NoCredentialsError, ParamValidationError

    final = (*ANSWERS, NoCredentialsError, ParamValidationError)
    disk_full = getattr(error, "errno", None) == errno.ENOSPC
    return isinstance(error, remote_faults()) and not isinstance(error, final) and not disk_full


def _out_of_patience(state: tenacity.RetryCallState) -> bool:
    error = state.outcome.exception() if state.outcome else None
    refused = isinstance(error, PermissionError) or getattr(error, "status", None) in (401, 403)
    return (state.seconds_since_start or 0) > (REFUSAL_PATIENCE_S if refused else OUTAGE_PATIENCE_S)
