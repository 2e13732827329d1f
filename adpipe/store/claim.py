"""Lets one run at a time write a folder of tables.

Claims are numbered files, and the highest holds. A run takes over from a dead one by creating
the next number, which only one run can do.
"""

from __future__ import annotations

import json
import os
import secrets
import socket
import threading
from contextlib import suppress
from typing import Any

import psutil

from adpipe.errors import BusyError, StorageError
from adpipe.store.location import Listed, Location

RENEW_S = 10.0
EXPIRY_S = 90.0


class Claim:
    def __init__(self, tables: Location) -> None:
        self._tables, self._folder = tables, tables / "_claims"
        self.damaged: Location | None = None  # an unreadable claim that was passed over
        process = psutil.Process()
        holder = {
            "host": socket.gethostname(),
            "machine": _machine(),
            "pid": process.pid,
            "started": process.create_time() - psutil.boot_time(),
            "token": secrets.token_hex(8),
        }
        self._content = json.dumps(holder).encode()
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def __enter__(self) -> Claim:
        earlier = self._claims()
        if holder := self.holder():
            raise BusyError(f"{self._tables}: another run is writing these tables ({holder})")
        self._file = self._folder / f"{max(earlier, default=0) + 1}.json"
        self._file.create(self._content)
        if not self._held():
            raise BusyError(f"{self._tables}: another run has just begun on these tables")
        for file in earlier.values():
            file.location.remove()
        self._renewer.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(StorageError):  # it will expire
            if self._held():
                self._file.remove()

    def check(self) -> None:
        """Call before every write."""
        if not self._held():
            raise BusyError(f"{self._tables}: another run has taken over; this one has stopped")

    def holder(self) -> str | None:
        """Describes the live run that holds the tables, if there is one."""
        newest, content = self._newest()
        if newest is None:
            return None
        try:
            holder = json.loads(content)
            here, name = holder["machine"] == _machine(), f"{holder['pid']} on {holder['host']}"
        except (ValueError, KeyError, TypeError):
            # Claims are written in one step, and a run whose own is spoiled writes no more.
            self.damaged = newest.location
            return None
        alive = _is_running(holder) if here else self._storage_time() - newest.modified < EXPIRY_S
        return f"process {name}" if alive else None

    def _claims(self) -> dict[int, Listed]:
        named = ((file.location.name.removesuffix(".json"), file) for file in self._folder.files())
        return {int(number): file for number, file in named if number.isdigit()}

    def _newest(self) -> tuple[Listed | None, bytes]:
        if claims := self._claims():
            with suppress(FileNotFoundError):
                return claims[max(claims)], claims[max(claims)].location.read()
        return None, b""

    def _held(self) -> bool:
        return self._newest()[1] == self._content

    def _renew(self) -> None:
        while not self._released.wait(RENEW_S):
            with suppress(StorageError):
                if not self._held():
                    return
                self._file.write(self._content)

    def _storage_time(self) -> float:
        """Hosts' clocks differ, so age is measured on the clock that stamped the claim."""
        probe = self._folder / f"clock-{secrets.token_hex(8)}"
        probe.write(b"")
        stamped = probe.stat()
        probe.remove()
        return stamped.modified if stamped else 0.0


def _machine() -> str:
    """Equal only where process ids mean the same: containers can share a host name."""
    namespace = "/proc/self/ns/pid"
    return f"{socket.gethostname()} {os.readlink(namespace) if os.path.islink(namespace) else ''}"


def _is_running(holder: dict[str, Any]) -> bool:
    try:
        process = psutil.Process(holder["pid"])
        same = abs(process.create_time() - psutil.boot_time() - holder["started"]) < 2
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
