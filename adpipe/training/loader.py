"""Makes a worker's batches ahead of the steps that use them."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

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


def prefetched(make: BatchMaker, orders: Sequence[Order], threads: int = 1) -> Iterator[Batch]:
    """In order, from threads: reading, copying and JPEG decoding all release Python's lock."""
    ahead: deque[Future[Batch]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for order in orders:
            ahead.append(pool.submit(make, order))
            if len(ahead) > max(threads, BATCHES_AHEAD):
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
