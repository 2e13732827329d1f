"""What this machine offers."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from adpipe.errors import InputError
from adpipe.runtimes.network import Device


def usable_cores() -> int:
    """Within the process's affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return max(1, min(cores or 1, quota // period))
    return cores or 1


def usable_memory() -> int:
    """In bytes, within the container's limit."""
    limits = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # cgroups 2 and 1
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def has_cuda() -> bool:
    # Importing torch takes seconds, so first look for the driver.
    if not (os.path.exists("/dev/nvidiactl") or shutil.which("nvidia-smi")):
        return False
    import torch

    return torch.cuda.is_available()


def local_device(asked: str) -> Device:
    on_card = asked != "cpu" and has_cuda()
    if asked == "cuda" and not on_card:
        raise InputError("--device cuda: this machine has no GPU that torch can use")
    return Device("cuda" if on_card else "cpu", usable_cores())
