"""Where a recipe's work runs. This process is one choice, and runners/ray_train.py the other."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

from adpipe.encoders.feature import Device
from adpipe.training.checkpoint import Epoch
from adpipe.training.feed import Job
from adpipe.training.fit import fit
from adpipe.training.learner import Worker
from adpipe.training.loader import Prefetched

A = TypeVar("A")
T = TypeVar("T")

MOST_LOADER_THREADS = 8


class Trainer(Protocol):
    @property
    def on_gpus(self) -> bool: ...

    def map(self, work: Callable[[A, Device], T], parts: Sequence[A]) -> list[T]:
        """In order. The calls are spread over the workers, each with its device."""

    def fit(self, job: Job, report: Callable[[Sequence[Epoch]], None]) -> None: ...


@dataclass(frozen=True)
class LocalTrainer:
    device: Device

    @property
    def on_gpus(self) -> bool:
        return self.device.kind == "cuda"

    def map(self, work: Callable[[A, Device], T], parts: Sequence[A]) -> list[T]:
        return [work(part, self.device) for part in parts]

    def fit(self, job: Job, report: Callable[[Sequence[Epoch]], None]) -> None:
        stream = partial(Prefetched, threads=loader_threads(self.device.kind))
        try:
            fit(job, Worker(self.device.kind, stream=stream), report)
        finally:
            shutil.rmtree(job.scratch, ignore_errors=True)


def loader_threads(device_kind: str) -> int:
    """A CPU's cores are busy with the network, and one thread keeps ahead of them."""
    return min(os.cpu_count() or 1, MOST_LOADER_THREADS) if device_kind == "cuda" else 1
