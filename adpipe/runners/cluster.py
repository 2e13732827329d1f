"""Joins the user's Ray cluster, or starts a private one that listens on loopback alone."""

import logging
import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from adpipe.errors import AdpipeError
from adpipe.privacy import environment, quiet_settings
from adpipe.runners.janitor import cluster_folder
from adpipe.runtimes.weights import MIRROR_VARIABLE, cache_folder

# Workers reach storage as the driver does.
_FORWARDED = (
    "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_DEFAULT_REGION",
    "AWS_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", MIRROR_VARIABLE,
)  # fmt: skip

_CONNECT_S = 30.0

# Ray reads these when it is imported. Without the first it swaps 127.0.0.1 for the outward address.
_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}


def has_cluster() -> bool:
    """True inside a Ray job too, and when the calling program has connected by itself."""
    ray = sys.modules.get("ray")
    return bool(os.environ.get("RAY_ADDRESS")) or bool(ray and ray.is_initialized())


def log_file() -> Path:
    return cache_folder() / "ray.log"


@contextmanager
def connected() -> Iterator[None]:
    with ExitStack() as stack:
        private = not has_cluster()
        # Ray's C++ core would write its notices straight to the terminal.
        quiet = {"RAY_BACKEND_LOG_LEVEL": os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")}
        stack.enter_context(environment(quiet_settings() | quiet | (_PRIVATE if private else {})))
        import ray

        if not ray.is_initialized():
            from adpipe.runners.private_ray import notices_to_log, start

            stack.enter_context(notices_to_log())
            folder = stack.enter_context(cluster_folder()) if private else None
            stack.callback(ray.shutdown)
            with _stderr_to_log():
                if folder:
                    start(folder)
                else:
                    _join()
            _send_logs_to_file()  # only now: starting drops the handlers of Ray's logger
        yield


def _join() -> None:
    import ray

    # Sent in a function, not as `env_vars`, which Ray shows in its logs and dashboard.
    settings = {name: os.environ[name] for name in _FORWARDED if name in os.environ}
    hook = {"worker_process_setup_hook": _setter(settings)} if settings else None
    try:
        # Ray would try an address where nothing listens for a quarter of an hour, in silence.
        if address := re.fullmatch(r"\[?([^/\]]+)\]?:(\d+)", os.environ["RAY_ADDRESS"]):
            socket.create_connection((address[1], int(address[2])), _CONNECT_S).close()
        ray.init(runtime_env=hook, configure_logging=False, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ImportError, ray.exceptions.RayError) as error:
        raise AdpipeError(f"cannot join RAY_ADDRESS={os.environ['RAY_ADDRESS']}: {error}") from None


def _setter(settings: dict[str, str]) -> Any:
    def use_driver_settings() -> None:
        os.environ.update(settings)

    return use_driver_settings


def _send_logs_to_file() -> None:
    import ray.data

    handler = RotatingFileHandler(log_file(), maxBytes=5 << 20, backupCount=1, delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s %(message)s"))
    for name in ("ray", ray.data.__name__):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)


@contextmanager
def _stderr_to_log() -> Iterator[None]:
    log_file().parent.mkdir(parents=True, exist_ok=True)
    terminal = os.dup(2)
    try:
        with log_file().open("ab") as log:
            os.dup2(log.fileno(), 2)
        yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
