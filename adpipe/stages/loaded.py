"""Keeps networks in memory, so that a worker, or a program's loop, loads each one once."""

import threading
from collections.abc import Callable, Hashable
from typing import TypeVar

T = TypeVar("T")

_slots = threading.local()  # a runtime serves one thread at a time


def loaded(slot: str, key: Hashable, load: Callable[[], T]) -> T:
    """A slot holds one thing: another key replaces it."""
    held = vars(_slots)
    if slot not in held or held[slot][0] != key:
        held[slot] = key, load()
    return held[slot][1]
