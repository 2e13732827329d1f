"""`label` on a cluster that starts with no worker, grows, and loses a node.

    python -m benchmarks.autoscaling [--clips 1500]

Ray's own autoscaler starts up to three nodes of two CPUs, as processes on this machine.
"""

import argparse
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.bucket import variant
from benchmarks.measure import ADPIPE, hardware, measure, print_table
from tests import catalogs, servers
from tests.faults.scenarios import is_encoder

NODES = 3


def encoders_by_node(cluster: servers.RayCluster) -> dict[int, int]:
    """By the id of each worker node's raylet."""
    found = {}
    for process in psutil.Process(cluster.head.pid).children(recursive=True):
        with suppress(psutil.Error):
            is_worker = process.name() == "raylet" and process.ppid() != cluster.head.pid
            if is_worker and process.status() != psutil.STATUS_ZOMBIE:
                found[process.pid] = sum(map(is_encoder, process.children()))
    return found


def on_growing_cluster(label: list[object], tables: Path) -> list[list[object]]:
    """Kills a node once each has an encoder. Gives a row for every change."""
    rows: list[list[object]] = []
    with servers.RayCluster(0, {"decode": ({"CPU": 2}, NODES)}) as cluster:
        command = list(map(str, [*label, "--out", tables]))
        run = subprocess.Popen(command, env=os.environ | cluster.client_environment)
        cluster.callback(run.kill)
        started, last, has_lost = time.monotonic(), None, False
        while run.poll() is None:
            now, done = encoders_by_node(cluster), len(list(tables.glob("**/scenes-*.arrow")))
            kills = not has_lost and sum(map(bool, now.values())) == NODES
            if now != last or kills:
                seconds, counts = round(time.monotonic() - started), list(now.values())
                rows.append([seconds, counts, done, "A node is killed" if kills else ""])
            if kills:
                servers.kill_tree(min(now))
            last, has_lost = now, has_lost or kills
            time.sleep(1)
    assert run.returncode == 0 and has_lost, rows
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=1500)
    count = parser.parse_args().clips
    os.environ.pop("RAY_ADDRESS", None)
    print(hardware(), "\n")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        clip, model = catalogs.make_clips(work, 1)[0], catalogs.train_cheap_model(work / "model")
        (work / "tiny").mkdir()
        for number in range(count):
            (work / f"tiny/{number}.mp4").write_bytes(variant(clip.read_bytes(), number))
        label = [*ADPIPE, "label", work / "tiny", "--tasks", "scenes", "--model", model]
        changes = on_growing_cluster(label, work / "grown")
        print_table(["Seconds", "Encoders on each node", "Videos stored", ""], changes)
        measure(*label, "--out", work / "local", "--runner", "local")
        assert catalogs.all_rows(work / "grown") == catalogs.all_rows(work / "local")
        print("The rows are those of a local run.")
