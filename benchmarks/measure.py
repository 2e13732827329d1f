"""What the benchmarks share: running a whole command, and printing a table."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from adpipe.runners.machine import usable_cores

ADPIPE = (sys.executable, "-m", "adpipe")
_SAMPLE_S = 0.5


@dataclass(frozen=True)
class Measured:
    seconds: float
    busy: float  # the share of all cores' time that was not idle
    output: str
    # Resident bytes over time, for the command's own process ("driver") and its children by name.
    memory: dict[str, list[int]]

    def peak_mb(self, *roles: str) -> int:
        return (
            max((max(self.memory.get(role, [0])) for role in roles or self.memory), default=0) >> 20
        )


def measure(*command: object, environment: dict[str, str] | None = None) -> Measured:
    memory: dict[str, list[int]] = defaultdict(list)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        before, start = psutil.cpu_times(), time.perf_counter()
        process = psutil.Popen(
            list(map(str, command)), stdout=out, stderr=errors, env=os.environ | (environment or {})
        )
        sampled = 0.0
        while process.poll() is None:
            time.sleep(0.01)
            if time.perf_counter() - sampled > _SAMPLE_S:
                sampled = time.perf_counter()
                _sample(process, memory)
        seconds, after = time.perf_counter() - start, psutil.cpu_times()
        out.seek(0), errors.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(f"{command} failed:\n{errors.read()[-3000:]}")
        idle_s = (
            after.idle - before.idle + getattr(after, "iowait", 0) - getattr(before, "iowait", 0)
        )
        return Measured(
            seconds, 1 - idle_s / seconds / psutil.cpu_count(), out.read(), dict(memory)
        )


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
