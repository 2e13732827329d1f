"""One video, from bytes to rows. The runners take the same steps, for many videos at once."""

from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.stages.decode import Decode, DecoderPool
from adpipe.stages.encode import Encode
from adpipe.stages.loading import Networks
from adpipe.stages.predict import Predict, stored
from adpipe.stages.records import Job, Outcome


def label_video(job: Job, settings: Settings, device: Device) -> Outcome:
    encode, predict = Encode(settings, device, side_by_side=True), Predict(settings, device)
    with DecoderPool() as decoders, Networks(settings, device).loading_ahead() as expect:
        for parcel in Decode(job, settings, decoders, expect):  # bytes -> shots, sound, words
            labelled = predict(encode([parcel]))  # -> features -> rows, once those are whole
            for outcome in stored(settings.store, labelled).outcomes:
                return outcome
    raise AssertionError("a video's last parcel always has an outcome")
