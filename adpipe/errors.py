"""The errors that users see. Each message names the file and the cause."""


class AdpipeError(Exception):
    """The command could not finish."""

    exit_status = 1


class InputError(AdpipeError):
    """An argument, or a file that it names, is wrong."""

    exit_status = 2


class BusyError(AdpipeError):
    """Another run is writing the same tables."""

    exit_status = 3


class StorageError(AdpipeError):
    """A disk or an object store did not answer, after retries."""


class BadFile(AdpipeError):
    """A catalog file cannot be used until it changes. Fails that video, never the run."""
