"""The local runner in a child process, so that a command outlives a video that crashes it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from adpipe.errors import AdpipeError
from adpipe.runners import local
from adpipe.runners.machine import local_device
from adpipe.settings import Settings
from adpipe.stages.records import Job, Report

_standing_by: list[tuple[multiprocessing.Process, Connection]] = []


class Crashed(AdpipeError):
    """The child has died. What it had reported is stored."""


@contextmanager
def standing_by() -> Iterator[None]:
    """Enter it after the imports and before any thread: the child is then a fork, and free."""
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.Process(target=_serve, args=(theirs,))
    child.start()
    theirs.close()
    _standing_by.append((child, ours))
    try:
        yield
    finally:
        _standing_by.clear()
        child.kill()
        child.join()


def run(settings: Settings, rounds: Iterable[list[Job]]) -> Generator[Report, None, None]:
    """In this process, if no child stands by."""
    if not _standing_by:
        yield from local.run(settings, rounds)
        return
    child, pipe = _standing_by.pop()
    try:
        pipe.send((settings, local_device(settings.device)))
        for jobs in rounds:
            pipe.send(jobs)
            for report in iter(pipe.recv, None):
                if isinstance(report, AdpipeError):
                    raise report
                yield report
    except (EOFError, OSError):
        raise Crashed("The encoder crashed, or ran out of memory") from None
    finally:
        child.kill()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    def rounds() -> Iterator[list[Job]]:
        while True:
            yield pipe.recv()
            pipe.send(None)

    with suppress(EOFError, ConnectionError):
        try:
            settings, device = pipe.recv()
            for report in local.reports(settings, device, rounds()):
                pipe.send(report)
        except AdpipeError as error:
            pipe.send(error)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
