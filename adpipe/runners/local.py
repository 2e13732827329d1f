"""Runs the stages in this process: threads tend the decoders, and the caller's thread encodes."""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Full, Queue

from adpipe.errors import AdpipeError
from adpipe.runners.machine import local_device
from adpipe.runtimes.weights import cache_folder
from adpipe.settings import Settings
from adpipe.stages.decode import Decode, DecoderPool
from adpipe.stages.encode import Encode
from adpipe.stages.plan import with_threads
from adpipe.stages.predict import Predict
from adpipe.stages.records import Job, Parcel, Report
from adpipe.store.formats import digest

_PARCELS_A_BATCH = 8


def run(settings: Settings, rounds: Iterable[list[Job]]) -> Generator[Report, None, None]:
    device = local_device(settings.device)
    encode, predict = Encode(settings, device), Predict(settings, device)
    with _marked(settings), DecoderPool() as pool:
        for jobs in rounds:
            waiting = deque(with_threads(jobs, device.threads))
            for parcels in _decoded(settings, waiting, pool, min(device.threads, len(jobs))):
                yield predict(encode(parcels))


def died_last_time(settings: Settings) -> bool:
    """A video that crashes an encoder takes this process with it. On Ray it fails alone."""
    with suppress(OSError):
        _mark(settings).unlink()
        return True
    return False


@contextmanager
def _marked(settings: Settings) -> Iterator[None]:
    with suppress(OSError):  # a cache may be read-only
        _mark(settings).parent.mkdir(parents=True, exist_ok=True)
        _mark(settings).touch()
    try:
        yield
    finally:
        with suppress(OSError):
            _mark(settings).unlink()


def _mark(settings: Settings) -> Path:
    return cache_folder() / "running" / digest(str(settings.store.root))


def _decoded(
    settings: Settings, jobs: deque[Job], pool: DecoderPool, lanes: int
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
                    for parcel in Decode(jobs.popleft(), settings, pool):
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
