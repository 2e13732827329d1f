"""With this folder on PYTHONPATH, a file that ends in a marker makes the decoder misbehave."""

import os
import signal
import sys
import time


def misbehave(marker):
    if marker.endswith(b"CRASH"):
        os.kill(os.getpid(), signal.SIGSEGV)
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
