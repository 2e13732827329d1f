"""The state of a fit after some epochs, as one safetensors file and as logs."""

import io
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
import safetensors
import safetensors.numpy
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from adpipe.models.model import Weights, prefixed, unprefixed
from adpipe.store.location import Location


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


def write_logs(folder: Location, history: Sequence[Epoch], already_written: int) -> None:
    """For TensorBoard. Each write is a new file, because objects on S3 cannot be appended to."""
    now, data = time.time(), io.BytesIO()
    writer = RecordWriter(data)
    writer.write(Event(wall_time=now, file_version="brain.Event:2").SerializeToString())
    for step, epoch in enumerate(history[already_written:], already_written + 1):
        scalars = {
            "loss/train": epoch.train_loss,
            "loss/validation": epoch.validation_loss,
            "speed/videos_per_s": epoch.videos / epoch.train_s,
            "speed/data_wait_share": epoch.waiting_s / epoch.train_s,
        }
        values = [Summary.Value(tag=t, simple_value=v) for t, v in scalars.items() if v is not None]
        event = Event(wall_time=now, step=step, summary=Summary(value=values))
        writer.write(event.SerializeToString())
    (folder / f"events.out.tfevents.{already_written + 1:06d}.adpipe").write(data.getvalue())
