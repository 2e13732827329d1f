"""What a recipe trains with: its videos, its settings, and fits that the store keeps."""

import secrets
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic

import numpy as np

from adpipe.errors import InputError
from adpipe.models.model import Model, S, Weights
from adpipe.runtimes.network import Device
from adpipe.store.features import FeatureStore
from adpipe.store.location import Location
from adpipe.training import shards
from adpipe.training.checkpoint import Epoch, Fitted, read_checkpoint, speed
from adpipe.training.fit import FitPlan, LocalWorkers, Workers
from adpipe.training.objective import Example, Objective, Schedule, fingerprint

VIDEOS_A_PACK = 256


@dataclass(frozen=True)
class Training(Generic[S]):
    settings: S
    train: Sequence[Example]
    validation: Sequence[Example]  # for early stopping and thresholds; may be empty
    store: FeatureStore
    tags: Sequence[str] = ()  # the vocabulary, in the order of the model's outputs
    seed: int = 0
    initial: Model[S] | None = None  # from --init: the same recipe, but maybe other tags
    device: Device = field(default_factory=Device)  # for what the recipe computes itself
    workers: Workers = field(default=LocalWorkers(Device()))
    title: str = "run"  # names the folder of its logs
    # Every video of the command, which folds pack together so that they share the shards.
    pool: Sequence[Example] = ()
    observer: Callable[[str, Schedule, Sequence[Epoch]], None] = lambda *progress: None
    fits: dict[str, Fitted] = field(default_factory=dict)  # by name, without their weights

    def fit(
        self,
        name: str,
        objective: Objective,
        schedule: Schedule,
        *,
        train: Sequence[Example] | None = None,
        validation: Sequence[Example] | None = None,
        seed: int | None = None,
        initial: Weights | None = None,
    ) -> Fitted:
        """Trains one network, from `initial` weights if given; the result has `.weights`.

        `train`, `validation` and `seed` default to its own. Call it once for each submodel or
        ensemble member. The result is kept in the store under a hash of every argument but
        `name`, so that the same call from any recipe or later run trains nothing, or resumes.
        """
        train = self.train if train is None else train
        validation = self.validation if validation is None else validation
        seed = self.seed if seed is None else seed
        keys = [
            [example.key(objective.reads()) for example in part] for part in (train, validation)
        ]
        key = fingerprint(objective, objective.revision, schedule, keys, seed, initial)
        checkpoint = self.store.root / f"training/checkpoints/{key}.safetensors"

        fitted = read_checkpoint(checkpoint)
        if fitted is None or fitted.state:
            train_items, validation_items = self._items(objective, train, validation)
            if not len(train_items):
                raise InputError(
                    f"{name}: none of the {len(train)} training videos has truth and "
                    f"features ({', '.join(objective.reads())}) that it can learn from"
                )
            logs = self.store.root / f"training/logs/{self.title}/{name}-{key[:8]}"
            scratch = f"{tempfile.gettempdir()}/{shards.SCRATCH_PREFIX}{secrets.token_hex(8)}"
            plan = FitPlan(
                objective, schedule, train_items, validation_items, seed, initial,
                checkpoint, logs, scratch,
            )  # fmt: skip
            self.workers.fit(plan, partial(self.observer, f"{self.title}/{name}", schedule))
            fitted = read_checkpoint(checkpoint)
        assert fitted is not None
        self.fits[name] = replace(fitted, weights={})
        return fitted

    def speed(self) -> dict[str, Any]:
        """Of all fits so far together, and the record of each."""
        history = [epoch for fitted in self.fits.values() for epoch in fitted.history]
        fits = {name: fitted.summary() for name, fitted in self.fits.items()}
        return {**speed(history), "fits": fits} if fits else {}

    def _items(self, objective: Objective, *parts: Sequence[Example]) -> list[shards.Items]:
        """The items of each part, in the order of its examples."""
        reads = objective.reads()
        examples = {e.key(reads): e for part in (self.pool, *parts) for e in part}
        numbers = {key: number for number, key in enumerate(examples)}
        wanted = [[numbers[example.key(reads)] for example in part] for part in parts]
        needed = {number // VIDEOS_A_PACK for part in wanted for number in part}

        how = fingerprint(type(objective).__qualname__, objective.revision, objective.preparation())
        keys, packs, members = list(examples), [], []
        for start in sorted(pack * VIDEOS_A_PACK for pack in needed):
            chunk = keys[start : start + VIDEOS_A_PACK]
            stem = self.store.root / f"training/shards/{fingerprint(how, chunk)}"
            packs.append((stem, [examples[key] for key in chunk]))
            members.append(range(start, start + len(chunk)))
        rows = self.workers.map(partial(_pack, objective), packs)
        items = shards.join(list(zip((stem for stem, _ in packs), rows, members, strict=True)))
        return [items.take(_rows_of(items.rows["video"], part)) for part in wanted]


def _pack(objective: Objective, pack: tuple[Location, Sequence[Example]], _: Device) -> np.ndarray:
    stem, examples = pack
    return shards.pack(objective, examples, stem)


def _rows_of(videos: np.ndarray, wanted: Sequence[int]) -> np.ndarray:
    """Indices into the sorted `videos`."""
    starts, ends = np.searchsorted(videos, wanted), np.searchsorted(videos, wanted, "right")
    return np.concatenate([np.zeros(0, int), *map(np.arange, starts, ends)])
