"""Runs `fit()` on a group of Ray Train workers, with DDP.

Starting a group takes many seconds and a recipe may fit dozens of networks, so one group serves a
whole command: it takes one task after another from a mailbox. Tasks can be done twice, because
shards and checkpoints are in the store, so Ray Train may replace a group that loses a worker.
"""

import logging
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import ray
import ray.train
import ray.train.torch
import torch
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from adpipe.errors import AdpipeError, InputError
from adpipe.privacy import quiet_settings
from adpipe.runners.machine import require_card
from adpipe.runners.nodes import beside_driver, usable_gpu_nodes
from adpipe.runners.ray_workers import OwnRendezvous, ThroughRayData, join_process_group
from adpipe.runtimes.network import Device
from adpipe.store.features import FeatureStore
from adpipe.training.batching import Prefetched
from adpipe.training.checkpoint import Epoch
from adpipe.training.fit import A, FitPlan, T, fit, loader_threads
from adpipe.training.replica import Worker

GROUP_RESTARTS = 3
POLL_S = 0.05

Report = Callable[[Sequence[Epoch]], None]
Task = Callable[[Worker, Report], Any]


class _Mailbox:
    """Holds the current task, what each worker made of it, and its progress."""

    def __init__(self) -> None:
        self.number = 0
        self.refusals: dict[int, AdpipeError] = {}

    def post(self, task: list[ray.ObjectRef]) -> None:
        """An empty list dismisses the workers."""
        self.number += 1
        self.task = task
        self.results: dict[int, Any] = {}
        self.history: Sequence[Epoch] = ()

    def take(self, done: int) -> tuple[int, list[ray.ObjectRef]] | None:
        return (self.number, self.task) if self.number > done else None

    def report(self, history: Sequence[Epoch]) -> None:
        self.history = history

    def finish(self, number: int, rank: int, result: Any) -> None:
        if number == self.number:
            self.results[rank] = result

    def refuse(self, rank: int, error: AdpipeError) -> None:
        """A worker's answer to every task."""
        self.refusals[rank] = error

    def state(self) -> tuple[dict[int, Any], Sequence[Epoch]]:
        return self.results | self.refusals, self.history


@dataclass(frozen=True)
class RayWorkers:
    count: int
    on_gpus: bool
    mailbox: Any
    group: Future[None]

    def map(self, work: Callable[[A, Device], T], parts: Sequence[A]) -> list[T]:
        shares = self._on_every_worker(partial(_map_task, work, parts), lambda history: None)
        return [shares[n % self.count][n // self.count] for n in range(len(parts))]

    def fit(self, plan: FitPlan, report: Report) -> None:
        try:
            self._on_every_worker(partial(_fit_task, plan), report)
        finally:
            if not plan.checkpoint.is_local:
                _remove_from_every_node(plan.scratch)

    def require_store(self, store: FeatureStore) -> None:
        if not all(self.map(lambda _, device: store.exists(), range(self.count))):
            raise InputError(
                f"--store {store.root}: some of the cluster's workers cannot see it; "
                "use s3:// or a disk that every node shares"
            )

    def _on_every_worker(self, task: Task, report: Report) -> dict[int, Any]:
        ray.get(self.mailbox.post.remote([ray.put(task)]))
        while True:
            results, history = ray.get(self.mailbox.state.remote())
            if history:
                report(history)
            for result in results.values():
                if isinstance(result, AdpipeError):
                    raise result
            if len(results) == self.count:
                return results
            if self.group.done():
                raise AdpipeError(f"the training workers stopped: {self.group.exception()}")
            time.sleep(POLL_S)


@contextmanager
def worker_group(workers: int | None, device: str, can_grow: bool) -> Iterator[RayWorkers]:
    """Call inside `connected()`. `workers` defaults to one a GPU; `device` is auto, cuda or cpu."""
    noisy = logging.getLogger("ray.train")
    noisy.handlers, noisy.propagate = [], True
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scaling = _placed(workers, device, can_grow)
        mailbox = beside_driver(_Mailbox)
        trainer = ray.train.torch.TorchTrainer(
            _serve,
            train_loop_config={"mailbox": mailbox, "on_gpus": scaling.use_gpu},
            torch_config=OwnRendezvous(),
            scaling_config=scaling,
            run_config=ray.train.RunConfig(
                "adpipe", folder, failure_config=ray.train.FailureConfig(GROUP_RESTARTS)
            ),
        )
        group: Future[None] = Future()
        threading.Thread(target=_run_group, args=(trainer, group), daemon=True).start()
        try:
            yield RayWorkers(cast(int, scaling.num_workers), bool(scaling.use_gpu), mailbox, group)
        finally:
            mailbox.post.remote([])
        group.exception()  # waits until the workers' resources are free again


def _placed(workers: int | None, device: str, can_grow: bool) -> ray.train.ScalingConfig:
    resources = ray.cluster_resources()
    if device != "auto":
        if device == "cuda" and not can_grow:
            require_card()
        return _scaling(workers, device, resources, can_grow)
    usable = usable_gpu_nodes()
    gpus = sum(node.gpus for node in usable)
    scaling = _scaling(workers, device, resources | {"GPU": gpus}, can_grow)
    if 0 < gpus < resources.get("GPU", 0):
        ids = ",".join(node.id for node in usable)
        scaling.label_selector = {"ray.io/node-id": f"in({ids})"}  # type: ignore[attr-defined]
    return scaling


def _scaling(
    workers: int | None, device: str, resources: dict[str, float], can_grow: bool
) -> ray.train.ScalingConfig:
    gpus, cpus = int(resources.get("GPU", 0)), resources.get("CPU", 0)
    use_gpu = device == "cuda" or (device == "auto" and gpus > 0)
    workers = workers or max(gpus if use_gpu else 1, 1)
    if use_gpu and workers > gpus and not can_grow:
        raise InputError(
            f"--workers {workers} needs as many GPUs, and this machine has {gpus}. "
            "Lower it, or add --device cpu."
        )
    # Half of the cores stay free for Ray Data, or frames would never be decoded. A CPU worker's
    # share is also its number of threads, and must fit on one node.
    cores = min(cpus / 2 / workers, 1 if use_gpu or can_grow else cpus) if cpus else 1
    cores = int(cores) or int(cores * 100) / 100
    return ray.train.ScalingConfig(
        num_workers=workers, use_gpu=use_gpu, resources_per_worker={"CPU": cores, "GPU": use_gpu}
    )


def _run_group(trainer: ray.train.torch.TorchTrainer, group: Future[None]) -> None:
    try:
        trainer.fit()
        group.set_result(None)
    except (ray.train.TrainingFailedError, ray.exceptions.RayError) as error:
        group.set_exception(error)


def _serve(config: dict[str, Any]) -> None:
    os.environ.update(quiet_settings())
    mailbox, context = config["mailbox"], ray.train.get_context()
    device = ray.train.torch.get_device()
    try:
        if config["on_gpus"]:  # Ray gives the CPU to a worker whose card torch cannot see
            require_card()
    except AdpipeError as error:
        ray.get(mailbox.refuse.remote(context.get_world_rank(), error))
        return
    join_process_group(device)
    worker = Worker(
        device=str(device),
        rank=context.get_world_rank(),
        count=context.get_world_size(),
        # A batch may leave a head unused, such as one for audio.
        parallel=partial(
            ray.train.torch.prepare_model, parallel_strategy_kwargs={"find_unused_parameters": True}
        ),
        stream=partial(Prefetched, threads=loader_threads(device.type)),
    )
    report = mailbox.report.remote if worker.rank == 0 else lambda history: None
    number = 0
    while True:
        while (posted := ray.get(mailbox.take.remote(number))) is None:
            time.sleep(POLL_S)
        number, task = posted
        if not task:
            return
        try:
            result = ray.get(task[0])(worker, report)
        except AdpipeError as error:
            ray.get(mailbox.finish.remote(number, worker.rank, error))
            raise  # which frees the workers that wait for this one's gradients
        ray.get(mailbox.finish.remote(number, worker.rank, result))


def _map_task(
    work: Callable[[A, Device], T], parts: Sequence[A], worker: Worker, _: Report
) -> list[T]:
    device = Device(torch.device(worker.device).type, torch.get_num_threads())
    return [work(part, device) for part in parts[worker.rank :: worker.count]]


def _fit_task(plan: FitPlan, worker: Worker, report: Report) -> None:
    if plan.objective.decodes_pictures:
        threads = loader_threads(torch.device(worker.device).type)
        worker = replace(worker, stream=partial(ThroughRayData, threads=threads))
    fit(plan, worker, report)


def _remove_from_every_node(folder: str) -> None:
    remove = ray.remote(lambda: shutil.rmtree(folder, ignore_errors=True))
    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"]]
    places = [NodeAffinitySchedulingStrategy(node, soft=True) for node in nodes]
    ray.get([remove.options(num_cpus=0, scheduling_strategy=place).remote() for place in places])
