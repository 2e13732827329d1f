"""What a fit is given, and one worker's share of each of its epochs."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from adpipe.store.location import Location
from adpipe.training.batching import plan_batches
from adpipe.training.learner import Worker
from adpipe.training.loader import BatchMaker, Order, Stream
from adpipe.training.objective import Objective, Schedule
from adpipe.training.recipe import Weights
from adpipe.training.shards import Items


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


@dataclass(frozen=True)
class Feed:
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


def feeds(job: Job, worker: Worker, first: int) -> Generator[Feed, None, None]:
    """An epoch's first batches are made during the one before: a small set has few others."""
    started = [_feed(job, worker, first)]
    try:
        for following in range(first + 1, job.schedule.epochs + 1):
            if following < job.schedule.epochs:
                started.append(_feed(job, worker, following))
            yield started[0]
            started.pop(0).close()
    finally:
        for feed in started:
            feed.close()


def _feed(job: Job, worker: Worker, number: int) -> Feed:
    """All chance comes from the seed and the epoch's number, so a resumed run needs no more."""
    rng, own = np.random.default_rng([job.seed, number]), slice(worker.rank, None, worker.count)
    batches = plan_batches(job.train.rows["length"], job.schedule, rng)
    torch_seed = int(rng.integers(2**62)) + worker.rank
    counts = [len(batch) > worker.rank for batch in batches]
    steps = [
        Order(batch[own] if counts[step] else batch[:1], (job.seed, number, step, worker.rank, 1))
        for step, batch in enumerate(batches)
    ]
    batches = plan_batches(job.validation.rows["length"], job.schedule, None)
    checks = [Order(batch[own], None) for batch in batches if len(batch) > worker.rank]
    train = worker.stream(BatchMaker(job.objective, job.train, job.scratch), steps)
    validation = worker.stream(BatchMaker(job.objective, job.validation, job.scratch), checks)
    return Feed(number, torch_seed, train, counts, validation)
