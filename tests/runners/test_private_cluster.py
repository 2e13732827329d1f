import subprocess
import sys
from pathlib import Path

import psutil
import ray

from adpipe.runners.private_ray import REPLACED
from tests.servers import wait_until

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


def test_ray_still_has_and_uses_the_private_names_that_are_replaced():
    private = Path(ray.__file__).with_name("_private")
    source = "".join((private / name).read_text() for name in ("node.py", "services.py"))
    for owner, name, _ in REPLACED:
        assert hasattr(owner, name)
        assert f".{name}" in source
