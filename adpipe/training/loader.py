"""Makes a worker's batches ahead of the steps that use them."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np

from adpipe.training.objective import Objective
from adpipe.training.shards import Items

BATCHES_AHEAD = 4

Batch = Mapping[str, np.ndarray]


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

    def __init__(self, make: BatchMaker, orders: Sequence[Order], threads: int = 1) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._to_start = (self._pool.submit(make, order) for order in orders)
        self._ahead = deque(islice(self._to_start, max(threads, BATCHES_AHEAD)))

    def __iter__(self) -> Iterator[Batch]:
        while self._ahead:
            self._ahead.extend(islice(self._to_start, 1))
            yield self._ahead.popleft().result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
