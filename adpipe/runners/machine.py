"""What this machine offers."""

import os
import shutil
import socket
import subprocess
import sys
import warnings
from contextlib import suppress
from functools import cache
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


def card_fault() -> str | None:
    """Why torch cannot use this process's GPU, if it cannot.

    It runs a kernel, since torch calls a card available even if it has no code for it.
    """
    if not has_driver():  # importing torch takes seconds
        return "there is no NVIDIA driver, and only CUDA is supported"
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(8, 8, dtype=torch.float16, device="cuda")
            (ones @ ones).sum().item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        cause = str(error).strip().partition("\n")[0].partition(" Please ")[0].rstrip(".")
        built = f"CUDA {torch.version.cuda}" if torch.version.cuda else "no CUDA"
        return f"{cause} ({cards()}; torch {torch.__version__}, built for {built})"
    return None


def cards() -> str:
    """Their names and their driver's version, for a message."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        lines = subprocess.check_output(query, text=True, timeout=30).strip().splitlines()
    except (OSError, subprocess.SubprocessError):
        return "nvidia-smi cannot name the driver"
    return ", ".join(dict.fromkeys(line.replace(", ", " with driver ") for line in lines))


def require_card() -> None:
    if fault := card_fault():
        raise InputError(
            f"{socket.gethostname()} has no GPU that torch can use: {fault}. "
            "Install a driver and a torch that suit the card, or use --device cpu"
        )


@cache
def pass_over_card(fault: str) -> None:
    """Says it once."""
    print(f"Not using a GPU: {fault}", file=sys.stderr)


def local_device(asked: str) -> Device:
    on_card = asked == "cuda" or (asked == "auto" and has_driver())
    if asked == "cuda":
        require_card()
    elif on_card and (fault := card_fault()):
        pass_over_card(fault)
        on_card = False
    return Device("cuda" if on_card else "cpu", usable_cores())


def has_driver() -> bool:
    return os.path.exists("/dev/nvidiactl") or bool(shutil.which("nvidia-smi"))
