"""Starts a Ray cluster that is this run's alone. Nothing else uses Ray's private names.

Ray has no public way to keep to loopback, or to leave out its API server, which asks the cloud
metadata service where it is even with usage reports off; nor to keep its notices off standard
output. So pyproject.toml bounds its version, and a test fails when one of these names goes.
"""

import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import ray
from ray._private import ray_constants, worker
from ray._private.node import Node

from adpipe.runners.machine import usable_cores, usable_memory

_STORE_BYTES_A_CORE = 512 << 20
_MOST_STORE_BYTES_IN_A_FILE = 2 << 30  # Ray refuses more on a Mac


def _nothing(*arguments: Any, **keywords: Any) -> None:
    """In place of a server that a private cluster does not need, and would wait seconds for."""


REPLACED: list[tuple[Any, str, Any]] = [
    (Node, "start_api_server", _nothing),
    (Node, "start_monitor", _nothing),
    (Node, "start_log_monitor", _nothing),
    (ray_constants, "ENABLE_RAY_CLUSTER", False),  # else 127.0.0.1 becomes the outward address
]


def _log(notice: dict[str, Any], ignore_prefix: bool) -> None:
    logging.getLogger("ray").warning("%s", "\n".join(notice["lines"]))


NOTICES: list[tuple[Any, str, Any]] = [(worker, "print_to_stdstream", _log)]


def notices_to_log() -> AbstractContextManager[None]:
    """On any cluster. They would spoil what `--json` prints."""
    return _replacing(NOTICES)


def start(folder: Path) -> None:
    with _replacing(REPLACED):
        ray.init(
            address="local",
            num_cpus=usable_cores(),
            object_store_memory=object_store_bytes(),
            include_dashboard=False,
            configure_logging=False,
            log_to_driver=False,
            _node_ip_address="127.0.0.1",
            _temp_dir=str(folder),
            _system_config={
                "enable_metrics_collection": False,
                "enable_timeline": False,
                # Decoding workers wait while encoders catch up, and take seconds to start again.
                "idle_worker_killing_time_threshold_ms": 600_000,
            },
        )


def object_store_bytes() -> int:
    """It lives in /dev/shm if that has room, and else in a file."""
    shared = int(0.9 * shutil.disk_usage("/dev/shm").free) if sys.platform == "linux" else 0
    room = shared if shared >= _STORE_BYTES_A_CORE else _MOST_STORE_BYTES_IN_A_FILE
    return min(room, usable_memory() // 5, usable_cores() * _STORE_BYTES_A_CORE)


@contextmanager
def _replacing(replacements: list[tuple[Any, str, Any]]) -> Iterator[None]:
    originals = [(owner, name, getattr(owner, name)) for owner, name, _ in replacements]
    try:
        for replacement in replacements:
            setattr(*replacement)
        yield
    finally:
        for original in originals:
            setattr(*original)
