"""Runs the stages in this process: threads tend the decoders, and the caller's takes each batch."""

import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from queue import Empty, Full, Queue

from threadpoolctl import threadpool_limits

from adpipe.errors import AdpipeError
from adpipe.runners.machine import local_device
from adpipe.runtimes.network import Device
from adpipe.runtimes.weights import cache_folder
from adpipe.settings import Settings
from adpipe.stages.decode import DecoderPool, fetched_ahead
from adpipe.stages.encode import Encode
from adpipe.stages.loading import Networks
from adpipe.stages.plan import with_threads
from adpipe.stages.predict import Predict, stored
from adpipe.stages.records import Job, Parcel, Report
from adpipe.store.formats import digest
from adpipe.store.overlap import overlapped

_PARCELS_A_BATCH = 8


def run(settings: Settings, rounds: Iterable[list[Job]]) -> Generator[Report, None, None]:
    with _marked(settings):
        yield from reports(settings, local_device(settings.device), rounds)


def reports(settings: Settings, device: Device, rounds: Iterable[list[Job]]) -> Iterator[Report]:
    encode, predict = Encode(settings, device, side_by_side=True), Predict(settings, device)
    networks = Networks(settings, device)
    # The cores are taken, so one thread of BLAS would spin while it waits for another.
    with threadpool_limits(1, "blas"), DecoderPool() as pool, networks.loading_ahead() as expect:
        for jobs in rounds:
            lanes = min(device.threads, len(jobs))
            videos = fetched_ahead(
                with_threads(jobs, device.threads), settings, pool, lanes, expect
            )
            with closing(_decoded(videos, lanes)) as decoded:
                labelled = (predict(encode(parcels)) for parcels in decoded)
                store = partial(stored, settings.store)
                yield from overlapped(
                    store, labelled, lambda batch: batch.unwritten.size, promptly=True
                )


def died_last_time(settings: Settings) -> bool:
    """A video that crashes an encoder takes a calling program with it. On Ray it fails alone."""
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
    videos: Generator[Iterator[Parcel], None, None], lanes: int
) -> Generator[list[Parcel], None, None]:
    """A batch is empty when the decoders are slow, so that the caller can report what is done."""
    taking = threading.Lock()
    ready: Queue[Parcel | AdpipeError | None] = Queue(max(_PARCELS_A_BATCH, lanes))
    stopped = threading.Event()

    def put(item: Parcel | AdpipeError | None) -> None:
        while not stopped.is_set():
            with suppress(Full):
                ready.put(item, timeout=0.1)
                return

    def take() -> Iterator[Parcel] | None:
        with taking:
            if stopped.is_set():
                videos.close()
            return next(videos, None)

    def tend() -> None:
        try:
            for parcel in chain.from_iterable(iter(take, None)):
                put(parcel)
        except AdpipeError as error:
            put(error)
        finally:
            put(None)

    for _ in range(lanes):
        threading.Thread(target=tend, daemon=True).start()
    try:
        while lanes:
            items = []
            with suppress(Empty):
                items.append(ready.get(timeout=0.2))
                items += [ready.get() for _ in range(min(ready.qsize(), _PARCELS_A_BATCH - 1))]
            lanes -= items.count(None)
            yield [item for item in items if isinstance(item, Parcel)]
            for item in items:
                if isinstance(item, AdpipeError):
                    raise item
    finally:
        stopped.set()
