"""Training's progress on stderr: a line every few seconds, however short the epochs are."""

import time
from collections.abc import Sequence
from datetime import timedelta

import click

from adpipe.cli.summary import printable
from adpipe.training.checkpoint import Epoch
from adpipe.training.objective import Schedule

_INTERVAL_S = 5.0


class TrainProgress:
    def __init__(self) -> None:
        self._shown = ("", 0)
        self._due = 0.0

    def note(self, text: str) -> None:
        click.echo(printable(text), err=True)

    def epoch(self, name: str, schedule: Schedule, history: Sequence[Epoch]) -> None:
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
