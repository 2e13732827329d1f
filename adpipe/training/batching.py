"""Seeded batches of items of like length, made ahead of the steps that use them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, TypeVar

import numpy as np

from adpipe.training.objective import Objective, Schedule
from adpipe.training.shards import Items

# Items are sorted by length within random pools of this many batches: more would pad less, but
# would put the same items together in every epoch.
POOL_BATCHES = 32
# Lengths count as alike within this factor, so that a small set, which is one pool, still mixes.
LENGTH_JITTER = 1.3

BATCHES_AHEAD = 4

Batch = Mapping[str, np.ndarray]
T = TypeVar("T")


def padded(arrays: Sequence[np.ndarray], fill: float = 0) -> np.ndarray:
    """Arrays of shape (rows, ...) as one of (arrays, most rows, ...)."""
    first = arrays[0]
    batch = np.full((len(arrays), max(map(len, arrays)), *first.shape[1:]), fill, first.dtype)
    for row, array in zip(batch, arrays, strict=True):
        row[: len(array)] = array
    return batch


def plan_batches(
    lengths: np.ndarray, schedule: Schedule, rng: np.random.Generator | None
) -> list[np.ndarray]:
    """Every item's index, once. Without `rng`, in order of length."""
    if rng is None:
        return list(_cut(np.argsort(lengths, kind="stable"), lengths, schedule))
    order = rng.permutation(len(lengths))
    rough_lengths = lengths * rng.uniform(1, LENGTH_JITTER, len(lengths))
    pool_size = POOL_BATCHES * schedule.batch_size
    batches: list[np.ndarray] = []
    for start in range(0, len(order), pool_size):
        pool = order[start : start + pool_size]
        batches += _cut(pool[np.argsort(rough_lengths[pool])], lengths, schedule)
    return [batches[index] for index in rng.permutation(len(batches))]


def _cut(order: np.ndarray, lengths: np.ndarray, schedule: Schedule) -> Iterator[np.ndarray]:
    # Batches of even size: a last one of one or two items would take as large a step as any.
    count = -(-len(order) // schedule.batch_size)
    for batch in np.array_split(order, count) if count else ():
        yield from _within(batch, lengths, schedule.most_rows)


def _within(batch: np.ndarray, lengths: np.ndarray, most_rows: int | None) -> Iterator[np.ndarray]:
    if most_rows is None or len(batch) == 1 or len(batch) * lengths[batch].max() <= most_rows:
        yield batch
    else:
        for half in np.array_split(batch, 2):
            yield from _within(half, lengths, most_rows)


@dataclass(frozen=True)
class Order:
    """One batch to make. `seed` is None where nothing is to be augmented."""

    indices: np.ndarray
    seed: tuple[int, ...] | None


@dataclass(frozen=True)
class BatchMaker:
    objective: Objective
    items: Items
    scratch: str

    def __call__(self, order: Order) -> Batch:
        rng = None if order.seed is None else np.random.default_rng(order.seed)
        return self.objective.collate(self.items.read(order.indices, self.scratch), rng)


class Stream(Protocol):
    """The batches of some orders, in order."""

    def __iter__(self) -> Iterator[Batch]: ...

    def close(self) -> None: ...


class Prefetched:
    """Starts at once, on threads: reading, copying and JPEG decoding all release Python's lock."""

    def __init__(self, make: Callable[[T], Batch], orders: Iterable[T], threads: int = 1) -> None:
        self._pool = ThreadPoolExecutor(threads)
        started = (self._pool.submit(make, order) for order in orders)
        self._started = kept_ahead(started, max(threads, BATCHES_AHEAD))

    def __iter__(self) -> Iterator[Batch]:
        return (batch.result() for batch in self._started)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def kept_ahead(things: Iterator[T], count: int) -> Iterator[T]:
    """Draws `count` of them now, and another for each that is taken."""
    drawn = deque(islice(things, count))

    def taken() -> Iterator[T]:
        while drawn:
            drawn.extend(islice(things, 1))
            yield drawn.popleft()

    return taken()
