"""Forms torch's process group on Ray Train workers, listening only on the node's own address.

Ray Train's own set-up lets torch listen on every interface, even on a loopback cluster.
"""

import socket
from datetime import timedelta

import ray.train
import torch
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig

# A worker may wait this long for another that is downloading shards or writing a checkpoint.
PATIENCE = timedelta(hours=1)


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
