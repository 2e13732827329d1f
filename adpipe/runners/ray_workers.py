"""What a Ray Train worker needs: its process group, and batches that any CPU may decode.

Ray Train's own set-up lets torch listen on every interface, even on a loopback cluster, so the
group is formed here, on the node's own address.
"""

import socket
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import islice
from typing import Any

import numpy as np
import ray.data
import ray.train
import safetensors.numpy
import torch
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig

from adpipe.training.batching import Batch, BatchMaker, Order, Prefetched

# A worker may wait this long for another that is downloading shards or writing a checkpoint.
PATIENCE = timedelta(hours=1)

BATCHES_A_TASK = 8
OWN_BATCHES = 8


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
