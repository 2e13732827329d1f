"""Makes a training worker's batches with Ray Data, so that any CPU of the cluster can decode."""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np
import ray.data
import safetensors.numpy

from adpipe.training.loader import Batch, BatchMaker, Order

BATCHES_A_TASK = 8


def through_ray_data(make: BatchMaker, orders: Sequence[Order]) -> Generator[Batch, None, None]:
    """The same batches, in the same order, as `Prefetched` gives."""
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
