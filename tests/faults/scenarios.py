"""Faults done to real runs. The tests do each once; benchmarks/faults.py uses several seeds."""

import errno
import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from adpipe.store.location import Location
from tests import catalogs, servers
from tests.catalogs import SCHEMAS
from tests.faults.proxy import Proxy

POISON = Path(__file__).parent / "poison"


@dataclass
class Stage:
    """What every trial shares: clips and a model on S3, and the rows of an undisturbed run."""

    minio: servers.Minio
    cluster: servers.RayCluster
    bucket: Location
    folder: Path
    clips: int = 24
    outage_s: float = 30.0

    def set_up(self, model):
        catalogs.upload(
            catalogs.make_clips(self.folder / "clips", self.clips), self.bucket / "videos"
        )
        catalogs.upload(model.iterdir(), self.bucket / "model")
        undisturbed = Trial(self, "undisturbed", 0)
        undisturbed.finish()
        self.expected = catalogs.all_rows(undisturbed.tables)
        return self


class Trial(ExitStack):
    def __init__(self, stage, name, seed):
        super().__init__()
        self.stage, self.random, self.seed = stage, random.Random(f"{name} {seed}"), seed
        self.catalog = stage.bucket / "videos"
        self.tables = stage.bucket / f"tables-{''.join(filter(str.isalnum, name))}-{seed}"
        self.environment = {k: v for k, v in os.environ.items() if k != "RAY_ADDRESS"}
        self.flags, self.runs = ["--runner", "local"], 0

    def on_cluster(self):
        self.environment |= self.stage.cluster.client_environment
        self.flags = []

    def start(self):
        self.runs += 1
        command = [sys.executable, "-m", "adpipe", "label", self.catalog, "--out", self.tables]
        command += ["--tasks", "scenes", "--model", self.stage.bucket / "model", *self.flags]
        self.process = subprocess.Popen(
            list(map(str, command)),
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.callback(lambda run=self.process: run.poll() is None and servers.kill_tree(run.pid))

    def start_and_wait(self, most_done=0.5):
        """Returns when a random share of the videos has been labelled."""
        wanted = self.random.randint(1, round(self.stage.clips * most_done))
        self.start()

        def enough():
            names = (file.location.name for file in (self.tables / "_store/objects").files())
            done = sum(name.startswith(("scenes-", "small.zip")) for name in names)
            assert done >= wanted or self.process.poll() is None, self.process.stderr.read()
            return done >= wanted

        servers.wait_until(enough, "some videos")

    def wait(self):
        output, self.errors = self.process.communicate(timeout=400)
        assert "(raylet)" not in output
        assert "Traceback" not in self.errors, self.errors
        for name in SCHEMAS:  # whole Parquet, whatever happened
            with suppress(FileNotFoundError):
                catalogs.read_table(self.tables, name)
        return self.process.returncode

    def finish(self):
        self.start()
        assert self.wait() == 0, self.errors

    def lost_and_extra(self):
        rows = catalogs.all_rows(self.tables)
        rows -= {row: n for row, n in rows.items() if row[1] == ("video_id", "poison.mp4")}
        return (self.stage.expected - rows).total(), (rows - self.stage.expected).total()


def all_gone(processes):
    def gone(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    servers.wait_until(lambda: all(map(gone, processes)), "processes to end", timeout_s=30)


def driver_killed(trial):
    trial.start_and_wait(most_done=1.0)
    if trial.seed % 2:  # aim at publishing
        mark = trial.tables / "_publishing.json"
        servers.wait_until(lambda: mark.stat() or trial.process.poll() is not None, "publishing")
        time.sleep(trial.random.uniform(0, 0.3))
    children = psutil.Process(trial.process.pid).children(recursive=True)
    trial.process.kill()
    trial.wait()
    all_gone(children)
    trial.finish()


def interrupted(trial):
    """Ctrl-C, on a private cluster. That cluster must listen on loopback alone."""
    trial.flags = ["--runner", "ray"]
    trial.start_and_wait(most_done=0.2)
    children = psutil.Process(trial.process.pid).children(recursive=True)
    pids = {child.pid for child in children} | {trial.process.pid}
    hosts = {c.laddr.ip for c in psutil.net_connections() if c.pid in pids and c.status == "LISTEN"}
    assert hosts and hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    os.killpg(trial.process.pid, signal.SIGINT)
    assert trial.wait() == 1, trial.errors
    all_gone(children)
    assert not list(Path("/tmp").glob(f"adpipe-ray-{trial.process.pid}"))
    trial.flags = ["--runner", "local"]
    trial.finish()


def ray_process_killed(is_victim):
    def scenario(trial):
        trial.on_cluster()
        trial.start_and_wait(most_done=0.2)
        family = psutil.Process(trial.stage.cluster.head.pid).children(recursive=True)

        def victims():
            return list(filter(is_victim, family))

        trial.random.choice(servers.wait_until(victims, "a worker", timeout_s=10)).kill()
        assert trial.wait() == 0, trial.errors

    return scenario


def command_line(process):
    with suppress(psutil.NoSuchProcess):
        return " ".join(process.cmdline())
    return ""


def is_decoding_worker(process):
    with suppress(psutil.NoSuchProcess):
        return any("adpipe.media.child" in command_line(child) for child in process.children())
    return False


def is_encoder(process):
    return "(Encoder)" in command_line(process)


def node_lost(trial):
    node = trial.stage.cluster.add_node(cpus=2)
    trial.callback(servers.kill_tree, node.pid)
    trial.on_cluster()
    trial.start_and_wait(most_done=0.2)
    family = psutil.Process(node.pid).children(recursive=True)
    assert any(is_encoder(process) or is_decoding_worker(process) for process in family)
    servers.kill_tree(node.pid)
    assert trial.wait() == 0, trial.errors


def _behind_proxy(trial):
    proxy = trial.enter_context(Proxy(trial.stage.minio.port, trial.seed))
    trial.environment["AWS_ENDPOINT_URL"] = proxy.endpoint
    return proxy


def s3_fails(fault, share):
    def scenario(trial):
        proxy = _behind_proxy(trial)
        proxy.fault, proxy.share = fault, share
        trial.finish()
        assert proxy.faults > 0

    return scenario


def s3_down(trial):
    proxy = _behind_proxy(trial)
    trial.start_and_wait()
    proxy.fault, proxy.share = "drop", 1.0
    time.sleep(trial.stage.outage_s)
    proxy.fault = None
    assert (trial.wait(), proxy.faults > 0) == (0, True), trial.errors


def disk_full(trial):
    """A small real filesystem, in a mount namespace of its own, which is filled mid-run."""
    mount = trial.stage.folder / f"disk-{trial.seed}"
    mount.mkdir()
    script = 'mount -t tmpfs -o size=8m tmpfs "$0" && touch "$0/ready" && exec cat'
    holder = subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", script, mount], stdin=subprocess.PIPE
    )
    trial.callback(holder.communicate)
    disk = Path(f"/proc/{holder.pid}/root{mount}")
    servers.wait_until((disk / "ready").exists, "the small disk", timeout_s=20)
    trial.tables = Location.of(disk / "tables")
    trial.start_and_wait()
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        try:
            while True:
                ballast.write(bytes(1 << 20))
        except OSError as error:
            assert error.errno == errno.ENOSPC
    assert (trial.wait(), "No space left" in trial.errors) == (1, True), trial.errors
    (disk / "ballast").unlink()
    trial.finish()


def poisoned(marker, cause):
    def scenario(trial):
        trial.catalog = Location.of(trial.stage.folder / f"{marker}-{trial.seed}")
        clips = sorted((trial.stage.folder / "clips").iterdir())
        catalogs.upload(clips, trial.catalog)
        (trial.catalog / "poison.mp4").write(
            trial.random.choice(clips).read_bytes() + marker.encode()
        )
        trial.environment["PYTHONPATH"] = str(POISON)
        trial.flags += ["--hang-seconds", "4", "--decoder-memory-gb", "0.6"]
        trial.finish()
        assert cause in catalogs.videos(trial.tables)["poison.mp4"]["error"]
        trial.finish()
        assert "to do" not in trial.errors

    return scenario


def encoder_crashes(trial):
    trial.on_cluster()
    variables = {"PYTHONPATH": f"{POISON}{os.pathsep}{servers.REPOSITORY}", "CRASH_ENCODER": "1"}
    job = {"runtime_env": {"env_vars": variables}}
    trial.environment["RAY_JOB_CONFIG_JSON_ENV_VAR"] = json.dumps(job)
    poisoned("ENCODER", "crashed the encoder")(trial)


SCENARIOS = {
    "driver killed": driver_killed,
    "Ctrl-C": interrupted,
    "decoding worker killed": ray_process_killed(is_decoding_worker),
    "encoder actor killed": ray_process_killed(is_encoder),
    "node lost": node_lost,
    "S3 refuses 10%": s3_fails("refuse", 0.1),
    "S3 throttles 3%": s3_fails("throttle", 0.03),
    "S3 drops 3%": s3_fails("drop", 0.03),
    "S3 down": s3_down,
    "disk full": disk_full,
    "decoder crashes": poisoned("CRASH", "SIGSEGV"),
    "encoder crashes": encoder_crashes,
    "decoder hangs": poisoned("HANG", "no progress"),
    "decoder eats memory": poisoned("GORGE", "memory"),
}
