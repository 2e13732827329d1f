"""What the benchmarks share: timing a call or a whole command, and printing a table."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil

from adpipe.runners.machine import usable_cores

ADPIPE = (sys.executable, "-m", "adpipe")
_SAMPLE_S = 0.5

T = TypeVar("T")


@dataclass(frozen=True)
class Measured:
    seconds: float
    busy: float  # the share of all cores' time that was not idle
    # Of the command, or the largest child that it waited for. Never under this process's own.
    peak_bytes: int
    output: str
    # Resident bytes over time, for the command's own process ("driver") and its children by name.
    memory: dict[str, list[int]]

    @property
    def cpu_s(self) -> float:
        return self.seconds * self.busy * psutil.cpu_count()

    def peak_mb(self, *roles: str) -> int:
        return (
            max((max(self.memory.get(role, [0])) for role in roles or self.memory), default=0) >> 20
        )


def timed(call: Callable[..., T], *arguments: object) -> tuple[float, T]:
    """Its seconds, and its result."""
    start = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - start, result


def measure(
    *command: object, environment: dict[str, str] | None = None, folder: Path | None = None
) -> Measured:
    memory: dict[str, list[int]] = defaultdict(list)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        before, start = psutil.cpu_times(), time.perf_counter()
        process = psutil.Popen(
            list(map(str, command)),
            cwd=folder,
            stdout=out,
            stderr=errors,
            env=os.environ | (environment or {}),
        )
        sampled = 0.0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(0.01)
            if time.perf_counter() - sampled > _SAMPLE_S:
                sampled = time.perf_counter()
                _sample(process, memory)
        seconds, after = time.perf_counter() - start, psutil.cpu_times()
        _, status, usage = ended
        out.seek(0), errors.seek(0)
        if status:
            raise subprocess.SubprocessError(f"{command} failed:\n{errors.read()[-3000:]}")
        idle_s = (
            after.idle - before.idle + getattr(after, "iowait", 0) - getattr(before, "iowait", 0)
        )
        busy = 1 - idle_s / seconds / psutil.cpu_count()
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Measured(seconds, busy, peak_bytes, out.read(), dict(memory))


def _sample(driver: psutil.Process, memory: dict[str, list[int]]) -> None:
    largest: dict[str, int] = defaultdict(int)
    with suppress(psutil.Error):
        largest["driver"] = driver.memory_info().rss
        for child in driver.children(recursive=True):
            line = " ".join(child.cmdline())
            for role, sign in (("decoder", "media.child"), ("encoder", "(Encoder)")):
                if sign in line:
                    info = child.memory_info()
                    largest[role] = max(largest[role], info.rss - getattr(info, "shared", 0))
    for role, size in largest.items():
        memory[role].append(size)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.split(": ")[1] for line in lines if "model name" in line), platform.machine())
    vnni = "with" if any("vnni" in line for line in lines) else "without"
    return f"{name}, {usable_cores()} cores, {vnni} VNNI"


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
