"""What `fit()` needs to know of a network: how to build it, feed it and score it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch

from adpipe.training.example import Example

# One thing to learn from (a video, a scene, a frame), as named arrays of any shape and number
# type. Pictures may stay compressed, as a one-axis object array of bytes.
Item = Mapping[str, np.ndarray]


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
