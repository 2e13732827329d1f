"""Finds what kills an encoder's process.

Ray starts a dead encoder again and gives it the same batch, without end. So each encoder tells a
ledger what it is about to do, and its next life reads there what it was doing when it died.
"""

import socket
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from adpipe.errors import AdpipeError
from adpipe.runtimes.weights import around_loading
from adpipe.stages.records import Failure, Labelled, Parcel

Work = frozenset[str] | str  # the ids of the videos in hand, or the network that is loading

_DEATHS_TO_BLAME = 2  # one may be a lost node's
_MOST_DEATHS_IN_A_ROW = 10
_CRASHED = Failure("it crashed the encoder twice, or took all its memory", "lasting")


@dataclass
class Past:
    """One encoder's, over all its lives."""

    doing: list[Work] = field(default_factory=list)  # the innermost last
    deaths: Counter[Work] = field(default_factory=Counter)
    in_a_row: int = 0  # deaths since it last finished a video


class Ledger:
    """An actor. Encoders are named by their actors' ids, which last from life to life."""

    def __init__(self) -> None:
        self._pasts: dict[str, Past] = defaultdict(Past)

    def start(self, encoder: str) -> Past:
        past = self._pasts[encoder]
        if past.doing:
            past.deaths[past.doing[-1]] += 1
            past.in_a_row += 1
            past.doing.clear()
        return past

    def begin(self, encoder: str, work: Work) -> None:
        self._pasts[encoder].doing.append(work)

    def end(self, encoder: str) -> None:
        past = self._pasts[encoder]
        if past.doing:  # else this is the last word of a life that has ended
            work = past.doing.pop()
            del past.deaths[work]
            if not isinstance(work, str):
                past.in_a_row = 0


class Guarded:
    """Runs the stages on parcels, and keeps from them a video that has killed this encoder.

    `ask(method, *arguments)` calls the ledger's method for this encoder, and waits for it.
    """

    def __init__(self, stages: Callable[[list[Parcel]], Labelled], ask: Callable[..., Any]) -> None:
        self._stages, self._ask = stages, ask
        self._past: Past = ask("start")

    def __call__(self, parcels: list[Parcel]) -> list[Labelled]:
        self._require_a_sound_machine()
        around_loading.set(self._doing)
        suspects = set().union(*(work for work in self._past.deaths if not isinstance(work, str)))
        alone = not suspects.isdisjoint(_ids(parcels))
        return [self._run([parcel]) for parcel in parcels] if alone else [self._run(parcels)]

    def _run(self, parcels: list[Parcel]) -> Labelled:
        if self._past.deaths[_ids(parcels)] >= _DEATHS_TO_BLAME:
            return self._stages([replace(p, chunks=[], failure=_CRASHED) for p in parcels])
        with self._doing(_ids(parcels)):
            return self._stages(parcels)

    @contextmanager
    def _doing(self, work: Work) -> Iterator[None]:
        self._ask("begin", work)
        try:
            yield
        finally:
            self._ask("end")

    def _require_a_sound_machine(self) -> None:
        host, advice = socket.gethostname(), "Is it short of memory? Run `adpipe check`"
        for work, deaths in self._past.deaths.items():
            if isinstance(work, str) and deaths >= _DEATHS_TO_BLAME:
                raise AdpipeError(f"{host}: the encoder dies when it loads {work}. {advice}")
        if self._past.in_a_row >= _MOST_DEATHS_IN_A_ROW:
            raise AdpipeError(
                f"{host}: the encoder dies on every video. {advice}, and then add --retry-failed"
            )


def _ids(parcels: list[Parcel]) -> frozenset[str]:
    return frozenset(parcel.job.entry.video_id for parcel in parcels)
