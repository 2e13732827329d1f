"""The one place where an error becomes a video's row."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from adpipe.catalog import Entry
from adpipe.errors import AdpipeError, BadFile, LostObject
from adpipe.privacy import without_secrets
from adpipe.stages.records import Failure


class Unreadable(Exception):
    """A catalog file could not be fetched just now."""


class StillChanging(Exception):
    """A catalog file changed while it was being read."""


_KINDS = {BadFile: "lasting", Unreadable: "passing", StillChanging: "changing", LostObject: "lost"}


class Attempt:
    failure: Failure | None = None


@contextmanager
def attempt(entry: Entry) -> Iterator[Attempt]:
    """Catches what one video can cause. Trouble with the store or the weights stops the run."""
    result = Attempt()
    try:
        yield result
    except Exception as error:
        kind = next((kind for caught, kind in _KINDS.items() if isinstance(error, caught)), None)
        if kind is None and isinstance(error, AdpipeError):
            raise
        cause = str(error) if kind else f"{type(error).__name__}: {error}"
        is_expected = kind and not hasattr(error, "__notes__")  # a decoder's last words are a note
        trace = "" if is_expected else traceback.format_exc()
        result.failure = Failure(_safe(cause, entry), kind or "passing", _safe(trace, entry))


def _safe(text: str, entry: Entry) -> str:
    addresses = [file.location.url for file in (entry.media, entry.captions) if file]
    return without_secrets(text, *addresses).encode(errors="backslashreplace").decode()
