"""The one training loop. It runs alone, or as each of the workers that Ray Train starts."""

import math
import os
import shutil
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

import numpy as np
import torch

from adpipe.errors import AdpipeError
from adpipe.models.model import Weights, weights_of
from adpipe.runtimes.network import Device
from adpipe.store.location import Location
from adpipe.training.batching import BatchMaker, Order, Prefetched, Stream, plan_batches
from adpipe.training.checkpoint import Epoch, Fitted, read_checkpoint, write_checkpoint, write_logs
from adpipe.training.objective import Objective, Schedule
from adpipe.training.replica import Replica, Worker
from adpipe.training.shards import Items

# An epoch ends with a checkpoint unless that would spend over this share of the time on them.
CHECKPOINT_TIME_SHARE = 0.03

A = TypeVar("A")
T = TypeVar("T")

MOST_LOADER_THREADS = 8


@dataclass(frozen=True)
class FitPlan:
    """All that one fit is given."""

    objective: Objective
    schedule: Schedule
    train: Items
    validation: Items
    seed: int
    initial: Weights | None
    checkpoint: Location  # named by a hash of all the above; it ends up holding the result
    logs: Location
    scratch: str  # a folder on each machine's own disk


@dataclass(frozen=True)
class Feed:
    """One worker's share of an epoch."""

    number: int  # of the epoch, from 0
    torch_seed: int
    train: Stream
    # For each step: false where the batch has no item left for this worker, which must still
    # take the step, and so repeats another's item for no weight.
    counts: list[bool]
    validation: Stream  # with no item added or dropped, so that each counts once

    def close(self) -> None:
        self.train.close()
        self.validation.close()


def fit(plan: FitPlan, worker: Worker, report: Callable[[Sequence[Epoch]], None]) -> None:
    """Trains from the plan's checkpoint, if it has one, and leaves the result there."""
    fitted = read_checkpoint(plan.checkpoint)
    if fitted and not fitted.state:
        return
    torch.manual_seed(plan.seed)
    replica = Replica(plan.objective, plan.initial, worker)
    if fitted:
        replica.restore(fitted.state)
    fitted = replace(fitted, state={}) if fitted else Fitted({}, [], 0)
    saver = _Saver(plan, replica, len(fitted.history))

    with closing(feeds(plan, worker, first=len(fitted.history))) as epochs:
        for feed in epochs:
            epoch = _train_epoch(plan, worker, replica, feed)
            epoch = replace(epoch, validation_loss=_mean(replica.score(feed.validation)))
            fitted = replace(fitted, history=[*fitted.history, epoch])
            is_early = feed.number * len(feed.counts) < plan.schedule.least_steps
            if is_early or _is_best(epoch, fitted, plan):
                weights = weights_of(replica.network)
                fitted = replace(fitted, weights=weights, kept_epoch=len(fitted.history))
            ended = _has_ended(fitted, plan)
            if worker.rank == 0:
                saver.save(fitted, ended)
            report(fitted.history)
            if ended:
                return


def _train_epoch(plan: FitPlan, worker: Worker, replica: Replica, feed: Feed) -> Epoch:
    torch.manual_seed(feed.torch_seed)
    replica.network.train()
    losses, waiting_s = [], 0.0
    started = asked = time.perf_counter()
    for step, batch in enumerate(feed.train):
        waiting_s += time.perf_counter() - asked
        progress = feed.number + step / len(feed.counts)
        factor = plan.objective.rate_factor(progress, plan.schedule.epochs)
        losses.append(replica.step(batch, feed.counts[step], factor, plan.schedule.clip_norm))
        asked = time.perf_counter()

    if not replica.is_finite():
        raise AdpipeError(f"training diverged in epoch {feed.number + 1}: try a lower rate")
    steps = torch.stack(losses).cpu().double()
    # In half precision a step may overflow; it is then skipped.
    loss = _mean(steps[steps[:, 0].isfinite()].sum(0)) or 0.0
    waiting_s = worker.total(torch.tensor(waiting_s, device=worker.device)).item() / worker.count
    return Epoch(loss, None, plan.train.videos, time.perf_counter() - started, waiting_s)


class _Saver:
    def __init__(self, plan: FitPlan, replica: Replica, saved_epochs: int) -> None:
        self._plan, self._replica, self._saved_epochs = plan, replica, saved_epochs
        self._due = 0.0

    def save(self, fitted: Fitted, ended: bool) -> None:
        started = time.monotonic()
        if ended or started >= self._due:
            write_logs(self._plan.logs, fitted.history, self._saved_epochs)
            state = {} if ended else self._replica.state()
            write_checkpoint(self._plan.checkpoint, replace(fitted, state=state))
            self._saved_epochs = len(fitted.history)
            self._due = started + (time.monotonic() - started) / CHECKPOINT_TIME_SHARE


def _mean(total: torch.Tensor) -> float | None:
    loss, weight = total.tolist()
    return loss / weight if weight and math.isfinite(loss) else None


def _is_best(epoch: Epoch, fitted: Fitted, plan: FitPlan) -> bool:
    if plan.schedule.patience is None or not fitted.kept_epoch or fitted.validation_loss is None:
        return True
    return epoch.validation_loss is not None and epoch.validation_loss < fitted.validation_loss


def _has_ended(fitted: Fitted, plan: FitPlan) -> bool:
    epochs, patience = len(fitted.history), plan.schedule.patience
    return epochs >= plan.schedule.epochs or epochs - fitted.kept_epoch >= (patience or math.inf)


def feeds(plan: FitPlan, worker: Worker, first: int) -> Generator[Feed, None, None]:
    """An epoch's first batches are made during the one before: a small set has few others."""
    started = [_feed(plan, worker, first)]
    try:
        for following in range(first + 1, plan.schedule.epochs + 1):
            if following < plan.schedule.epochs:
                started.append(_feed(plan, worker, following))
            yield started[0]
            started.pop(0).close()
    finally:
        for feed in started:
            feed.close()


def _feed(plan: FitPlan, worker: Worker, number: int) -> Feed:
    """All chance comes from the seed and the epoch's number, so a resumed run needs no more."""
    rng, own = np.random.default_rng([plan.seed, number]), slice(worker.rank, None, worker.count)
    batches = plan_batches(plan.train.rows["length"], plan.schedule, rng)
    torch_seed = int(rng.integers(2**62)) + worker.rank
    counts = [len(batch) > worker.rank for batch in batches]
    steps = [
        Order(batch[own] if counts[step] else batch[:1], (plan.seed, number, step, worker.rank, 1))
        for step, batch in enumerate(batches)
    ]
    batches = plan_batches(plan.validation.rows["length"], plan.schedule, None)
    checks = [Order(batch[own], None) for batch in batches if len(batch) > worker.rank]
    train = worker.stream(BatchMaker(plan.objective, plan.train, plan.scratch), steps)
    validation = worker.stream(BatchMaker(plan.objective, plan.validation, plan.scratch), checks)
    return Feed(number, torch_seed, train, counts, validation)


class Workers(Protocol):
    """Where work runs. This process is one choice, and runners/ray_train.py the other."""

    @property
    def on_gpus(self) -> bool: ...

    def map(self, work: Callable[[A, Device], T], parts: Sequence[A]) -> list[T]:
        """In order. The calls are spread over the workers, each with its device."""

    def fit(self, plan: FitPlan, report: Callable[[Sequence[Epoch]], None]) -> None: ...


@dataclass(frozen=True)
class LocalWorkers:
    device: Device

    @property
    def on_gpus(self) -> bool:
        return self.device.kind == "cuda"

    def map(self, work: Callable[[A, Device], T], parts: Sequence[A]) -> list[T]:
        return [work(part, self.device) for part in parts]

    def fit(self, plan: FitPlan, report: Callable[[Sequence[Epoch]], None]) -> None:
        stream = partial(Prefetched, threads=loader_threads(self.device.kind))
        try:
            fit(plan, Worker(self.device.kind, stream=stream), report)
        finally:
            shutil.rmtree(plan.scratch, ignore_errors=True)


def loader_threads(device_kind: str) -> int:
    """A CPU's cores are busy with the network, and one thread keeps ahead of them."""
    return min(os.cpu_count() or 1, MOST_LOADER_THREADS) if device_kind == "cuda" else 1
