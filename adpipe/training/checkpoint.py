"""The state of a fit after some epochs, and its form as one safetensors file."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
import safetensors
import safetensors.numpy

from adpipe.store.location import Location
from adpipe.training.recipe import Weights
from adpipe.training.weights import prefixed, unprefixed


@dataclass(frozen=True)
class Epoch:
    train_loss: float
    validation_loss: float | None
    videos: int
    train_s: float  # in training steps, waiting included
    waiting_s: float  # for batches


@dataclass(frozen=True)
class Fitted:
    """`weights` are those to keep. `state` is what resuming needs: none once the fit has ended."""

    weights: Weights
    history: Sequence[Epoch]
    kept_epoch: int  # counted from 1
    state: Weights = field(default_factory=dict)

    @property
    def validation_loss(self) -> float | None:
        return self.history[self.kept_epoch - 1].validation_loss

    def summary(self) -> dict[str, float | None]:
        return {
            "epochs": len(self.history),
            "kept_epoch": self.kept_epoch,
            "train_loss": self.history[self.kept_epoch - 1].train_loss,
            "validation_loss": self.validation_loss,
            **speed(self.history),
        }


def speed(history: Sequence[Epoch]) -> dict[str, float]:
    train_s = sum(epoch.train_s for epoch in history)
    return {
        "videos_per_s": sum(epoch.videos for epoch in history) / train_s,
        "data_wait_share": sum(epoch.waiting_s for epoch in history) / train_s,
    }


def write_checkpoint(location: Location, fitted: Fitted) -> None:
    notes = {"history": [asdict(epoch) for epoch in fitted.history], "kept": fitted.kept_epoch}
    arrays = prefixed("weights", fitted.weights) | prefixed("state", fitted.state)
    arrays["notes"] = np.frombuffer(json.dumps(notes).encode(), np.uint8)
    location.write(safetensors.numpy.save({n: np.asarray(a, order="C") for n, a in arrays.items()}))


def read_checkpoint(location: Location) -> Fitted | None:
    try:
        arrays = safetensors.numpy.load(location.read())
    except FileNotFoundError:
        return None
    except safetensors.SafetensorError:
        print(f"{location}: damaged; training from the start", file=sys.stderr)
        location.remove()
        return None
    notes = json.loads(arrays["notes"].tobytes())
    history = [Epoch(**epoch) for epoch in notes["history"]]
    return Fitted(
        unprefixed("weights", arrays), history, notes["kept"], unprefixed("state", arrays)
    )
