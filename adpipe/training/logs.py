"""TensorBoard logs. Each write is a new file, because objects on S3 cannot be appended to."""

import io
import time
from collections.abc import Sequence

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from adpipe.store.location import Location
from adpipe.training.checkpoint import Epoch


def write_logs(folder: Location, history: Sequence[Epoch], already_written: int) -> None:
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
