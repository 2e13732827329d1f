"""Runs the stages on Ray Data: decoding as CPU tasks, encoding and labelling in actors."""

import os
import pickle
from collections.abc import Generator, Iterable, Iterator
from functools import cache
from typing import Any

import pyarrow as pa

from adpipe.errors import AdpipeError
from adpipe.privacy import quiet_settings
from adpipe.runners.cluster import connected, log_file
from adpipe.runners.machine import has_cuda
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.stages.decode import Decode, DecoderPool
from adpipe.stages.encode import Encode
from adpipe.stages.keys import keys_of
from adpipe.stages.plan import with_threads
from adpipe.stages.predict import Predict
from adpipe.stages.records import Job, Report

# Decoders and encoders share every core, and the system gives it to whichever has work. Encoders
# reserve so little that they cannot starve decoding, even when a lost node crowds them together.
_DECODER_CPUS, _ENCODER_CPUS_A_THREAD = 0.8, 0.04
_MOST_THREADS = 4
_MOST_GPUS = 256
_GPU_PARCELS_A_BATCH = 8
_BLOCK_BYTES = 4 << 20  # small, so that a long video's parcels leave their task one by one
_TASK_BYTES, _TASK_JOBS, _TASKS_A_CORE = 16 << 20, 32, 8
_PATIENCE_S = 4 * 3600.0  # without any result: for a node to join, or a very long shot to end


def run(settings: Settings, rounds: Iterable[list[Job]]) -> Generator[Report, None, None]:
    with connected():
        import ray

        try:
            for jobs in rounds:
                blocks = _pipeline(settings, jobs).iter_batches(
                    batch_size=None, batch_format="pyarrow", prefetch_batches=0
                )
                for block in blocks:
                    yield from _raise_errors(_unpack(block))
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise AdpipeError(f"Ray could not finish: {cause} (see {log_file()})") from None


def _pipeline(settings: Settings, jobs: list[Job]) -> Any:
    import ray

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.enable_operator_progress_bars = False
    context.target_max_block_size = _BLOCK_BYTES
    context.max_tasks_in_flight_per_actor = 2
    context.execution_no_progress_timeout_s = _PATIENCE_S

    cores = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    device, gpus = settings.device, int(ray.cluster_resources().get("GPU", 0))
    if device == "cuda" or (device == "auto" and gpus):
        most = _MOST_GPUS if device == "cuda" else gpus
        pool = ray.data.ActorPoolStrategy(min_size=1, initial_size=max(1, gpus), max_size=most)
        threads, kind = 2, "cuda"
        placement: dict[str, Any] = {"num_gpus": 1, "batch_size": _GPU_PARCELS_A_BATCH}
    else:
        # Speech and text have steps that use one core, so a node needs two encoders to stay busy.
        fewest = 1 + ("transcript" in keys_of(settings).feature_names(settings.models))
        threads, kind = min([_MOST_THREADS, *(max(1, n // fewest) for n in cores if n)]), "cpu"
        actors = sum(round(count / threads) for count in cores)
        pool = ray.data.ActorPoolStrategy(size=max(1, min(actors, len(jobs))))
        placement = {"batch_size": None}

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
            fn_constructor_args=(settings, Device(kind, threads)),
            batch_format="pyarrow",
            compute=pool,
            num_cpus=_ENCODER_CPUS_A_THREAD * threads,
            **placement,
        )
    )


def _tasks(jobs: list[Job], cores: int) -> Iterator[list[Job]]:
    """Small videos share a task, because each task costs Ray some milliseconds."""
    most_jobs = min(_TASK_JOBS, max(1, len(jobs) // (cores * _TASKS_A_CORE)))
    task: list[Job] = []
    for job in jobs:
        task.append(job)
        if len(task) >= most_jobs or sum(job.size for job in task) >= _TASK_BYTES:
            yield task
            task = []
    if task:
        yield task


@cache
def _decoder_pool() -> DecoderPool:
    """One for each Ray worker, so that its decoding process outlives a task."""
    return DecoderPool()


def decode(block: pa.Table, settings: Settings) -> Iterator[pa.Table]:
    try:
        for jobs in _unpack(block):
            for job in jobs:
                for parcel in Decode(job, settings, _decoder_pool()):
                    yield _pack([parcel])
    except AdpipeError as error:
        yield _pack([error])


class Encoder:
    """Both stages share an actor, so that features go from one to the other in memory."""

    def __init__(self, settings: Settings, device: Device) -> None:
        os.environ.update(quiet_settings())
        # Ray counts a GPU that torch may not be able to use; the CPU gives the same features.
        usable = device.kind == "cpu" or has_cuda()
        device = device if usable else Device("cpu", device.threads)
        self._encode, self._predict = Encode(settings, device), Predict(settings, device)

    def __call__(self, block: pa.Table) -> pa.Table:
        try:
            parcels = list(_raise_errors(_unpack(block)))
            return _pack([self._predict(self._encode(parcels))])
        except AdpipeError as error:
            return _pack([error])


def _raise_errors(records: list[Any]) -> Iterator[Any]:
    """An error that must stop the run travels as a record, so that it arrives as it was raised."""
    for record in records:
        if isinstance(record, AdpipeError):
            raise record
        yield record


def _pack(records: list[Any]) -> pa.Table:
    return pa.table({"record": pa.array([pickle.dumps(r, 5) for r in records], pa.large_binary())})


def _unpack(block: pa.Table) -> list[Any]:
    return [pickle.loads(cell.as_buffer()) for cell in block["record"]] if len(block) else []
