"""What a night costs as a catalog grows, on MinIO.

    python -m benchmarks.nightly [--videos 5000 50000] [--flat 1000]

The clips are tiny and the model is cheap. One clip is really labelled. The others are objects
with its bytes, and its outcome is replayed for each through the real index and publisher, with
as many rows as an ad has. `--flat` really labels that many distinct clips, on Ray.
"""

import argparse
import json
import os
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from adpipe.inputs.catalogs import list_catalog
from adpipe.pipelines.settle import settle
from adpipe.runners import local
from adpipe.stages.publish import Publisher
from adpipe.stages.records import Job
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.store.tables import Tables
from adpipe.tasks.tables import open_tables
from benchmarks.bucket import variant
from benchmarks.driver import ROWS_AN_AD
from benchmarks.measure import ADPIPE, hardware, measure, print_table
from tests import catalogs, servers
from tests.faults.proxy import Proxy


def replay(catalog: Location, tables: Tables) -> None:
    settings, _ = settle(tables, tables.require(), device="cpu")
    entries = list_catalog(catalog).entries
    with closing(local.run(settings, [[Job(entries[0])]])) as reports:
        outcome = next(outcome for report in reports for outcome in report.outcomes)
    result = outcome.results["scenes"]
    enlarged = {
        table: {name: (values * 60)[: ROWS_AN_AD[table]] for name, values in columns.items()}
        for table, columns in result.tables.items()
    }
    results = {"scenes": replace(result, tables=enlarged)}
    index, publisher = CatalogIndex.of(settings.store, catalog), Publisher(tables, lambda: None)
    for entry in entries:
        index.record(entry.media, replace(outcome.sources.media, stamp=entry.media.stamp))
        publisher.add(replace(outcome, entry=entry, results=results))
    index.save()
    publisher.finish()


def growth(minio: servers.Minio, model: Path, clip: bytes, sizes: list[int]) -> None:
    bucket = Location.of(minio.new_bucket())
    catalog, rows, uploaded = bucket / "videos", [], 0
    for size in sizes:
        names = [f"videos/{n % 50}/{n}.mp4" for n in range(size)]
        minio.fs.pipe({f"{bucket}/{name}": clip for name in names[uploaded:]}, batch_size=16)
        uploaded = size
        (bucket / "list.txt").write("\n".join(names).encode())
        for kind, listed in (("folder", catalog), ("manifest", bucket / "list.txt")):
            tables = open_tables(bucket / f"tables-{kind}-{size}")
            label = (*ADPIPE, "label", listed, "--out", tables.root, "--json")
            measure(*label, "--tasks", "scenes", "--model", model, "--sample", 1)
            replay(listed, tables)
            with Proxy(minio.port) as counter:
                quiet = measure(*label, environment={"AWS_ENDPOINT_URL": counter.endpoint})
            assert json.loads(quiet.output)["skipped"] == size
            requests = counter.requests.total()
            rows.append(
                [
                    size,
                    f"{kind}, nothing new",
                    f"{quiet.seconds:.1f}",
                    requests,
                    quiet.peak_mb("driver"),
                ]
            )
        names += [f"videos/new/{n}.mp4" for n in range(100)]
        minio.fs.pipe({f"{bucket}/{name}": variant(clip, n) for n, name in enumerate(names[size:])})
        (bucket / "list.txt").write("\n".join(names).encode())
        night = measure(*label)
        assert json.loads(night.output)["decoded"] == 100
        rows.append(
            [size, "manifest, 100 new", f"{night.seconds:.1f}", "", night.peak_mb("driver")]
        )
        minio.fs.rm([f"{bucket}/{name}" for name in names[size:]])
    print_table(["Videos", "Night", "Seconds", "Requests", "Driver's peak, MB"], rows)


def flatness(model: Path, clip: bytes, count: int, folder: Path) -> None:
    for number in range(count):
        Location.of(folder / f"many/{number}.mp4").write(variant(clip, number))
    label = (*ADPIPE, "label", folder / "many", "--out", folder / "tables", "--json")
    run = measure(*label, "--tasks", "scenes", "--model", model)
    assert json.loads(run.output)["decoded"] == count
    print(f"{count} tiny clips in {run.seconds:.1f} s. Peak MB in each fifth of the run:\n")
    fifths = {
        role: np.array_split(run.memory[role], 5) for role in ("decoder", "encoder", "driver")
    }
    rows = [[role, *(part.max() >> 20 for part in parts)] for role, parts in fifths.items()]
    print_table(["Process", *"12345"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, nargs="*", default=[5_000, 50_000])
    parser.add_argument("--flat", type=int, default=1_000)
    arguments = parser.parse_args()
    print(hardware(), "\n")
    with servers.Minio() as server, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(server.environment)
        cheap = catalogs.train_cheap_model(Path(scratch) / "model")
        sample = catalogs.make_clips(Path(scratch), 1)[0].read_bytes()
        growth(server, cheap, sample, sorted(arguments.videos))
        if arguments.flat:
            flatness(cheap, sample, arguments.flat, Path(scratch))
