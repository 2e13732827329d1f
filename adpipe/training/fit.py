"""The one training loop. It runs alone, or as each of the workers that Ray Train starts."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from adpipe.errors import AdpipeError
from adpipe.store.location import Location
from adpipe.training.batching import plan_batches
from adpipe.training.checkpoint import Epoch, Fitted, read_checkpoint, write_checkpoint
from adpipe.training.learner import Learner, Worker
from adpipe.training.loader import BatchMaker, Order
from adpipe.training.logs import write_logs
from adpipe.training.objective import Objective, Schedule
from adpipe.training.recipe import Weights
from adpipe.training.shards import Items
from adpipe.training.weights import weights_of

# An epoch ends with a checkpoint unless that would spend over this share of the time on them.
CHECKPOINT_TIME_SHARE = 0.03


@dataclass(frozen=True)
class Job:
    objective: Objective
    schedule: Schedule
    train: Items
    validation: Items
    seed: int
    initial: Weights | None
    checkpoint: Location  # named by a hash of all the above; it ends up holding the result
    logs: Location
    scratch: str  # a folder on each machine's own disk


def fit(job: Job, worker: Worker, report: Callable[[Sequence[Epoch]], None]) -> None:
    """Trains from the job's checkpoint, if it has one, and leaves the result there."""
    fitted = read_checkpoint(job.checkpoint)
    if fitted and not fitted.state:
        return
    torch.manual_seed(job.seed)
    learner = Learner(job.objective, job.initial, worker)
    if fitted:
        learner.restore(fitted.state)
    fitted = replace(fitted, state={}) if fitted else Fitted({}, [], 0)
    saved_epochs, next_save = len(fitted.history), 0.0

    while not _has_ended(fitted, job):
        epoch = _train_epoch(job, learner, worker, len(fitted.history))
        epoch = replace(epoch, validation_loss=_validate(job, learner, worker))
        fitted = replace(fitted, history=[*fitted.history, epoch])
        if _is_best(epoch, fitted, job):
            weights = weights_of(learner.network)
            fitted = replace(fitted, weights=weights, kept_epoch=len(fitted.history))

        ended = _has_ended(fitted, job)
        if worker.rank == 0 and (ended or time.monotonic() >= next_save):
            started = time.monotonic()
            write_logs(job.logs, fitted.history, saved_epochs)
            write_checkpoint(
                job.checkpoint, fitted if ended else replace(fitted, state=learner.state())
            )
            saved_epochs = len(fitted.history)
            next_save = started + (time.monotonic() - started) / CHECKPOINT_TIME_SHARE
        report(fitted.history)


def _train_epoch(job: Job, learner: Learner, worker: Worker, number: int) -> Epoch:
    # All chance comes from the seed and the epoch's number, so a resumed run needs no more.
    schedule, rng = job.schedule, np.random.default_rng([job.seed, number])
    batches = plan_batches(job.train.rows["length"], schedule, rng)
    torch.manual_seed(int(rng.integers(2**62)) + worker.rank)
    # Every worker takes every step: one that is left without items repeats one, for no weight.
    shares = [batch[worker.rank :: worker.count] for batch in batches]
    orders = [
        Order(share if len(share) else batch[:1], (job.seed, number, step, worker.rank, 1))
        for step, (share, batch) in enumerate(zip(shares, batches, strict=True))
    ]

    learner.network.train()
    total = torch.zeros(2, dtype=torch.float64, device=worker.device)
    started = asked = time.perf_counter()
    waiting_s = 0.0
    stream = worker.stream(BatchMaker(job.objective, job.train, job.scratch), orders)
    for step, batch in enumerate(stream):
        waiting_s += time.perf_counter() - asked
        factor = job.objective.rate_factor(number + step / len(orders), schedule.epochs)
        total += learner.step(batch, len(shares[step]) > 0, factor, schedule.clip_norm)
        asked = time.perf_counter()

    loss = _mean(total) or 0.0
    if not math.isfinite(loss):
        raise AdpipeError(f"the loss became {loss} in epoch {number + 1}: try a lower rate")
    return Epoch(loss, None, job.train.videos, time.perf_counter() - started, waiting_s)


def _validate(job: Job, learner: Learner, worker: Worker) -> float | None:
    """Every item counts once: batches are dealt out as they are, with none added or dropped."""
    batches = plan_batches(job.validation.rows["length"], job.schedule, None)
    shares = (batch[worker.rank :: worker.count] for batch in batches)
    orders = [Order(share, None) for share in shares if len(share)]
    make = BatchMaker(job.objective, job.validation, job.scratch)
    loss = _mean(learner.score(worker.stream(make, orders)))
    return loss if loss is not None and math.isfinite(loss) else None


def _mean(total: torch.Tensor) -> float | None:
    loss, weight = total.tolist()
    return loss / weight if weight else None


def _is_best(epoch: Epoch, fitted: Fitted, job: Job) -> bool:
    if job.schedule.patience is None or not fitted.kept_epoch or fitted.validation_loss is None:
        return True
    return epoch.validation_loss is not None and epoch.validation_loss < fitted.validation_loss


def _has_ended(fitted: Fitted, job: Job) -> bool:
    epochs, patience = len(fitted.history), job.schedule.patience
    return epochs >= job.schedule.epochs or epochs - fitted.kept_epoch >= (patience or math.inf)
