import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import ray
from ray._private import services

from adpipe.errors import AdpipeError
from adpipe.runners import private_ray
from adpipe.runners.cluster import connected
from adpipe.runners.private_ray import NOTICES, REPLACED
from tests.servers import free_port, wait_until

DRIVER = """
import sys
from adpipe.runners.cluster import connected
with connected():
    print(flush=True)
    sys.stdin.read()
"""


def test_a_private_cluster_keeps_to_loopback_and_ends_with_a_killed_run():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", DRIVER], **pipes) as driver:
        driver.stdout.readline()
        started = psutil.Process(driver.pid).children(recursive=True)
        listening = [c for p in started for c in p.net_connections() if c.status == "LISTEN"]
        driver.kill()
    assert {c.laddr.ip.removeprefix("::ffff:") for c in listening} == {"127.0.0.1"}
    assert len(started) >= 5  # the janitor, Ray's two servers and its two agents

    def alive():
        return [p for p in started if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]

    try:
        wait_until(lambda: not alive(), "the cluster's end", timeout_s=60)
    finally:
        for process in alive():
            process.kill()
    assert not Path(f"/tmp/adpipe-ray-{driver.pid}").exists()


def test_rays_notices_go_to_its_log(tmp_path):
    notice = "ray._private.utils.push_error_to_driver(ray._private.worker.global_worker, '', 'Hm')"
    driver = DRIVER.replace("print(flush=True)", f"import ray; {notice}")
    log, cache = tmp_path / "adpipe/ray.log", {"XDG_CACHE_HOME": str(tmp_path)}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", driver], env=os.environ | cache, **pipes) as run:
        wait_until(lambda: log.exists() and "Hm" in log.read_text(), "the notice", timeout_s=90)
        assert run.communicate() == (b"", b"")


def test_an_address_where_nothing_listens_is_named_at_once(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{free_port()}")
    with pytest.raises(AdpipeError, match=r"cannot join RAY_ADDRESS=127.*refused"), connected():
        pass


def test_ray_still_has_and_uses_the_private_names_that_are_replaced():
    private = Path(ray.__file__).with_name("_private")
    source = "".join(
        (private / name).read_text() for name in ("node.py", "services.py", "worker.py")
    )
    for owner, name, _ in REPLACED + NOTICES:
        assert hasattr(owner, name)
        assert f".{name}" in source or f"  {name}(" in source


@pytest.mark.parametrize(
    ("platform", "shared_gb", "place"),
    [("darwin", 0, "file"), ("linux", 0.064, "file"), ("linux", 4, "shm"), ("linux", 256, "shm")],
)
def test_ray_accepts_the_object_store_of_a_large_host(
    platform, shared_gb, place, tmp_path, monkeypatch
):
    shared, memory = int(shared_gb * 1e9), 512 << 30
    monkeypatch.setattr(private_ray, "usable_cores", lambda: 96)
    monkeypatch.setattr(private_ray, "usable_memory", lambda: memory)
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=shared))
    monkeypatch.setattr("ray._private.utils.get_shared_memory_bytes", lambda: shared)
    monkeypatch.setattr("ray._common.utils.get_system_memory", lambda: memory)
    monkeypatch.setattr("sys.platform", platform)
    size = private_ray.object_store_bytes()
    folder = services.determine_plasma_store_config(size, str(tmp_path))[0]
    assert (folder, size >= 2 << 30) == ("/dev/shm" if place == "shm" else str(tmp_path), True)
