"""Finished features through each interface, on inputs that nothing was tuned to.

    python -m benchmarks.corners DATA [PART...] [--work DIR]

Parts: start, clips, long, captions, overhead, stored. FFmpeg makes the inputs.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.measure import ADPIPE, Measured, hardware, measure, print_table
from tests import catalogs, servers
from tests.ocr_models import build_ocr_models

HEADER = ["Input", "Through", "Seconds", "Cores busy", "Largest worker, MB"]


def row(what: str, through: str, run: Measured) -> list[object]:
    return [what, through, f"{run.seconds:.1f}", f"{run.busy:.0%}", run.peak_mb()]


def fresh(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    return path


def made(path: Path, *arguments: object) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments), path], check=True)
    return path


def start(data: Path, work: Path) -> None:
    seconds = statistics.median(measure(*ADPIPE, "--help").seconds for _ in range(7))
    print(f"`adpipe --help`: {seconds:.2f} s\n")


def clips(data: Path, work: Path) -> None:
    source = ("-i", data / "ads/videos/tv-03.mp4", "-t", 6)
    short = made(work / "clips/720p.mp4", *source)
    large = made(work / "clips/4k.mp4", *source, "-s", "3840x2160", "-preset", "superfast")
    job, out = servers.REPOSITORY / "jobs/label.py", work / "tables"
    rows = []
    for name, clip in (("6 s, 720p", short), ("6 s, 4K", large)):
        code = f"import adpipe; adpipe.label({str(clip)!r})"
        rows += [
            row(name, "`adpipe.label`", measure(sys.executable, "-c", code)),
            row(name, "`jobs/label.py`", measure(sys.executable, job, clip, "--out", fresh(out))),
            row(name, "`label`", measure(*ADPIPE, "label", clip, "--out", fresh(out))),
        ]
        ocr = ("--ocr-models", build_ocr_models(fresh(work / "ocr")))
        for feature in ("frames", "ocr"):
            command = (*ADPIPE, "extract", clip, "--store", fresh(out), "--features", feature, *ocr)
            measure(*ADPIPE, "fetch", "--features", feature, *ocr)
            rows.append(row(name, f"`extract` of `{feature}`", measure(*command)))
    print_table(HEADER, rows)


def long(data: Path, work: Path) -> None:
    """An ad slowed down and looped: three hours of picture and sound, with a programme's pace."""
    slowed = ("-vf", "setpts=8*PTS,scale=320:180,fps=10", "-af", "apad", "-t", 240)
    loop = made(work / "loop.mp4", "-i", data / "ads/videos/tv-03.mp4", *slowed, "-ac", 1)
    video = made(work / "long/3h.mp4", "-stream_loop", 44, "-i", loop, "-c", "copy")
    out = fresh(work / "tables")
    label = measure(*ADPIPE, "label", video, "--out", out, "--tasks", "scenes", "--runner", "ray")
    print({name: len(catalogs.read_table(out, name)) for name in ("shots", "segments")})
    extract = (*ADPIPE, "extract", video, "--store", out / "_store", "--features", "frames")
    rows = [
        row("3 hours, 180p", "`label --tasks scenes`, on Ray", label),
        row("3 hours, 180p", "`extract` of `frames`", measure(*extract)),
    ]
    print_table(HEADER, rows)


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


PARTS = {part.__name__: part for part in (start, clips, long, captions, overhead, stored)}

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
