"""`adpipe extract --features shots` beside PySceneDetect's own command: time, and the same cuts.

    python -m benchmarks.shot_speed DATA [FILE ...]

The first row is the 720p ads among DATA's ads/speed.txt, and each further file has a row of its
own. PySceneDetect has its default settings, and a process for each file, one a core.
"""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

import numpy as np

import adpipe
from adpipe.runners.machine import usable_cores
from benchmarks.footage import ads_at_720p
from benchmarks.measure import ADPIPE, hardware, measure, print_table

SAME_CUT_S = 0.015  # under a frame


def their_cuts_s(video: Path, work: Path) -> list[float]:
    with (work / f"{video.stem}-Scenes.csv").open() as file:
        return [float(row["Start Time (seconds)"]) for row in csv.DictReader(file)][1:]


def compare(name: str, videos: list[Path], work: Path) -> list[object]:
    manifest, store = work / "videos.txt", work / "store"
    manifest.write_text("".join(f"{video.resolve()}\n" for video in videos))
    ours = measure(*ADPIPE, "extract", manifest, "--features", "shots", "--store", store)
    each = ("xargs", "-a", manifest, "-d", "\n", "-P", usable_cores(), "-I", "{}")
    detect = ("-q", "-i", "{}", "-o", work, "detect-adaptive", "list-scenes", "--skip-cuts")
    theirs = measure(*each, Path(sys.executable).with_name("scenedetect"), *detect)

    shots = [adpipe.features(store, video, "shots") for video in videos]
    same = [
        np.abs(rows.start_s - cut_s).min() < SAME_CUT_S
        for video, rows in zip(videos, shots, strict=True)
        for cut_s in their_cuts_s(video, work)
    ]
    return [
        name,
        f"{sum(rows.end_s[-1] for rows in shots):.0f}",
        *(f"{run.seconds:.1f} ({run.cpu_s:.1f})" for run in (ours, theirs)),
        f"{theirs.seconds / ours.seconds:.1f}",
        sum(len(rows) - 1 for rows in shots),
        len(same),
        sum(same),
    ]


def main(data: Path, files: list[Path]) -> None:
    ads, rows = ads_at_720p(data), []
    for name, videos in [(f"{len(ads)} ads", ads), *((file.name, [file]) for file in files)]:
        with tempfile.TemporaryDirectory() as work:
            rows.append(compare(name, videos, Path(work)))
    print(hardware(), end="\n\n")
    times = ["Seconds of video", "adpipe, s (CPU s)", "PySceneDetect, s (CPU s)", "Ratio"]
    print_table(["Input", *times, "Our cuts", "Its cuts", "At the same frame"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("files", type=Path, nargs="*")
    arguments = parser.parse_args()
    main(arguments.data, arguments.files)
