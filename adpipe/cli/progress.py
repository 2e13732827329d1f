"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

_LOG_INTERVAL_S = 30.0


class ProgressBar:
    def __init__(self) -> None:
        columns = BarColumn(), TextColumn("{task.description}")
        self._on_terminal = sys.stderr.isatty()
        self._bar = Progress(
            *columns, console=Console(stderr=True), transient=True, disable=not self._on_terminal
        )
        self._task = TaskID(0)

    def begin(self, videos: int, size: int) -> None:
        self._videos, self._size = videos, size + videos
        self._done = self._done_size = self._failed = 0
        self._started = self._logged = time.monotonic()
        self._task = self._bar.add_task(f"0/{videos} videos", total=self._size)
        if self._on_terminal:
            self._bar.start()
        else:
            print(f"{videos} videos to do", file=sys.stderr)

    def advance(self, size: int, failed: bool) -> None:
        self._done += 1
        self._done_size += size + 1
        self._failed += failed
        spent_s = time.monotonic() - self._started
        left = timedelta(seconds=round(spent_s * (self._size / self._done_size - 1)))
        line = (
            f"{self._done}/{self._videos} videos, {self._failed} failed, "
            f"{60 * self._done / spent_s:.1f} a minute, {left} left"
        )
        self._bar.update(self._task, completed=self._done_size, description=line)
        if self._done == self._videos:
            self.close()
        due = time.monotonic() - self._logged > _LOG_INTERVAL_S or self._done == self._videos
        if due and not self._on_terminal:
            print(line, file=sys.stderr)
            self._logged = time.monotonic()

    def close(self) -> None:
        if self._on_terminal:
            self._bar.stop()


@contextmanager
def progress_bar() -> Iterator[ProgressBar]:
    bar = ProgressBar()
    try:
        yield bar
    finally:
        bar.close()
