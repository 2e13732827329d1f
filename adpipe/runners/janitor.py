"""Clears up after a private Ray cluster, however its driver ends.

When a driver is killed, Ray's agents live on. This file, run as a script, waits for
its parent to close its input, and then ends them and removes the cluster's folder.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_PREFIX = "adpipe-ray-"


@contextmanager
def cluster_folder() -> Iterator[Path]:
    """Ray puts sockets here, so the path must be short."""
    parent = Path(os.environ.get("RAY_TMPDIR", "/tmp"))
    for old in parent.glob(f"{_PREFIX}*"):  # of runs that were killed with their janitors
        pid = old.name.removeprefix(_PREFIX)
        if pid.isdigit() and (int(pid) == os.getpid() or not psutil.pid_exists(int(pid))):
            shutil.rmtree(old, ignore_errors=True)
    folder = parent / f"{_PREFIX}{os.getpid()}"
    folder.mkdir(mode=0o700, parents=True)
    command = [sys.executable, "-P", __file__, str(folder), str(os.getpid()), str(os.getpgid(0))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as janitor:
        try:
            yield folder
        finally:
            janitor.communicate(b"done")  # a process that the program forked holds the pipe too


def _clear_up(folder: str, driver: int, group: int) -> None:
    """The agents are in the driver's process group, and write their logs in the folder."""
    inside = os.path.realpath(folder) + os.sep
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            is_kin = process.pid != driver and os.getpgid(process.pid) == group
            if is_kin and any(file.path.startswith(inside) for file in process.open_files()):
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    os.read(0, 1)
    _clear_up(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
