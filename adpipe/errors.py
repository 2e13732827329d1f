"""The errors that users see. Each message names the file and the cause."""

from collections.abc import Sequence


def some_of(names: Sequence[str]) -> str:
    """The first few, for a message."""
    return ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")


class AdpipeError(Exception):
    """The command could not finish."""

    exit_status = 1


class InputError(AdpipeError):
    """An argument, or a file that it names, is wrong."""

    exit_status = 2


class Damaged(InputError):
    """A file that adpipe wrote cannot be read."""


class BusyError(AdpipeError):
    """Another run is writing the same tables."""

    exit_status = 3


class StorageError(AdpipeError):
    """A disk or an object store did not answer, after retries."""


class Archived(StorageError):
    """An object is in cold storage, and cannot be read until it is restored."""


class LostObject(AdpipeError):
    """An object of the store is gone or damaged. It can be computed again."""

    def __init__(self, fault: str) -> None:
        super().__init__(fault)
        self.fault = fault

    def __str__(self) -> str:
        return f"{self.fault}; the next run computes it again"


class BadFile(AdpipeError):
    """A catalog file cannot be used until it changes. Fails that video, never the run."""
