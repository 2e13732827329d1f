"""The most that one driver can plan, schedule and publish.

    python -m benchmarks.driver [--videos 200000]

Default `label` runs on Ray, over sparse files of an ad's size on disk. Its stages return at once
with an ad's rows, and it neither indexes nor links. Then the real command finds nothing new.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest.mock import Mock, patch

import numpy as np
import pyarrow as pa

from adpipe.pipelines.label import label
from adpipe.runners import ray_data
from adpipe.settings import Settings
from adpipe.stages.keys import Sources, keys_of
from adpipe.stages.records import (
    Job,
    Labelled,
    Outcome,
    Parcel,
    Report,
    Stopwatch,
    TaskResult,
)
from adpipe.store.features import Unwritten
from adpipe.store.formats import digest
from adpipe.store.index import KnownFile
from adpipe.store.location import Location
from adpipe.store.tables import Columns
from adpipe.tasks import get_task
from benchmarks.measure import ADPIPE, hardware, measure, print_table

ROWS_AN_AD = {"shots": 20, "segments": 5, "tags": 60, "transcripts": 8, "promotions": 1}
_AD_BYTES = 4_000_000
_FACTS = {"duration_s": 30.0, "width": 1280, "height": 720, "has_audio": True, "warning": None}


def made_up_rows(schema: pa.Schema, count: int, random: np.random.Generator) -> Columns:
    def column(kind: pa.DataType) -> list[Any]:
        if pa.types.is_floating(kind):
            return random.random(count).round(4).tolist()
        if pa.types.is_integer(kind):
            return list(range(count))
        if pa.types.is_string(kind):
            return [f"some words {number}" for number in random.integers(1000, size=count)]
        return [None] * count

    return {field.name: column(field.type) for field in list(schema)[1:-1]}


class FreeStages:
    def __init__(self, settings: Settings) -> None:
        self._keys, random = keys_of(settings), np.random.default_rng(0)
        # Many different ads, or a batch would be pickled as one.
        self._ads = [
            {
                task: {
                    table: made_up_rows(schema, ROWS_AN_AD[table], random)
                    for table, schema in get_task(task).schemas.items()
                    if table in ROWS_AN_AD
                }
                for task in settings.models
            }
            for _ in range(101)
        ]

    def __call__(self, parcels: list[Parcel]) -> Labelled:
        return Labelled(Report(list(map(self._outcome, parcels)), Stopwatch(), "cpu"), Unwritten())

    def _outcome(self, parcel: Parcel) -> Outcome:
        entry, ad = parcel.job.entry, self._ads[parcel.job.size % len(self._ads)]
        asked = self._keys.assign(entry, parcel.sources)
        results = {}
        for task, (ref, inputs) in asked.predictions.items():
            shown = {f"{name}_key": inputs[name].key for name in get_task(task).shown_features}
            results[task] = TaskResult(ref.key, ad[task], shown, "model")
        sources = parcel.sources.with_finished(asked.features.values())
        return Outcome(entry, sources, None, _FACTS, results, decoded=True)


def parcels_of(jobs: list[Job], *unused: object) -> Iterator[list[Parcel]]:
    for job in jobs:
        file = KnownFile(job.entry.media.stamp, digest(job.entry.video_id) + "0" * 8)
        yield [Parcel(job, Sources(file))]


# These two run in Ray's workers, where `ray_data` still has its own.
def decode(block: pa.Table, settings: Settings) -> Iterator[pa.Table]:
    ray_data.fetched_ahead = parcels_of
    yield from ray_data.decode(block, settings)


class Encoder:
    def __init__(self, *arguments: Any) -> None:
        ray_data.Encode = lambda settings, device: list
        ray_data.Predict = lambda settings, device: FreeStages(settings)
        self._real = ray_data.Encoder(*arguments)

    def __call__(self, block: pa.Table) -> pa.Table:
        return self._real(block)


def label_for_free(folder: str) -> None:
    with (
        patch.multiple(ray_data, decode=decode, Encoder=Encoder),
        patch("adpipe.pipelines.execute.get_feature", Mock()),  # no weights are prepared
        patch.multiple("adpipe.stages.link", kept_up=Mock(), _link_task=Mock()),
    ):
        flags = {"catalog": f"{folder}/videos", "runner": "ray", "device": "cpu"}
        record = label(Location.of(folder) / "tables", **flags)
    print(json.dumps(asdict(record) | {"own_cpu_s": sum(os.times()[:2])}))


def main(count: int, folder: Path) -> None:
    for number in range(count):
        file = folder / f"videos/{number % 100}/{number}.mp4"
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as sparse:
            sparse.truncate(_AD_BYTES + number)
    code = f"from benchmarks.driver import label_for_free; label_for_free({str(folder)!r})"
    first = measure(sys.executable, "-c", code)
    quiet = measure(*ADPIPE, "label", "--out", folder / "tables", "--json")
    record = json.loads(first.output)
    assert record["done"] == json.loads(quiet.output)["skipped"] == count
    print(record["stage_seconds"], "\n")
    nights = ("Every video", first, record["own_cpu_s"]), ("Nothing new", quiet, quiet.cpu_s)
    rows: list[list[object]] = []
    for name, run, cpu_s in nights:
        rate = round(count / run.seconds)
        rows.append([name, f"{run.seconds:.1f}", rate, f"{cpu_s:.1f}", run.peak_bytes >> 20])
    print_table([f"{count} videos", "Seconds", "A second", "Driver's CPU, s", "Peak, MB"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=200_000)
    arguments = parser.parse_args()
    os.environ.pop("RAY_ADDRESS", None)
    print(hardware(), "\n")
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.videos, Path(scratch))
