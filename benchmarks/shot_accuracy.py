"""How well shots are found: in clips with published marks, in ads, and in clips edited from ads.

    python -m benchmarks.shot_accuracy DATA [--work DIR] [--seed N]

DATA holds transitions/ and ads/. The ads are the third that the detector did not learn from.
shot_marks.csv has their transitions as frame numbers, model-labelled from contact strips.
"""

import argparse
import csv
import subprocess
import tempfile
from collections import Counter
from fractions import Fraction
from itertools import cycle, islice, pairwise
from pathlib import Path

import av
import numpy as np

from adpipe.cli.text import print_table
from adpipe.media.chunks import DecodeRequest, Needs, ShotChunk
from adpipe.media.decode import decode
from adpipe.media.decoders import read_frames
from adpipe.media.frames import Look, Scaler
from adpipe.media.source import MediaFile

SIDES = ("left", "right", "up", "down")
# All of xfade's in FFmpeg 8.
TRANSITIONS = [
    *("fade", "fadefast", "fadeslow", "fadeblack", "fadewhite", "fadegrays", "dissolve"),
    *(k + side for k in ("wipe", "slide", "smooth", "cover", "reveal") for side in SIDES),
    *(k + corner for k in ("wipe", "diag") for corner in ("tl", "tr", "bl", "br")),
    *(k + way for k in ("circle", "vert", "horz") for way in ("open", "close")),
    *(way + k for k in ("slice", "wind") for way in ("hl", "hr", "vu", "vd")),
    *("circlecrop", "rectcrop", "radial", "distance", "pixelize", "hblur"),
    *("squeezeh", "squeezev", "zoomin"),
]
# The transitions, the share of joins that are cuts, and the frames that a shot has to itself.
EDITS = {
    "xfade": (TRANSITIONS, 0.3, [8, 8, 12, 25, 40]),
    "montage": (["fade", "fade", "fade", "fadeblack"], 0.5, [3, 4, 6, 8, 12]),
}
CLIPS, SHOTS_A_CLIP, FPS, SIZE = 30, 12, 25, (160, 90)
SLACK_S = 0.08  # around a gradual transition. A cut must be exact.
MOST_FRAMES = 5500


def split_ads(data):
    """Those to learn from, and those to measure on."""
    paths = sorted(Path(data, "ads/videos").iterdir())
    return [path for number, path in enumerate(paths) if number % 3], paths[::3]


def marks_of(path):
    """The first and last frame of each "cut", "gradual" transition and "unsure" stretch."""
    with Path(__file__).with_name("shot_marks.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["video"] == path.stem]
    spans = [(span.split("-"), row["kind"]) for row in rows for span in row["frames"].split()]
    return sorted((int(span[0]), int(span[-1]), kind) for span, kind in spans)


def frames_of(path):
    with open(path, "rb") as file:
        yield from islice(read_frames(MediaFile(file.fileno())), MOST_FRAMES)


def pictures_of(path, size, interpolation, work):
    kept = Path(work, f"{path.stem}-{size[0]}.npy")
    if not kept.exists():
        np.save(kept, [*map(Scaler(*size, Look(), interpolation), frames_of(path))])
    return np.asarray(np.load(kept, mmap_mode="r"))


def xfade(old, new, name):
    graph, tick, blends = av.filter.Graph(), Fraction(1, 25), []
    graph.threads = 1
    form = "video_size={1}x{0}:pix_fmt=gbrp:time_base=1/25:frame_rate=25".format(*old[0].shape)
    sources = [graph.add("buffer", form) for _ in range(2)]
    mixer = graph.add("xfade", f"transition={name}:duration={(len(old) + 1) / 25}:offset=0")
    for number, source in enumerate(sources):
        source.link_to(mixer, 0, number)
    mixer.link_to(sink := graph.add("buffersink"))
    graph.configure()
    for source, frames in zip(sources, (old, new), strict=True):
        for number, picture in enumerate([frames[0], *frames, frames[-1]]):
            frame = av.VideoFrame.from_ndarray(picture, "gbrp")
            frame.pts, frame.time_base = number, tick
            source.push(frame)
    for _ in range(len(old) + 1):
        blends.append(np.ascontiguousarray(sink.pull().to_ndarray()))
    return blends[1:]


def edited_clips(edit, paths, work, seed):
    """Each clip, with the start, end and name of its transitions."""
    rng, shots, (kinds, cuts, lengths) = np.random.default_rng(seed), [], EDITS[edit]
    names = cycle(rng.permutation(kinds).tolist())
    for path in paths:
        pictures = pictures_of(path, SIZE, "BILINEAR", work)
        edges = [(0, 0), *marks_of(path), (len(pictures), 0)]
        runs = [pictures[one[1] + 2 : other[0]] for one, other in pairwise(edges)]
        shots += [(path, run) for run in runs if len(run) and run[0].std() > 10]
    for number in range(CLIPS):
        overlaps = np.round(rng.uniform(0.2, 2, SHOTS_A_CLIP + 1) * FPS).astype(int)
        overlaps[rng.random(len(overlaps)) < cuts] = overlaps[[0, -1]] = 0
        frames, marks, path = [], [], None
        for before, after in pairwise(overlaps):
            count = before + rng.choice(lengths) + after
            fitting = [shot for shot in shots if len(shot[1]) >= count and shot[0] != path]
            path, shot = fitting[rng.integers(len(fitting))]
            if frames:
                start, name = len(frames) - before, next(names) if before else "cut"
                marks.append((start / FPS, len(frames) / FPS, name))
                frames[start:] = xfade(frames[start:], shot[:before], name) if before else []
            frames += list(shot[before:count])
        clip = Path(work, f"{edit}-{seed}-{number}.mp4")
        raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*SIZE), "-i", "-"]
        command = [
            "ffmpeg",
            "-v",
            "error",
            "-y",
            *raw,
            "-pix_fmt",
            "yuv420p",
            "-preset",
            "veryfast",
        ]
        subprocess.run([*command, clip], input=np.array(frames).tobytes(), check=True)
        yield clip, marks


def marked_ads(paths):
    for path in paths:
        times = [frame.start_s for frame in frames_of(path)]
        yield path, [(times[first], times[last], kind) for first, last, kind in marks_of(path)]


def found_s(path):
    with open(path, "rb") as file:
        chunks = decode(file.fileno(), DecodeRequest(Needs(shots=True)), lambda: None)
        return [s for chunk in chunks if isinstance(chunk, ShotChunk) for s in chunk.start_s][1:]


def score(clips, cut_slack_s, find=found_s):
    """Counts of true, right and false boundaries, F1, and the names of the missed ones."""
    right, false, missed = 0, 0, Counter()
    for clip, marks in clips:
        left = find(clip)
        for start_s, end_s, name in sorted(marks, key=lambda mark: mark[2] == "unsure"):
            slack_s = SLACK_S if end_s > start_s else cut_slack_s
            hits = [s for s in left if start_s - slack_s <= s <= end_s + slack_s]
            if name == "unsure":
                left = [s for s in left if s not in hits]
            elif hits:
                left.remove(hits[0])
                right += 1
            else:
                missed[name] += 1
        false += len(left)
    true = right + missed.total()
    return [true, right, false, 2 * right / (true + right + false), dict(missed)]


def published_clips(data):
    with Path(data, "transitions/truth.csv").open() as file:
        rows = list(csv.DictReader(file))
    for path in sorted(Path(data, "transitions/videos").iterdir()):
        own = [row for row in rows if row["video"] == path.name]
        yield path, [(float(row["from"]), float(row["to"]), row["from"]) for row in own]


def main(data, work, seed=0):
    ads = split_ads(data)[1]
    rows = [
        ["published", *score(published_clips(data), 0.04)],  # their marks are rounded
        ["ads", *score(marked_ads(ads), 0.01)],
        *([edit, *score(edited_clips(edit, ads, work, seed), 0.01)] for edit in EDITS),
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
