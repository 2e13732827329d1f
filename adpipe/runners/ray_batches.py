"""Makes a training worker's batches with Ray Data, so that any CPU of the cluster can decode."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
import ray.data
import safetensors.numpy

from adpipe.training.loader import Batch, BatchMaker, Order, Prefetched

BATCHES_A_TASK = 8
OWN_BATCHES = 8


class ThroughRayData:
    """Ray Data takes seconds to start, so the worker makes the first few batches itself."""

    def __init__(self, make: BatchMaker, orders: Sequence[Order]) -> None:
        self._first = Prefetched(make, orders[:OWN_BATCHES])
        self._rest = _from_ray_data(make, orders[OWN_BATCHES:])

    def __iter__(self) -> Iterator[Batch]:
        with ThreadPoolExecutor(1) as starter:
            started = starter.submit(lambda: list(islice(self._rest, 1)))
            yield from self._first
            yield from started.result()
        yield from self._rest

    def close(self) -> None:
        self._first.close()


def _from_ray_data(make: BatchMaker, orders: Sequence[Order]) -> Iterator[Batch]:
    if not orders:
        return

    def made(row: dict[str, Any]) -> dict[str, bytes]:
        batch = {name: np.asarray(a, order="C") for name, a in make(orders[row["id"]]).items()}
        return {"batch": safetensors.numpy.save(batch)}

    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    numbers = ray.data.range(len(orders), override_num_blocks=-(-len(orders) // BATCHES_A_TASK))
    for block in numbers.map(made).iter_batches(batch_size=None, batch_format="pyarrow"):
        for data in block["batch"]:
            yield safetensors.numpy.load(data.as_py())
