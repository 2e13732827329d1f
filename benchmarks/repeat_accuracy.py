"""How many airings `repeats` finds in broadcasts spliced from ads and programmes.

    python -m benchmarks.repeat_accuracy DATA [--work DIR]

DATA holds ads/ and programmes/. Each catalog has every ad, and 16 broadcasts that air half of them
twice. The third has ads of both the others, in other cut-downs, orders and
formats. Each programme is in two broadcasts, so there are look-alikes.
"""

import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

import adpipe
from benchmarks.measure import print_table
from benchmarks.splicing import splice
from benchmarks.train_commercials import run

# Width, height, frames a second, x264's quality.
FORMATS = ((480, 270, 25, 28), (320, 240, 30, 32), (640, 360, 15, 30), (426, 240, 24, 35))
LOGO = (
    "drawbox=iw*.84:ih*.06:iw*.11:ih*.11:white@.8:fill,drawbox=iw*.87:ih*.09:iw*.05:ih*.05:red:fill"
)
PROGRAMME_S = 45
SLACK_S = 0.5


class Piece(NamedTuple):
    file: Path | None  # None for black
    start_s: float
    length_s: float


def length_s(file):
    with av.open(file) as container:
        stream = container.streams.video[0]
        return float(stream.duration * stream.time_base)


def cut_down(file, rng):
    """Half of the ad: a stretch of it, or a few stretches and its end. Cuts fall anywhere."""
    whole_s, count = length_s(file), int(rng.choice([1, 2, 3, 4]))
    piece_s = min(whole_s / 2, 15) / count
    slots = np.arange(count) * whole_s / count
    starts_s = slots + rng.uniform(0, whole_s / count - piece_s, count)
    if count > 1:
        starts_s[-1] = whole_s - piece_s
    return [Piece(file, start_s, piece_s) for start_s in starts_s]


def render(pieces, number, video):
    *size, fps, quality = FORMATS[number % len(FORMATS)]
    pieces = [(file, start_s, round(piece_s * fps)) for file, start_s, piece_s in pieces]
    coding = ["-crf", str(quality), "-preset", "superfast"]
    splice(pieces, video, size, fps, coding, overlay=LOGO if number % 3 else None)


def make_catalog(data, folder, seed):
    """Gives each airing: its broadcast, start, end, ad, and whether it is cut down."""
    rng, ads = np.random.default_rng(seed), sorted(Path(data, "ads/videos").iterdir())
    folder.mkdir(parents=True, exist_ok=True)
    for ad in (ad for ad in ads if not (folder / ad.name).exists()):
        (folder / ad.name).symlink_to(ad.resolve())
    chosen = ads[seed::2] if seed < 2 else [ads[n] for n in rng.permutation(len(ads))[::2]]
    whole = [[Piece(ad, 0, length_s(ad))] for ad in chosen]
    again = [cut_down(a[0].file, rng) if n % 4 else a for n, a in enumerate(whole)]
    aired = [(whole + again)[n] for n in rng.permutation(2 * len(whole))]
    programmes, truth = sorted(Path(data, "programmes/videos").iterdir()) * 2, []
    for number, file in enumerate(programmes):
        shown_s = min(PROGRAMME_S, length_s(file) / 4)
        start_s = length_s(file) * ((0, 2, 1)[seed] + 2 * number // len(programmes)) / 4
        held, fps = aired[number :: len(programmes)], FORMATS[number % len(FORMATS)][2]
        thirds = [[Piece(file, start_s + n * shown_s / 3, shown_s / 3)] for n in range(3)]
        black = [[Piece(None, 0, 0.4)]] if number % 5 == 0 else []
        parts = [thirds[0], held[0], thirds[1], *black]
        parts += [part for ad in held[1:] for part in (ad, *black)] + [thirds[2]]
        if not (video := folder / f"broadcast-{number:02}.mp4").exists():
            render([piece for part in parts for piece in part], number, video)
        frames = [sum(round(piece.length_s * fps) for piece in part) for part in parts]
        edges_s = np.cumsum([0, *frames]) / fps
        truth += [
            (video.name, *edges_s[n : n + 2], part[0].file.name, part not in whole)
            for n, part in enumerate(parts)
            if part in held
        ]
    return truth


def score(rows, truth):
    """An airing is found by one row that has its ad's clip and both its edges."""
    by_video, counts, faults = defaultdict(list), Counter(), []
    for row in rows:
        by_video[row["video_id"]].append(row)
    explained = []
    for video, start_s, end_s, ad, is_cut in truth:
        clips = {row["clip_id"] for row in by_video[ad]}
        inside = [
            row
            for row in by_video[video]
            if row["clip_id"] in clips and start_s - 2 < row["start_s"] < row["end_s"] < end_s + 2
        ]
        explained += inside
        edges = [(row["start_s"], row["end_s"]) for row in inside]
        is_found = len(edges) == 1 and np.allclose(edges[0], (start_s, end_s), 0, SLACK_S)
        counts.update({("all", is_cut): 1, ("found", is_cut): is_found})
        faults += [] if is_found else [["missed", video, start_s, end_s, ad, edges]]
    aired = {ad for *_, ad, _ in truth}
    false = [row for row in rows if row not in explained and row["video_id"] not in aired]
    joined = Counter(clip for ad in aired for clip in {row["clip_id"] for row in by_video[ad]})
    figures = [f"{counts['found', cut]} of {counts['all', cut]}" for cut in (False, True)]
    figures += [len(false), sum(count > 1 for count in joined.values())]
    return figures, faults + [["false", *row.values()] for row in false]


def main(data, work):
    table = []
    for seed, name in enumerate(["First", "Second", "Third"]):
        folder = Path(work, f"airings-{seed}")
        truth = make_catalog(data, folder / "videos", seed)
        tables = adpipe.label_catalog(
            folder / "videos",
            folder / "tables",
            tasks=["repeats"],
            store=Path(work, "store"),
            runner="local",
        )
        figures, faults = score(tables.table("repeats").to_pylist(), truth)
        (folder / "faults.json").write_text(json.dumps(faults, indent=1))
        table.append([name, *figures])
    print_table(["Catalog", "Whole airings", "Cut-downs", "False rows", "Ads joined"], table)


if __name__ == "__main__":
    run(main, __doc__)
