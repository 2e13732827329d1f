"""The defaults' accuracy, beside the structuring paper's recipe.

    python -m benchmarks.accuracy DATA [--work DIR] [--only scenes|sponsors]

Features and fits are kept in DIR, so a second run is quick.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import scene_accuracy, sponsor_accuracy

PARTS = {"scenes": scene_accuracy.main, "sponsors": sponsor_accuracy.main}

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
