"""What `fit()` is told of a network and of a video, and the hash that names its results."""

import dataclasses
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import BaseModel

from adpipe.inputs.video_truth import VideoTruth
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import StoredVideo
from adpipe.store.formats import digest

# One thing to learn from (a video, a scene, a frame), as named arrays of any shape and number
# type. Pictures may stay compressed, as a one-axis object array of bytes.
Item = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Example:
    """One video to learn from. Features are read on demand, so a catalog of these is small."""

    video_id: str
    truth: VideoTruth
    video: StoredVideo

    def read(self, feature: str) -> FeatureRows:
        """Reads the store at each call. No rows for a feature that the video lacks."""
        return self.video.read(feature)

    def features(self) -> dict[str, FeatureRows]:
        """All that a predictor takes."""
        return {name: self.read(name) for name in self.video.refs}

    def key(self, features: Iterable[str]) -> str:
        """Changes with the video, its truth, or the definition of one of these features."""
        refs = [self.video.refs.get(name) for name in features]
        truth = self.truth
        return fingerprint(
            self.video.content_hash,
            refs,
            truth.scenes,
            truth.sponsors,
            truth.tags,
            truth.promotions,
        )


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int  # items a step, over all workers, so that their number changes no step
    # Stop after this many epochs without a lower validation loss, and keep the best epoch's
    # weights. With None, or with no validation videos, every epoch runs and the last is kept.
    patience: int | None = None
    clip_norm: float | None = None  # the largest norm of a step's gradient
    most_rows: int | None = None  # a batch is made smaller where items x longest would pass this
    # No epoch before this step is the best: a small set's first epochs can win by chance.
    least_steps: int = 0


class Objective(ABC):
    """Subclass as a frozen dataclass, at the top level of a module: it is sent to workers.

    Its fields (plain values, arrays, dataclasses, settings) name its cached items and results, so
    they must hold all that matters and, to share a submodel between recipes, nothing else.
    Code is not hashed: raise `revision` when a change to it alters items or weights.
    """

    revision: ClassVar[int] = 1
    # `collate` is costly: a cluster streams batches through Ray Data, on any of its CPUs.
    decodes_pictures: ClassVar[bool] = False

    @abstractmethod
    def reads(self) -> Sequence[str]:
        """The features that `prepare` reads."""

    @abstractmethod
    def prepare(self, example: Example) -> Iterable[Item]:
        """None, one or many items. Runs once a video, on several threads; the items are stored."""

    def preparation(self) -> Any:
        """What `prepare` depends on. Name fewer fields, and more fits share the stored items."""
        return self

    def length(self, item: Item) -> int:
        """The rows that `collate` pads. Items of like length are batched together."""
        return 1

    @abstractmethod
    def collate(
        self, items: Sequence[Item], rng: np.random.Generator | None
    ) -> Mapping[str, np.ndarray]:
        """One batch; see `batching.padded`. Augment with `rng`, which is None for validation."""

    @abstractmethod
    def network(self) -> torch.nn.Module:
        """A new network. Torch is seeded before this call."""

    @abstractmethod
    def optimizer(self, network: Any) -> torch.optim.Optimizer: ...

    def tethers(self, network: Any) -> Iterable[tuple[torch.nn.Parameter, float]]:
        """Parameters with an L2 weight decay, towards the values that they started the fit with."""
        return ()

    def rate_factor(self, epoch: float, epochs: int) -> float:
        """Multiplies the optimizer's rates. `epoch` runs from 0 to `epochs`, step by step."""
        return 1.0

    @abstractmethod
    def loss(
        self, network: Any, batch: Mapping[str, torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor | float]:
        """The loss summed over the batch, and its weight: the number of terms, which may be 0.

        A step follows the sum over the weight, both totalled over all workers. `batch` is what
        `collate` gave, on the network's device. On CUDA this runs under autocast, so use losses
        that take logits.
        """

    def validation_loss(
        self, network: Any, batch: Mapping[str, torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor | float]:
        """What early stopping follows, in the form of `loss`."""
        return self.loss(network, batch)


def fingerprint(*values: Any) -> str:
    """The same in every process. Dataclass fields with `compare=False` do not count."""
    return digest(_plain(values))


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, np.ndarray | np.generic):
        return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, Mapping):
        return {str(name): _plain(part) for name, part in value.items()}
    if isinstance(value, Set):
        return sorted(fingerprint(part) for part in value)
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value) if field.compare]
        return [type(value).__qualname__, {name: _plain(getattr(value, name)) for name in names}]
    raise TypeError(f"a {type(value).__name__} has no fingerprint: use a dataclass or plain values")
