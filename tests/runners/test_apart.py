"""A whole command with a few videos, whose encoder is a child process."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from tests import catalogs, servers
from tests.faults.scenarios import POISON, all_gone, command_line


@pytest.fixture
def start(tmp_path, cheap_model):
    """Labels three clips and poison.mp4, which ends in a marker."""
    clips = catalogs.make_clips(tmp_path / "videos", 3)

    def started(marker, **variables):
        (tmp_path / "videos/poison.mp4").write_bytes(clips[0].read_bytes() + marker)
        command = [sys.executable, "-m", "adpipe", "label", tmp_path / "videos", "--json"]
        command += ["--out", tmp_path / "tables", "--tasks", "scenes", "--model", cheap_model]
        variables["PYTHONPATH"] = f"{POISON}{os.pathsep}{servers.REPOSITORY}"
        run = subprocess.Popen(
            command,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        stack.callback(lambda: run.poll() is None and servers.kill_tree(run.pid))
        return run

    with ExitStack() as stack:
        yield started


def test_a_video_that_crashes_the_encoder_fails_alone_in_the_same_run(start):
    output, errors = start(b"other", CRASH_ENCODER="1").communicate(timeout=400)
    record = json.loads(output)
    assert (record["done"], record["runner"], "Going on with Ray" in errors) == (3, "ray", True)
    assert "crashed the encoder" in record["failures"]["poison.mp4"]


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)]
)
def test_the_child_ends_with_the_command_and_leaves_no_suspicion(start, send, number):
    run = start(b"HANG")
    family = lambda: psutil.Process(run.pid).children(recursive=True)  # noqa: E731
    servers.wait_until(lambda: "media.child" in str(list(map(command_line, family()))), "a decoder")
    children = family()
    send(run.pid, number)
    assert "Traceback" not in run.communicate(timeout=60)[1]
    all_gone(children)
    record = json.loads(start(b"").communicate(timeout=120)[0])
    assert (record["done"], record["runner"]) == (4, "local")


def test_the_childs_error_is_the_commands(start, tmp_path):
    (tmp_path / "tables/_store").mkdir(parents=True)
    (tmp_path / "tables/_store/objects").touch()
    run = start(b"")
    errors = run.communicate(timeout=120)[1]
    assert (run.returncode, "Not a directory" in errors, "Ray" in errors) == (1, True, False)
