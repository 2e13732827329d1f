"""Runs the stages on Ray Data: decoding as CPU tasks, encoding and labelling in actors."""

import os
import pickle
import sys
import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache, cached_property, partial
from itertools import chain, cycle
from typing import Any

import pyarrow as pa

from adpipe.errors import AdpipeError
from adpipe.privacy import quiet_settings
from adpipe.runners.cluster import connected, log_file
from adpipe.runners.crashes import Guarded, Ledger
from adpipe.runners.machine import card_fault, pass_over_card, require_card
from adpipe.runners.nodes import (
    Node,
    awaited,
    beside_driver,
    on_node,
    usable_gpu_nodes,
    working_nodes,
)
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.stages.decode import DecoderPool, fetched_ahead
from adpipe.stages.encode import Encode
from adpipe.stages.keys import keys_of
from adpipe.stages.plan import with_threads
from adpipe.stages.predict import Predict, stored
from adpipe.stages.records import Job, Report

# Decoders and encoders share every core, and the system gives it to whichever has work. Encoders
# reserve so little that they cannot starve decoding, even when a lost node crowds them together.
_DECODER_CPUS, _ENCODER_CPUS_A_THREAD = 0.8, 0.04
_MOST_THREADS = 4
_MOST_GPUS = 256
_GPU_PARCELS_A_BATCH = 8
_BATCHES_AN_ENCODER = 2  # one is encoded while the other is stored
_BLOCK_BYTES = 4 << 20  # small, so that a long video's parcels leave their task one by one
_TASK_BYTES, _TASK_JOBS, _TASKS_A_CORE = 256 << 20, 64, 8
_LOOK_S, _RESIZED = 2.0, 1.25  # how often the cluster is measured, and a change worth new pools
_PATIENCE_S = 4 * 3600.0  # without any result: for a node to join, or a very long shot to end


def run(settings: Settings, rounds: Iterable[list[Job]]) -> Generator[Report, None, None]:
    with connected():
        import ray

        try:
            ledger = beside_driver(Ledger)
            _await_a_node(settings)
            has_gpus = settings.device == "auto" and usable_gpu_nodes()
            kind = "cuda" if has_gpus or settings.device == "cuda" else "cpu"
            for jobs in rounds:
                while jobs:
                    _await_a_node(settings)
                    jobs = yield from _until_resized(settings, jobs, kind, ledger)
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise AdpipeError(f"Ray could not finish: {cause} (see {log_file()})") from None


def _await_a_node(settings: Settings) -> None:
    """Pools and tasks that were sized for no node would have to be made again."""
    resource = "GPU" if settings.device == "cuda" else "CPU"
    if not awaited(resource, _PATIENCE_S, partial(print, file=sys.stderr)):
        raise AdpipeError(
            f"no node with a {resource} joined the cluster in {_PATIENCE_S / 3600:g} hours; "
            "see `ray status` and the autoscaler's log"
        )


def _until_resized(
    settings: Settings, jobs: list[Job], kind: str, ledger: Any
) -> Generator[Report, None, list[Job]]:
    """Ends early, with the jobs that are left, when the cluster has outgrown its pool or shrunk.

    Ray sizes a pool by the resources that its actors reserve, and encoders reserve few cores.
    """

    def room(nodes: list[Node]) -> int:
        return sum(node.gpus if kind == "cuda" else node.cpus for node in nodes)

    nodes, looked = working_nodes(), time.monotonic()
    left = {job.entry.video_id: job for job in jobs}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`ray_remote_args_fn`")  # Ray 2.64 is to drop it
        pipeline = _pipeline(settings, jobs, nodes, kind, ledger)
    blocks = pipeline.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
    with closing(iter(blocks)) as running:
        for block in running:
            for record in _raise_errors(_unpack(block)):
                if isinstance(record, str):
                    pass_over_card(record)
                    continue
                for outcome in record.outcomes:
                    left.pop(outcome.entry.video_id, None)
                yield record
            if settings.device != "cuda" and time.monotonic() - looked > _LOOK_S:
                was, now, looked = room(nodes), room(working_nodes()), time.monotonic()
                if max(was, now) > _RESIZED * min(was, now) and len(left) > min(was, now):
                    return list(left.values())
    return []


def cpu_encoders(cores: list[int], with_speech: bool) -> tuple[list[int], int]:
    """How many each of these nodes gets, and the threads of each."""
    # Speech and text have steps that use one core, so a node needs two encoders to stay busy.
    threads = min([_MOST_THREADS, *(max(1, n // (1 + with_speech)) for n in cores if n)])
    return [round(count / threads) for count in cores], threads


def _pipeline(
    settings: Settings, jobs: list[Job], nodes: list[Node], kind: str, ledger: Any
) -> Any:
    import ray

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.enable_operator_progress_bars = False
    context.target_max_block_size = _BLOCK_BYTES
    context.max_tasks_in_flight_per_actor = _BATCHES_AN_ENCODER + 1
    context.execution_no_progress_timeout_s = _PATIENCE_S

    cores, gpus = [node.cpus for node in nodes], max(1, sum(node.gpus for node in nodes))
    if kind == "cuda":
        most = _MOST_GPUS if settings.device == "cuda" else gpus
        size = {"min_size": 1, "initial_size": gpus, "max_size": most}
        threads = 2
        placement: dict[str, Any] = {"num_gpus": 1, "batch_size": _GPU_PARCELS_A_BATCH}
    else:
        names = keys_of(settings).feature_names(settings.models)
        counts, threads = cpu_encoders(cores, "transcript" in names)
        size = {"size": max(1, min(sum(counts), len(jobs)))}
        # Encoders reserve so little that Ray may put them all on the node that has just joined.
        seats = sorted(
            (n, node.id) for node, count in zip(nodes, counts, strict=True) for n in range(count)
        )
        places = cycle(on_node(node_id, if_alive=True) for _, node_id in seats)
        placement = {"batch_size": None, "ray_remote_args_fn": lambda: next(places, {})}

    all_cores = max(1, sum(cores))
    tasks = [_pack([task]) for task in _tasks(with_threads(jobs, all_cores), all_cores)]
    return (
        ray.data.from_arrow(tasks)
        .map_batches(
            decode,  # type: ignore[arg-type]
            fn_args=(settings,),
            batch_size=None,
            batch_format="pyarrow",
            num_cpus=_DECODER_CPUS,
        )
        .map_batches(
            Encoder,
            fn_constructor_args=(settings, Device(kind, threads), ledger),
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(
                **size,
                max_concurrent_calls_per_actor=_BATCHES_AN_ENCODER,
                enable_true_multi_threading=True,
            ),
            num_cpus=_ENCODER_CPUS_A_THREAD * threads,
            **placement,
        )
    )


def _tasks(jobs: list[Job], cores: int) -> Iterator[list[Job]]:
    """Videos share a task, since Ray spends milliseconds on each, and its first fetch waits."""
    shares = cores * _TASKS_A_CORE
    most_jobs = min(_TASK_JOBS, len(jobs) // shares)
    most_bytes = min(_TASK_BYTES, sum(job.size for job in jobs) / shares)
    task: list[Job] = []
    size = 0
    for job in jobs:
        task.append(job)
        size += job.size
        if len(task) >= most_jobs or size >= most_bytes:
            yield task
            task, size = [], 0
    if task:
        yield task


@cache
def _decoder_pool() -> DecoderPool:
    """One for each Ray worker, so that its decoding process outlives a task."""
    return DecoderPool()


def decode(block: pa.Table, settings: Settings) -> Iterator[pa.Table]:
    try:
        for jobs in _unpack(block):
            with closing(fetched_ahead(jobs, settings, _decoder_pool())) as videos:
                yield from _blocks(chain.from_iterable(videos))
    except AdpipeError as error:
        yield _pack([error])


class Encoder:
    """Both stages share an actor, so that features go from one to the other in memory."""

    def __init__(self, settings: Settings, device: Device, ledger: Any) -> None:
        os.environ.update(quiet_settings())
        self._settings, self._device, self._ledger = settings, device, ledger
        self._faults: list[str] = []  # of a card that was passed over, for the driver to tell
        self._encoding = ThreadPoolExecutor(1)  # a runtime serves one thread

    @cached_property
    def _stages(self) -> Guarded:
        """Made in the first call, whose errors reach the driver as they were raised."""
        import ray

        settings, device = self._settings, self._device
        if settings.device == "cuda":
            require_card()
        elif device.kind == "cuda" and (fault := card_fault()):  # one among cards that work
            self._faults, device = [fault], Device("cpu", device.threads)
        encode, predict = Encode(settings, device), Predict(settings, device)
        name = ray.get_runtime_context().get_actor_id()

        def ask(method: str, *arguments: Any) -> Any:
            return ray.get(getattr(self._ledger, method).remote(name, *arguments))

        return Guarded(lambda parcels: predict(encode(parcels)), ask)

    def __call__(self, block: pa.Table) -> pa.Table:
        try:
            parcels = list(_raise_errors(_unpack(block)))
            batches = self._encoding.submit(lambda: self._stages(parcels)).result()
            reports = [stored(self._settings.store, batch) for batch in batches]
            return _pack([*self._faults, *reports])
        except AdpipeError as error:
            return _pack([error])


def _raise_errors(records: list[Any]) -> Iterator[Any]:
    """An error that must stop the run travels as a record, so that it arrives as it was raised."""
    for record in records:
        if isinstance(record, AdpipeError):
            raise record
        yield record


def _pack(records: list[Any]) -> pa.Table:
    return _table([pickle.dumps(record, 5) for record in records])


def _blocks(records: Iterable[Any]) -> Iterator[pa.Table]:
    """Ray would join them to this size too, but more slowly."""
    cells: list[bytes] = []
    for record in records:
        cells.append(pickle.dumps(record, 5))
        if sum(map(len, cells)) >= _BLOCK_BYTES:
            yield _table(cells)
            cells = []
    if cells:
        yield _table(cells)


def _table(cells: list[bytes]) -> pa.Table:
    return pa.table({"record": pa.array(cells, pa.large_binary())})


def _unpack(block: pa.Table) -> list[Any]:
    return [pickle.loads(cell.as_buffer()) for cell in block["record"]] if len(block) else []
