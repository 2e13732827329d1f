"""The decoding process: `python -m adpipe.media.child SOCKET`. See `isolated.py`."""

import os
import sys
import threading
import time
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle

from adpipe.errors import BadFile, StorageError

_BEAT_INTERVAL_S = 1.0


def serve(parent: Connection) -> None:
    """Answers each request with chunks and then True, or an error. None is a sign of life."""
    import cv2

    from adpipe.media.decode import decode

    cv2.setNumThreads(1)
    next_beat = 0.0

    def beat() -> None:
        nonlocal next_beat
        if time.monotonic() > next_beat:
            parent.send(None)
            next_beat = time.monotonic() + _BEAT_INTERVAL_S

    parent.send(None)
    while True:
        request = parent.recv()
        descriptor = recv_handle(parent)
        try:
            for chunk in decode(descriptor, request, beat):
                parent.send(chunk)
            parent.send(True)
        except BadFile as error:
            parent.send(error)
        except OSError as error:
            parent.send(StorageError(f"while decoding: {error.strerror}"))
        finally:
            os.close(descriptor)


def _exit_with_parent() -> None:
    # The parent holds our standard input open, so this returns when it dies, however it dies.
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    serve(Connection(int(sys.argv[1])))
