"""The defaults' accuracy, beside the structuring paper's recipe, and what each costs.

    python -m benchmarks.accuracy DATA [--work DIR] [--only scenes|sponsors|cost]

Features and fits are kept in DIR, so a second run is quick. Costs start from an empty store.
"""

import argparse
import json
import tempfile
from pathlib import Path

from adpipe.runners.machine import usable_cores
from benchmarks import scene_accuracy, sponsor_accuracy
from benchmarks.footage import ads_at_720p
from benchmarks.measure import ADPIPE, hardware, measure, print_table


def cost(data: Path, work: Path) -> None:
    """Whole commands, start-up included."""
    manifest = work / "720p.txt"
    manifest.write_text("\n".join(map(str, ads_at_720p(data))))
    rows = []
    for name, catalog, task in (
        ("Scenes, 720p ads", manifest, "scenes"),
        ("Sponsors from speech, 720p ads", manifest, "sponsors"),
        ("Sponsors from captions, podcasts", data / "podcasts", "sponsors"),
    ):
        with tempfile.TemporaryDirectory() as tables:
            run = measure(*ADPIPE, "label", catalog, "--out", tables, "--tasks", task, "--json")
        minutes = json.loads(run.output)["media_seconds"] / 60
        rows.append([name, f"{run.seconds * run.busy * usable_cores() / minutes:.2f}"])
    print(hardware(), "\n")
    print_table(["Default", "CPU seconds a video-minute"], rows)


PARTS = {"scenes": scene_accuracy.main, "sponsors": sponsor_accuracy.main, "cost": cost}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--only", choices=PARTS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.work or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for part in [arguments.only] if arguments.only else PARTS:
            PARTS[part](arguments.data.resolve(), folder)
