"""Progress on stderr: a bar on a terminal or in a notebook, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

from adpipe.cli.text import printable

_LOG_INTERVAL_S, _NOTEBOOK_INTERVAL_S = 30.0, 0.5
_NOTEBOOK_BAR = 20  # characters
_INTERVAL_S = 5.0


class ProgressBar:
    def __init__(self) -> None:
        columns = BarColumn(), TextColumn("{task.description}")
        console = Console(stderr=True)
        # There rich's bar needs ipywidgets, while every notebook redraws a line after "\r".
        self._in_notebook, self._drawn = console.is_jupyter, ""
        self._on_terminal = sys.stderr.isatty() and not self._in_notebook
        self._bar = Progress(
            *columns, console=console, transient=True, disable=not self._on_terminal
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
            self._show(f"{videos} videos to do")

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
        interval_s = _NOTEBOOK_INTERVAL_S if self._in_notebook else _LOG_INTERVAL_S
        is_last = self._done == self._videos
        if not self._on_terminal and (is_last or time.monotonic() - self._logged > interval_s):
            self._show(line)
        if is_last:
            self.close()

    def close(self) -> None:
        if self._on_terminal:
            self._bar.stop()
        elif self._drawn:
            click.echo(err=True)
            self._drawn = ""

    def _show(self, line: str) -> None:
        if self._in_notebook:
            bar = "█" * (_NOTEBOOK_BAR * self._done_size // self._size)
            line = self._drawn = f"\r{bar:░<{_NOTEBOOK_BAR}} {line}".ljust(len(self._drawn))
        click.echo(line, nl=not self._in_notebook, err=True)
        self._logged = time.monotonic()


@contextmanager
def progress_bar() -> Iterator[ProgressBar]:
    bar = ProgressBar()
    try:
        yield bar
    finally:
        bar.close()


class TrainProgress:
    def __init__(self) -> None:
        self._shown = ("", 0)
        self._due = 0.0

    def note(self, text: str) -> None:
        click.echo(printable(text), err=True)

    def epoch(self, name: str, schedule: Any, history: Sequence[Any]) -> None:
        if time.monotonic() < self._due or self._shown == (name, len(history)):
            return
        self._shown, self._due = (name, len(history)), time.monotonic() + _INTERVAL_S
        last = history[-1]
        checked = "" if last.validation_loss is None else f", validation {last.validation_loss:.4f}"
        left = timedelta(seconds=round(last.train_s * (schedule.epochs - len(history))))
        self.note(
            f"{name}: epoch {len(history)}/{schedule.epochs}, loss {last.train_loss:.4f}{checked}, "
            f"{last.videos / last.train_s:.1f} videos a second, about {left} left"
        )
