import subprocess
import sys
from pathlib import Path

import psutil

from tests.servers import wait_until

DRIVER = """
import sys
from adpipe.runners.cluster import connected
with connected():
    print(flush=True)
    sys.stdin.read()
"""


def test_nothing_of_a_private_cluster_outlives_a_killed_run():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", DRIVER], **pipes) as driver:
        driver.stdout.readline()
        started = psutil.Process(driver.pid).children(recursive=True)
        driver.kill()
    assert len(started) >= 5  # the janitor, Ray's two servers and its two agents

    def alive():
        return [p for p in started if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]

    try:
        wait_until(lambda: not alive(), "the cluster's end", timeout_s=60)
    finally:
        for process in alive():
            process.kill()
    assert not Path(f"/tmp/adpipe-ray-{driver.pid}").exists()
