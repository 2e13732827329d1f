"""What a bucket costs beside a disk, in time, requests and money.

    python -m benchmarks.bucket [--clips 2000] [--runner ray] [--default-clips 4] [--ads FOLDER]

The catalog, the store and the tables are all on disk, or all on MinIO behind a proxy that holds
every request for 30 ms. The clips are tiny and the model is cheap, so that storage matters most.
Then default `label` does a few ads, or clips with sound, only for its requests to be counted.
Both begin with an empty store. In one that is in use, a new video costs one LIST more.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from pathlib import Path

from adpipe.store.location import Location
from adpipe.store.overlap import for_each
from benchmarks.measure import ADPIPE, hardware, measure, print_table
from tests import catalogs, servers
from tests.faults.delay import Delay
from tests.videos import make_video

DELAY_S = 0.03
PRICED_VIDEOS = 50_000
# S3 Standard in us-east-1, in dollars a thousand. Removing is free.
PRICES = {"GET": 0.0004, "HEAD": 0.0004, "LIST": 0.005, "PUT": 0.005}
OF_VIDEOS = ("/objects/", ".mp4")


def variant(clip: bytes, number: int) -> bytes:
    """Another content hash and size: an MP4 may end in a box of padding."""
    padding = number.to_bytes(4) + bytes(number)
    return clip + (8 + len(padding)).to_bytes(4) + b"free" + padding


def upload(files: list[Path], folder: str) -> None:
    for_each(lambda file: (Location(folder) / file.name).write(file.read_bytes()), files)


def requests_row(name: str, proxy: Delay, videos: int) -> list[object]:
    own = proxy.by_kind(*OF_VIDEOS) - proxy.by_kind("/objects/&")  # less the driver's one listing
    others = proxy.by_kind() - own

    def dollars(requests: Counter[str]) -> float:
        return sum(price * requests[kind] for kind, price in PRICES.items()) / 1000

    price = dollars(own) * PRICED_VIDEOS / videos + dollars(others)
    each = [f"{own[kind] / videos:.1f}" for kind in PRICES]
    return [name, *each, others.total(), f"${price:.2f}"]


def tiny(minio: servers.Minio, work: Path, count: int, runner: str) -> list[list[object]]:
    clip, bucket = catalogs.make_clips(work, 1)[0].read_bytes(), minio.new_bucket()
    (work / "tiny").mkdir()
    for number in range(count):
        (work / f"tiny/{number}.mp4").write_bytes(variant(clip, number))
    upload(list((work / "tiny").iterdir()), f"{bucket}/tiny")
    times, requests = [], []
    for seed, name in enumerate(["Tiny clips, a cheap model", "The same, with a new model"]):
        model = catalogs.train_cheap_model(work / f"model-{seed}", seed)
        flags = ("--tasks", "scenes", "--model", model, "--runner", runner, "--json")
        with Delay(minio.port, DELAY_S) as proxy:
            disk, remote = (
                measure(
                    *(*ADPIPE, "label", f"{root}/tiny", "--out", f"{root}/tables", *flags),
                    environment={"AWS_ENDPOINT_URL": proxy.endpoint},
                )
                for root in (work, bucket)
            )
        for place, run in (("disk", disk), ("MinIO", remote)):
            assert json.loads(run.output)["done"] == count
            print(f"{name}, on {place}:", json.loads(run.output)["stage_seconds"], flush=True)
        seconds = [f"{run.seconds:.1f} ({run.busy:.0%})" for run in (disk, remote)]
        times.append([name, *seconds, f"{remote.seconds / disk.seconds:.2f}"])
        requests.append(requests_row(name, proxy, count))
    print()
    print_table([f"{count} videos", "Seconds on disk (cores busy)", "On MinIO", "Ratio"], times)
    return requests


def default(minio: servers.Minio, files: list[Path]) -> list[object]:
    bucket = minio.new_bucket()
    upload(files, f"{bucket}/ads")
    with Delay(minio.port, DELAY_S) as proxy:
        label = (*ADPIPE, "label", f"{bucket}/ads", "--out", f"{bucket}/tables", "--json")
        run = measure(*label, environment={"AWS_ENDPOINT_URL": proxy.endpoint})
    assert json.loads(run.output)["done"] == len(files)
    return requests_row(f"Default `label`, from {len(files)} videos", proxy, len(files))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=2000)
    parser.add_argument("--runner", default="ray")
    parser.add_argument("--default-clips", type=int, default=4)
    parser.add_argument("--ads", type=Path, help="a folder of MP4 files")
    arguments = parser.parse_args()
    os.environ.pop("RAY_ADDRESS", None)
    print(hardware(), "\n")
    with servers.Minio() as server, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(server.environment)
        folder, few = Path(scratch), range(arguments.default_clips)
        rows = tiny(server, folder, arguments.clips, arguments.runner) if arguments.clips else []
        if few and arguments.ads:
            rows.append(default(server, sorted(arguments.ads.glob("*.mp4"))[: len(few)]))
        elif few:
            made = [make_video(folder / f"ad-{n}.mp4", [2.0] * 15, seed=n) for n in few]
            rows.append(default(server, made))
        header = ["Requests a video", *PRICES, "Others, a run", f"Price of {PRICED_VIDEOS:,}"]
        print_table(header, rows)
