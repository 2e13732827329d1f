"""With this folder on PYTHONPATH, a file that ends in a marker makes the decoder misbehave.

With CRASH_ENCODER set, poison.mp4 crashes the encoder.
"""

import os
import signal
import sys
import time


def misbehave(marker):
    if marker.endswith(b"CRASH"):
        signal.raise_signal(signal.SIGSEGV)  # in this thread, which must not go on
    if marker.endswith(b"HANG"):
        time.sleep(3600)
    if marker.endswith(b"GORGE"):
        hoard = []
        while len(hoard) < 100:
            hoard.append(b"x" * (32 << 20))
            time.sleep(0.02)


if "adpipe.media.child" in sys.orig_argv:
    from adpipe.media import decode

    def probe(file, beat, real=decode.probe):
        misbehave(os.pread(file.descriptor, 8, max(0, file.size - 8)))
        return real(file, beat)

    decode.probe = probe

if "CRASH_ENCODER" in os.environ and any(
    word == "label" or "default_worker" in word for word in sys.orig_argv
):
    from adpipe.stages.encode import Encode

    def encode(self, parcels, real=Encode.__call__):
        if any(parcel.chunks and parcel.job.entry.video_id == "poison.mp4" for parcel in parcels):
            misbehave(b"CRASH")
        return real(self, parcels)

    Encode.__call__ = encode
