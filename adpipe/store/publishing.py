"""Lets one run at a time change a folder of tables, in steps that the next run can finish.

Claims are numbered files, and the highest holds. A run takes over from a dead one by creating
the next number, which only one run can do. New table files are written aside, then a mark lists
them, then each is put in its place.
"""

from __future__ import annotations

import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from adpipe.errors import BusyError, Damaged, StorageError
from adpipe.store.formats import read_document, write_document
from adpipe.store.location import TEMPORARY_SUFFIX, Listed, Location
from adpipe.store.overlap import for_each, overlapped, together
from adpipe.store.tables import Part, Tables

RENEW_S = 10.0
EXPIRY_S = 90.0


class Claim:
    def __init__(self, tables: Location) -> None:
        self._tables, self._folder = tables, tables / "_claims"
        self.faults: list[str] = []  # of an unreadable claim that was passed over
        process = psutil.Process()
        holder = {
            "host": socket.gethostname(),
            "machine": _machine(),
            "pid": process.pid,
            "started": process.create_time() - psutil.boot_time(),
            "token": secrets.token_hex(8),
        }
        self._content = json.dumps(holder).encode()
        self._checking, self._checked_at = threading.Lock(), 0.0
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def __enter__(self) -> Claim:
        earlier = self._claims()
        if holder := self._holder(earlier):
            raise BusyError(f"{self._tables}: another run is writing these tables ({holder})")
        self._number = max(earlier, default=0) + 1
        self._file = self._folder / f"{self._number}.json"
        self._file.create(self._content)
        if not self._held():
            raise BusyError(f"{self._tables}: another run has just begun on these tables")
        for_each(Location.remove, (file.location for file in earlier.values()))
        self._renewer.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(StorageError):  # it will expire
            if self._held():
                self._file.remove()

    def check(self) -> None:
        """Call before every write. Threads that ask at once share an answer."""
        asked_at = time.monotonic()
        with self._checking:
            if self._checked_at > asked_at:
                return
            if not self._held():
                raise BusyError(f"{self._tables}: another run has taken over; this one has stopped")
            self._checked_at = time.monotonic()

    def holder(self) -> str | None:
        """Describes the live run that holds the tables, if there is one."""
        return self._holder(self._claims())

    def _holder(self, claims: dict[int, Listed]) -> str | None:
        if not claims:
            return None
        newest = claims[max(claims)]
        try:
            holder = json.loads(newest.location.read())
            here, name = holder["machine"] == _machine(), f"{holder['pid']} on {holder['host']}"
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            # Claims are written in one step, and a run whose own is spoiled writes no more.
            self.faults = [f"{newest.location}: damaged"]
            return None
        alive = _is_running(holder) if here else self._storage_time() - newest.modified < EXPIRY_S
        return f"process {name}" if alive else None

    def _claims(self) -> dict[int, Listed]:
        named = ((file.location.name.removesuffix(".json"), file) for file in self._folder.files())
        return {int(number): file for number, file in named if number.isdigit()}

    def _held(self) -> bool:
        with suppress(FileNotFoundError):
            content, claims = together(self._file.read, self._claims)
            return content == self._content and max(claims, default=0) == self._number
        return False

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


class Staging:
    """`guard` is called before every write, and raises if the run has lost its claim."""

    def __init__(self, tables: Tables, guard: Callable[[], None]) -> None:
        self._tables, self._guard = tables, guard
        self._mark = tables.publishing_marker
        self._folder = tables.root / "_staged"

    def replace(self, files: Iterable[tuple[str, int, pa.Table]]) -> bool:
        """Takes (table, shard, rows), a few at a time. False if there were none."""
        staged = list(overlapped(self._stage, files, lambda file: file[2].nbytes))
        if staged:
            self._guard()
            self._tables.completion_marker.remove()
            write_document(self._mark, {"files": staged})
            self._complete(staged)
            self._clear([self._staged(*part) for part in staged])
        return bool(staged)

    def finish(self) -> None:
        """Completes the marked replacement, if there is one, and clears what killed runs left."""
        mark, published, staged = together(self._marked, self._tables.files, self._folder.files)
        if mark:
            self._complete(mark["files"])
        unfinished = [file for file in published if file.url.endswith(TEMPORARY_SUFFIX)]
        self._clear([*unfinished, *(file.location for file in staged)])

    def _marked(self) -> dict[str, Any] | None:
        with suppress(Damaged):  # `videos` goes last, so whatever did not arrive is planned again
            return read_document(self._mark)
        return {"files": []}

    def _complete(self, parts: list[Part]) -> None:
        for_each(self._place, (part for part in parts if part[0] != "videos"))
        for_each(self._place, (part for part in parts if part[0] == "videos"))
        self._guard()
        self._mark.remove()

    def _clear(self, leftovers: list[Location]) -> None:
        if leftovers:
            self._guard()
            for_each(Location.remove, leftovers)
            self._folder.remove_if_empty()

    def _stage(self, file: tuple[str, int, pa.Table]) -> Part:
        table, shard, rows = file
        sink = pa.BufferOutputStream()
        pq.write_table(rows.sort_by("video_id"), sink, compression="zstd")
        self._guard()
        self._staged(table, shard).write(sink.getvalue().to_pybytes())
        return table, shard

    def _place(self, part: Part) -> None:
        self._guard()
        try:
            self._staged(*part).copy_to(self._tables.file(*part))
        except FileNotFoundError:  # a missing file is published again; a stale one is not
            self._tables.file(*part).remove()

    def _staged(self, table: str, shard: int) -> Location:
        return self._folder / f"{table}-{shard}"
