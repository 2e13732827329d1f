"""The networks that a worker, or a program's loop, holds from one video to the next."""

import threading
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from adpipe.encoders import get_feature
from adpipe.encoders.feature import Encoder
from adpipe.inputs.entries import Entry
from adpipe.runtimes.network import Device
from adpipe.runtimes.weights import loading
from adpipe.settings import Settings
from adpipe.stages.keys import keys_of
from adpipe.stages.records import Stopwatch
from adpipe.store.overlap import threads
from adpipe.tasks import get_task

Expect = Callable[[Entry, Collection[str]], None]
_Hold = Callable[[str, Stopwatch], AbstractContextManager[Any]]


@dataclass
class _Slot:
    key: Hashable = None
    loaded: Any = None
    lock: threading.Lock = field(default_factory=threading.Lock)


_slots: dict[str, _Slot] = {}


@dataclass(frozen=True)
class Networks:
    """Each is loaded once a process, when it is first needed, and serves one thread at a time."""

    settings: Settings
    device: Device

    def encoder(self, name: str, seconds: Stopwatch) -> AbstractContextManager[Encoder]:
        load = get_feature(name, self.settings).load
        return _held(name, (load, self.device), lambda: load(self.device), seconds)

    def labeller(self, task: str, seconds: Stopwatch) -> AbstractContextManager[Any]:
        asked = keys_of(self.settings).tasks[task]
        load = partial(get_task(task).labeller, self.settings, self.device)
        return _held(task, (asked.chosen, asked.made, self.device), load, seconds)

    @contextmanager
    def loading_ahead(self) -> Iterator[Expect]:
        """Gives a function that takes a video and the features that it lacks, and returns at once.

        What they need is then loaded while the video decodes. A failure is met again in its use.
        Not for a GPU: its networks are built by transformers, which no two threads may do.
        """
        asked = set()

        def load(hold: _Hold, name: str) -> None:
            if not _slot(name).lock.locked():  # else it is in use already
                with hold(name, Stopwatch()):
                    pass

        def expect(entry: Entry, features: Collection[str]) -> None:
            needed: list[tuple[_Hold, str]] = [(self.encoder, name) for name in features]
            needed += [(self.labeller, task) for task in keys_of(self.settings).tasks_of(entry)]
            for hold, name in needed if features and self.device.kind == "cpu" else ():
                if name not in asked:
                    asked.add(name)
                    loader.submit(load, hold, name)

        with threads(1) as loader:
            yield expect


def _slot(name: str) -> _Slot:
    return _slots.setdefault(name, _Slot())


@contextmanager
def _held(name: str, key: Hashable, load: Callable[[], Any], seconds: Stopwatch) -> Iterator[Any]:
    """Another key takes the slot."""
    slot = _slot(name)
    with seconds.time("load"):
        slot.lock.acquire()
    try:
        if slot.key != key:
            with seconds.time("load"), loading(name):
                slot.loaded, slot.key = load(), key
        yield slot.loaded
    finally:
        slot.lock.release()
