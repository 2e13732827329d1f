"""How well shots are found: in two clips with published marks, and in clips edited from ads.

    python -m benchmarks.shot_accuracy DATA [--work DIR] [--seed N]

DATA holds transitions/ and ads/. The ads are the third that the detector did not learn from.
"""

import argparse
import csv
import subprocess
import tempfile
from collections import Counter
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adpipe.cli.text import print_table
from adpipe.media.chunks import DecodeRequest, Needs, ShotChunk
from adpipe.media.decode import decode
from adpipe.media.decoders import read_frames
from adpipe.media.frames import Look, Scaler
from adpipe.media.source import MediaFile
from adpipe.media.transitions import GLANCE_SIZE

# All of xfade's in FFmpeg 5.1.
TRANSITIONS = [
    *("fade", "fadefast", "fadeslow", "fadeblack", "fadewhite", "fadegrays", "dissolve"),
    *(k + side for k in ("wipe", "slide", "smooth") for side in ("left", "right", "up", "down")),
    *(k + corner for k in ("wipe", "diag") for corner in ("tl", "tr", "bl", "br")),
    *(k + way for k in ("circle", "vert", "horz") for way in ("open", "close")),
    *("hlslice", "hrslice", "vuslice", "vdslice", "circlecrop", "rectcrop", "radial"),
    *("distance", "pixelize", "hblur", "squeezeh", "squeezev"),
]
CLIPS, SHOTS_A_CLIP, FPS, SIZE = 16, 12, 25, (320, 180)
SLACK_S = 0.08  # around a gradual transition. A cut must be exact.
MOST_FRAMES = 5800
RENUMBER = f"settb=1/{FPS},setpts=N"


def split_ads(data):
    """Those to learn from, and those to measure on."""
    paths = sorted(Path(data, "ads/videos").iterdir())
    return [path for number, path in enumerate(paths) if number % 3], paths[::3]


def pictures_of(path, size, interpolation, frames=slice(MOST_FRAMES)):
    scale = Scaler(*size, Look(), interpolation)
    with open(path, "rb") as file:
        wanted = islice(read_frames(MediaFile(file.fileno())), frames.start, frames.stop)
        return np.array([scale(frame) for frame in wanted])


def glances(path, work):
    kept = Path(work, f"{path.parents[1].name}-{path.stem}.npy")
    if not kept.exists():
        np.save(kept, pictures_of(path, GLANCE_SIZE, "POINT"))
    return np.load(kept)


def unbroken_runs(pictures):
    """The frames between anything like a cut, by a plain rule that owes nothing to the detector."""
    small = pictures[:, ::3, ::3].astype(np.int16)
    jumps = np.abs(np.diff(small, axis=0)).mean(axis=(1, 2, 3))
    usual = np.sort(sliding_window_view(np.pad(jumps, 5), 11))[:, -4]
    breaks = np.flatnonzero(jumps > 1.6 * usual + 3) + 1
    return list(pairwise([0, *breaks.tolist(), len(pictures)]))


def is_steady(pictures):
    """Its colours stay much the same, so it holds no transition of its own."""
    bins = (pictures[::3, ::3, ::3] // 64) @ [16, 4, 1]
    roots = np.sqrt([np.bincount(row.ravel(), minlength=64) / row.size for row in bins])
    return (roots @ roots.T).min() > 0.85 and pictures[0].std() > 10


def edited_clips(paths, work, seed):
    """Each clip, with the start, end and name of its transitions."""
    rng, shots = np.random.default_rng(seed), []
    for path in paths:
        pictures = glances(path, work)
        runs = [(a, min(b, a + 150)) for a, b in unbroken_runs(pictures) if b - a >= 20]
        shots += [(path, a, b) for a, b in runs if is_steady(pictures[a:b])]
    for number in range(CLIPS):
        overlaps = np.round(rng.uniform(0.2, 2, SHOTS_A_CLIP + 1) * FPS).astype(int)
        overlaps[rng.random(len(overlaps)) < 0.3] = overlaps[[0, -1]] = 0
        chosen, parts = [], []
        for before, after in pairwise(overlaps):
            count = before + rng.choice([8, 8, 12, 25, 40]) + after
            fitting = [s for s in shots if s[2] - s[1] >= count and s[0] not in chosen[-1:]]
            path, first, _ = fitting[rng.integers(len(fitting))]
            chosen.append(path)
            parts.append((path, slice(first, first + count)))
        names = [str(rng.choice(TRANSITIONS)) if overlap else "cut" for overlap in overlaps[1:-1]]
        ends = np.cumsum([frames.stop - frames.start for _, frames in parts] - overlaps[:-1])
        marks = list(zip((ends - overlaps[1:]) / FPS, ends / FPS, names, strict=False))
        clip = Path(work, f"clip-{paths[0].stem}-{seed}-{number}.mp4")
        if not clip.exists():
            render(parts, marks, clip)
        yield clip, marks


def render(parts, marks, clip):
    inputs, graph = [], ["[0]null[v0]"]
    with tempfile.TemporaryDirectory() as folder:
        for number, (path, frames) in enumerate(parts):
            pictures_of(path, SIZE, "BILINEAR", frames).tofile(raw := f"{folder}/{number}.rgb")
            inputs += [
                "-f",
                "rawvideo",
                "-pix_fmt",
                "rgb24",
                "-s",
                "{}x{}".format(*SIZE),
                "-i",
                raw,
            ]
        for n, (start_s, end_s, name) in enumerate(marks, 1):
            join = f"xfade={name}:{end_s - start_s:.2f}:{start_s:.2f}"
            # These filters may end a frame early or late, so each join starts from a true count.
            exact = f"tpad=stop=2:stop_mode=clone,trim=end_frame={round(end_s * FPS)},{RENUMBER}"
            join = f"concat,{RENUMBER}" if name == "cut" else join
            graph.append(f"[v{n - 1}]{exact}[t{n}];[t{n}][{n}]{join}[v{n}]")
        output = ["-map", f"[v{len(marks)}]", "-pix_fmt", "yuv420p", "-preset", "veryfast", clip]
        command = ["ffmpeg", "-v", "error", *inputs, "-filter_complex", ";".join(graph), *output]
        subprocess.run(command, check=True)


def found_s(path):
    with open(path, "rb") as file:
        chunks = decode(file.fileno(), DecodeRequest(Needs(shots=True)), lambda: None)
        return [s for chunk in chunks if isinstance(chunk, ShotChunk) for s in chunk.start_s][1:]


def score(clips, cut_slack_s, find=found_s):
    """Counts of true, found and right boundaries, and the names of the missed ones."""
    true, found, missed = 0, 0, Counter()
    for clip, marks in clips:
        left = find(clip)
        true, found = true + len(marks), found + len(left)
        for start_s, end_s, name in marks:
            slack_s = SLACK_S if end_s > start_s else cut_slack_s
            if hits := [s for s in left if start_s - slack_s <= s <= end_s + slack_s]:
                left.remove(hits[0])
            else:
                missed[name] += 1
    right = true - missed.total()
    return [true, right, found - right, 2 * right / (true + found), dict(missed)]


def published_clips(data):
    with Path(data, "transitions/truth.csv").open() as file:
        rows = list(csv.DictReader(file))
    for path in sorted(Path(data, "transitions/videos").iterdir()):
        own = [row for row in rows if row["video"] == path.name]
        yield path, [(float(row["from"]), float(row["to"]), row["from"]) for row in own]


def main(data, work, seed=0):
    rows = [
        ["published", *score(published_clips(data), 0.04)],  # their marks are rounded
        ["edited", *score(edited_clips(split_ads(data)[1], work, seed), 0.01)],
    ]
    print_table(["clips", "transitions", "found", "false", "F1", "missed"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as scratch:
        arguments = parser.parse_args()
        main(arguments.data, arguments.work or Path(scratch), arguments.seed)
