"""Each fault, done to a real run with several seeds, on MinIO and a Ray cluster of two nodes.

    python -m benchmarks.faults [--seeds N] [FAULT...]

Rows are compared with those of an undisturbed run over the same 24 tiny clips.
"""

import argparse
import os
import tempfile
from pathlib import Path

from adpipe.store.location import Location
from benchmarks.measure import print_table
from tests import catalogs, servers
from tests.faults.scenarios import SCENARIOS, Stage, Trial


def main(names: list[str], seeds: int) -> None:
    with (
        servers.Minio() as minio,
        servers.RayCluster() as cluster,
        tempfile.TemporaryDirectory() as scratch,
    ):
        os.environ.update(minio.environment)
        model = catalogs.train_cheap_model(Path(scratch) / "model")
        stage = Stage(minio, cluster, Location.of(minio.new_bucket()), Path(scratch)).set_up(model)
        print(f"An undisturbed run has {stage.expected.total()} rows.\n", flush=True)
        rows = []
        for name in names:
            results = []
            for seed in range(seeds):
                with Trial(stage, name, seed) as trial:
                    SCENARIOS[name](trial)
                    results.append((trial.runs, *trial.lost_and_extra()))
            rows.append([name, seeds, *map(sum, zip(*results, strict=True))])
            print(rows[-1], flush=True)
    print_table(["Fault", "Trials", "Runs", "Rows lost", "Rows doubled or wrong"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    main(arguments.faults, arguments.seeds)
