"""Finished features through each interface, on inputs that nothing was tuned to.

    python -m benchmarks.corners DATA [PART...] [--work DIR]

Parts: start, clips, tiny, long, mixed, captions, overhead, stored. FFmpeg makes the inputs.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.bucket import variant
from benchmarks.footage import ads_at_720p, clip, fresh, lesson, looped, television
from benchmarks.measure import ADPIPE, Measured, hardware, measure, print_table
from tests import catalogs, servers
from tests.ocr_models import build_ocr_models

HEADER = ["Input", "Through", "Seconds", "Cores busy", "Largest worker, MB"]


def row(what: str, through: str, run: Measured) -> list[object]:
    peak_mb = max(run.peak_mb(), run.peak_bytes >> 20)
    return [what, through, f"{run.seconds:.1f}", f"{run.busy:.0%}", peak_mb]


def start(data: Path, work: Path) -> None:
    seconds = statistics.median(measure(*ADPIPE, "--help").seconds for _ in range(7))
    print(f"`adpipe --help`: {seconds:.2f} s\n")


def python(code: str) -> Measured:
    return measure(sys.executable, "-c", f"import adpipe; {code}")


def uses(what: str, catalog: Path, work: Path) -> list[list[object]]:
    """Default `label`, and then what people do with its tables."""
    out, reviews = fresh(work / "tables"), work / "corrections.csv"
    run = measure(*ADPIPE, "label", catalog, "--out", out, "--json")
    print(what, json.loads(run.output)["stage_seconds"], flush=True)
    video_id = catalogs.read_table(out, "videos")[0]["video_id"]
    reviews.write_text(f"video_id,start_s,end_s,category,brand\n{video_id},0,0.5,sponsor,Acme\n")
    runs = {
        "`label`": run,
        "`label`, nothing new": measure(*ADPIPE, "label", "--out", out),
        "`label --corrections`": measure(*ADPIPE, "label", "--out", out, "--corrections", reviews),
        "`search`": measure(*ADPIPE, "search", out, "a red car"),
        "`Tables.search`": python(f"adpipe.Tables({str(out)!r}).search('a red car')"),
        "`report`": measure(*ADPIPE, "report", out, "--out", fresh(work / "report")),
    }
    return [row(what, through, run) for through, run in runs.items()]


def clips(data: Path, work: Path) -> None:
    job, out, rows = servers.REPOSITORY / "jobs/label.py", work / "tables", []
    measure(*ADPIPE, "fetch")
    for name, size in (("6 s, 720p", "1280x720"), ("6 s, 4K", "3840x2160")):
        video = clip(data, work, size)
        in_python = f"adpipe.label_catalog({str(video)!r}, {str(out)!r})"
        rows += uses(name, video, work)
        rows += [
            row(name, "`jobs/label.py`", measure(sys.executable, job, video, "--out", fresh(out))),
            row(name, "`adpipe.label`", python(f"adpipe.label({str(video)!r})")),
        ]
        fresh(out)
        rows.append(row(name, "`label_catalog`", python(in_python)))
    print_table(HEADER, rows)


def tiny(data: Path, work: Path, count: int = 2000) -> None:
    one, folder = catalogs.make_clips(work, 1)[0].read_bytes(), fresh(work / "tiny")
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.mp4").write_bytes(variant(one, number))
    print_table(HEADER, uses(f"{count} tiny clips", folder, work))


def long(data: Path, work: Path) -> None:
    print_table(HEADER, uses("3 hours, 1080p", looped(lesson(data, work), 35), work))


def mixed(data: Path, work: Path) -> None:
    """One long video among short ones must leave no core idle."""
    manifest = work / "mixed.txt"
    manifest.write_text("\n".join(map(str, [*ads_at_720p(data)[:6], television(data, work)])))
    label = (*ADPIPE, "label", manifest, "--runner")
    runs = {r: measure(*label, r, "--out", fresh(work / "tables")) for r in ("local", "ray")}
    what = "8.5 minutes among six ads"
    print_table(HEADER, [row(what, f"`label --runner {r}`", run) for r, run in runs.items()])


def captions(data: Path, work: Path) -> None:
    with tarfile.open(data / "sponsors/captions.tar.xz") as archive:
        archive.extractall(work / "captions", filter="data")
    run = measure(
        *ADPIPE, "label", work / "captions/dev", "--out", fresh(work / "tables"), "--json"
    )
    record = json.loads(run.output)
    hours, speed = record["media_seconds"] / 3600, record["media_seconds"] / run.seconds
    print(f"{record['done']} caption files, {hours:.1f} hours, in {run.seconds:.1f} s: ", end="")
    print(f"{speed:.0f} times real time\n")


def overhead(data: Path, work: Path) -> None:
    """Default `label` of all the ads with and without Ray, and then a night that adds one."""
    catalog = shutil.copytree(data / "ads/videos", fresh(work / "ads"))
    catalog.chmod(0o755)
    added = sorted(catalog.iterdir())[-1]
    added.rename(work / added.name)
    rows = []
    for runner in ("local", "ray"):
        label = (*ADPIPE, "label", catalog, "--out", fresh(work / "ad-tables"), "--json")
        run = measure(*label, "--runner", runner)
        record = json.loads(run.output)
        print(runner, record["media_seconds"], record["stage_seconds"], flush=True)
        rows.append(row(f"{record['done']} ads", f"`label --runner {runner}`", run))
    (work / added.name).rename(added)
    rows += [row(name, "`label`", measure(*label)) for name in ("1 more ad", "nothing new")]
    print_table(HEADER, rows)


def stored(data: Path, work: Path) -> None:
    few = [flag for digit in "0367" for flag in ("--include", f"tv-{digit}3.mp4")]
    features = "resnet50,inception,image,mel,ocr,frames,siglip,dino,colours,transcript,text"
    store, ocr = fresh(work / "store"), build_ocr_models(fresh(work / "ocr"))
    flags = ("--store", store, "--features", features, "--ocr-models", ocr, "--json")
    record = json.loads(measure(*ADPIPE, "extract", data / "ads/videos", *few, *flags).output)
    sizes: Counter[str] = Counter()
    for path in store.rglob("*.arrow"):
        sizes[path.name.partition("-")[0]] += path.stat().st_size
    hours = record["media_seconds"] / 3600
    print(f"{record['done']} ads, {record['media_seconds']:.0f} s")
    rows = [[f"`{name}`", f"{size / hours / 1e6:.1f}"] for name, size in sizes.most_common()]
    print_table(["Feature", "MB an hour"], rows)


PARTS = {
    part.__name__: part for part in (start, clips, tiny, long, mixed, captions, overhead, stored)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--work", type=Path)
    arguments = parser.parse_args()
    os.environ.pop("RAY_ADDRESS", None)
    print(hardware(), "\n")
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            PARTS[part](arguments.data.resolve(), arguments.work or Path(scratch))
