"""Decodes in a long-lived child process, which is killed if a file hangs it or fills memory.

`IsolatedDecoder` is the parent's side. The child is `python -m adpipe.media.child SOCKET`.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle

import psutil

from adpipe.errors import AdpipeError, BadFile, StorageError
from adpipe.media.chunks import Chunk, DecodeRequest

_POLL_S = 0.25
_LOGGED_BYTES = 1 << 14
_START_PATIENCE_S = 300.0
# The child's arithmetic is small, and idle BLAS threads would spin on the encoders' cores.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

_BEAT_INTERVAL_S = 1.0


class DecoderLost(BadFile):
    """The child crashed or had to be killed. The file may not be to blame."""


class IsolatedDecoder:
    """Serves one file at a time."""

    def __init__(self) -> None:
        self._channel, theirs = Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "adpipe.media.child", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env={**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)},
                process_group=0,  # Ctrl-C is for the parent to handle
            )
        self._ready = False

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def decode(self, descriptor: int, request: DecodeRequest) -> Iterator[Chunk]:
        """Raises BadFile or DecoderLost. Stopping early kills the child."""
        answer: object = None
        try:
            self._await_start()
            self._channel.send(request)
            send_handle(self._channel, descriptor, self._process.pid)
            while True:
                answer = self._receive(request.hang_s, request.memory_gb)
                if answer is True:
                    return
                if isinstance(answer, AdpipeError):
                    raise answer
                if isinstance(answer, Chunk):
                    yield answer
        except (EOFError, OSError):
            lost = DecoderLost(f"it crashed the decoder ({self._cause_of_death()})")
            lost.add_note(self._last_words())
            raise lost from None
        finally:
            if answer is not True and not isinstance(answer, AdpipeError):
                self._discard()

    def interrupt(self) -> None:
        """Kills the child. Any thread may call this."""
        self._process.kill()
        self._process.wait()

    def _discard(self) -> None:
        self.interrupt()
        self._channel.close()
        self._log.close()

    def _await_start(self) -> None:
        if not self._ready:
            try:
                self._receive(_START_PATIENCE_S, float("inf"))
            except EOFError:
                if self._process.wait() < 0:  # killed, not broken
                    raise
                raise RuntimeError(f"the decoder cannot start: {self._cause_of_death()}") from None
            self._ready = True

    def _receive(self, patience_s: float, memory_gb: float) -> object:
        deadline = time.monotonic() + patience_s
        while True:
            answered = self._channel.poll(_POLL_S)
            with suppress(psutil.Error):
                if psutil.Process(self._process.pid).memory_info().rss > memory_gb * 2**30:
                    raise DecoderLost(f"it took over {memory_gb:g} GB of the decoder's memory")
            if answered:
                return self._channel.recv()
            if time.monotonic() > deadline and not self._channel.poll(_POLL_S):
                raise DecoderLost(f"it hung the decoder (no progress for {patience_s:g} s)")

    def _cause_of_death(self) -> str:
        status = self._process.wait()
        if status < 0:
            return signal.Signals(-status).name
        return self._last_words().rpartition("\n")[2] or f"exit status {status}"

    def _last_words(self) -> str:
        self._log.seek(0)
        return self._log.read()[-_LOGGED_BYTES:].decode(errors="replace").strip()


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
