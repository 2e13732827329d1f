"""What a Ray Train worker needs: its process group, and batches that any CPU may decode.

Ray Train's own set-up lets torch listen on every interface, even on a loopback cluster, so the
group is formed here, on the node's own address.
"""

import socket
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import ray.data
import ray.train
import safetensors.numpy
import torch
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig

from adpipe.training.batching import Batch, BatchMaker, Order, Prefetched, kept_ahead

# A worker may wait this long for another that is downloading shards or writing a checkpoint.
PATIENCE = timedelta(hours=1)

BATCHES_A_TASK = 8
OWN_BATCHES = 8  # of each epoch, so that a short one starts no Ray Data
BYTES_AHEAD = 512 << 20  # else each stream would fill the object store


class _NoSetUp(Backend):
    share_cuda_visible_devices = True  # lets NCCL use the links between a node's cards


class OwnRendezvous(TorchConfig):
    """Leaves it to each worker to call `join_process_group`."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _NoSetUp


def join_process_group(device: torch.device) -> None:
    context = ray.train.get_context()
    rank, count = context.get_world_rank(), context.get_world_size()
    listener = socket.create_server((ray.util.get_node_ip_address(), 0)) if rank == 0 else None
    host, port = broadcast_from_rank_zero(listener and listener.getsockname())
    descriptor = listener.detach() if listener else None
    store = torch.distributed.TCPStore(
        host, port, count, is_master=rank == 0, master_listen_fd=descriptor
    )
    backend = "nccl" if device.type == "cuda" else "gloo"
    torch.distributed.init_process_group(
        backend, store=store, rank=rank, world_size=count, timeout=PATIENCE
    )


class ThroughRayData:
    """Starts at once, and never waits for Ray Data, which takes seconds to start and may find no
    free CPU. A batch is the same wherever it is made, so the worker makes any that is late."""

    def __init__(self, make: BatchMaker, orders: Sequence[Order], threads: int = 1) -> None:
        def made(job: tuple[Order, Future[Batch] | None]) -> Batch:
            order, asked = job
            return asked.result() if asked and _has_come(asked) else make(order)

        self._fetcher, rest = ThreadPoolExecutor(1), orders[OWN_BATCHES:]
        batches = _from_ray_data(make, rest)
        asked = kept_ahead((self._fetcher.submit(next, batches) for _ in rest), BATCHES_A_TASK)
        jobs = chain(zip_longest(orders[:OWN_BATCHES], ()), zip(rest, asked, strict=True))
        self._batches = Prefetched(made, jobs, threads)

    def __iter__(self) -> Iterator[Batch]:
        return iter(self._batches)

    def close(self) -> None:
        self._batches.close()
        self._fetcher.shutdown(wait=False, cancel_futures=True)


def _has_come(batch: Future[Batch]) -> bool:
    """A fault that is not Ray's own comes again when the worker makes the batch."""
    return batch.done() and not batch.exception()


def _from_ray_data(make: BatchMaker, orders: Sequence[Order]) -> Iterator[Batch]:
    def made(row: dict[str, Any]) -> dict[str, bytes]:
        batch = {name: np.asarray(a, order="C") for name, a in make(orders[row["id"]]).items()}
        return {"batch": safetensors.numpy.save(batch)}

    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    limits = ray.data.ExecutionResources.for_limits(object_store_memory=BYTES_AHEAD)
    context.execution_options.resource_limits = limits
    context.enable_progress_bars = False
    numbers = ray.data.range(len(orders), override_num_blocks=-(-len(orders) // BATCHES_A_TASK))
    for block in numbers.map(made).iter_batches(batch_size=None, batch_format="pyarrow"):
        for data in block["batch"]:
            yield safetensors.numpy.load(data.as_py())
