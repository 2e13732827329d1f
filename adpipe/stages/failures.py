"""The one place where an error becomes a video's row."""

from collections.abc import Iterator
from contextlib import contextmanager

from adpipe.errors import AdpipeError, BadFile
from adpipe.privacy import redact
from adpipe.stages.records import Failure


class Unreadable(Exception):
    """A catalog file could not be fetched just now."""


class StillChanging(Exception):
    """A catalog file changed while it was being read."""


_KINDS = {BadFile: "lasting", Unreadable: "passing", StillChanging: "changing"}


class Attempt:
    failure: Failure | None = None


@contextmanager
def attempt() -> Iterator[Attempt]:
    """Catches what one video can cause. Trouble with the store or the weights stops the run."""
    result = Attempt()
    try:
        yield result
    except Exception as error:
        kind = next((kind for caught, kind in _KINDS.items() if isinstance(error, caught)), None)
        if kind is None and isinstance(error, AdpipeError):
            raise
        cause = str(error) if kind else f"{type(error).__name__}: {error}"
        cause = redact(cause).encode(errors="backslashreplace").decode()
        result.failure = Failure(cause, kind or "passing")
