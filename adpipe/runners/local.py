"""Runs the stages in this process: threads tend the decoders, and the caller's thread encodes."""

import threading
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import suppress
from queue import Full, Queue

from adpipe.encoders.feature import Device
from adpipe.errors import AdpipeError, InputError
from adpipe.runners.machine import has_cuda, usable_cores
from adpipe.stages.decode import Decode, DecoderPool
from adpipe.stages.encode import Encode
from adpipe.stages.plan import with_threads
from adpipe.stages.records import Job, Parcel, Report
from adpipe.stages.work import Work

_PARCELS_A_BATCH = 8


def local_device(asked: str) -> Device:
    on_card = asked != "cpu" and has_cuda()
    if asked == "cuda" and not on_card:
        raise InputError("--device cuda: this machine has no GPU that torch can use")
    return Device("cuda" if on_card else "cpu", usable_cores())


def run(work: Work, rounds: Iterable[list[Job]], device: str) -> Generator[Report, None, None]:
    encode = Encode(work, local_device(device))
    pool = DecoderPool()
    try:
        for jobs in rounds:
            lanes = min(usable_cores(), len(jobs))
            for parcels in _decoded(work, deque(with_threads(jobs, usable_cores())), pool, lanes):
                yield encode(parcels)
    finally:
        pool.close()


def _decoded(
    work: Work, jobs: deque[Job], pool: DecoderPool, lanes: int
) -> Generator[list[Parcel], None, None]:
    ready: Queue[Parcel | AdpipeError | None] = Queue(max(2, lanes))
    stopped = threading.Event()

    def put(item: Parcel | AdpipeError | None) -> None:
        while not stopped.is_set():
            with suppress(Full):
                ready.put(item, timeout=0.1)
                return

    def tend() -> None:
        try:
            with suppress(IndexError):
                while not stopped.is_set():
                    for parcel in Decode(work, jobs.popleft(), pool):
                        put(parcel)
        except AdpipeError as error:
            put(error)
        finally:
            put(None)

    for _ in range(lanes):
        threading.Thread(target=tend, daemon=True).start()
    try:
        while lanes:
            items = [ready.get()]
            items += [ready.get() for _ in range(min(ready.qsize(), _PARCELS_A_BATCH - 1))]
            lanes -= items.count(None)
            yield [item for item in items if isinstance(item, Parcel)]
            for item in items:
                if isinstance(item, AdpipeError):
                    raise item
    finally:
        stopped.set()
