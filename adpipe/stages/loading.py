"""The networks that a worker, or a program's loop, holds from one video to the next."""

import threading
from collections.abc import Callable, Hashable
from typing import TypeVar

from adpipe.runtimes.weights import loading

T = TypeVar("T")

_slots = threading.local()  # a runtime serves one thread at a time


def loaded(slot: str, key: Hashable, load: Callable[[], T]) -> T:
    """Loads each network once. Another key takes the slot."""
    held = vars(_slots)
    if slot not in held or held[slot][0] != key:
        with loading(slot):
            held[slot] = key, load()
    return held[slot][1]
