"""Times linking and search on a generated catalog.

    python -m benchmarks.catalog_scale [--videos 50000] [--scratch DIR]

A video has 30 shots in 45 s, and 108 spoken words. Shots fall into subjects, so that nearly every
one has look-alikes that must be checked, and one video in ten copies an earlier one. Videos share
a few hundred sets of prints, so reading those is faster than in a real store, and a few other
videos prove to be the same footage. 50,000 videos need
7 GB of scratch.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import zlib
from pathlib import Path

from benchmarks.measure import ADPIPE, hardware, measure, print_table, timed

SHOTS, SHOT_S, LINES, WORDS_A_LINE = 30, 1.5, 12, 9
SUBJECTS, PRINT_SETS, COPIED, NIGHT = 3000, 499, 10, 100
PHRASES = (
    "a dog on a beach",
    "w17 w230",
    "eine Frau fährt Fahrrad",
    "红色的汽车",
    "w1",
    "free delivery",
)


def origin_of(number):
    if not number or number % COPIED:
        return number
    return zlib.crc32(str(number).encode()) % (number // COPIED) * COPIED + 1


def add_videos(root, first, count):
    """Writes their features, and publishes the rows that prediction would have given."""
    import cv2
    import numpy as np

    from adpipe.stages.keys import Sources, keys_of
    from adpipe.store.feature_rows import FeatureRows
    from adpipe.store.formats import digest
    from adpipe.store.index import KnownFile

    tables, settings, publisher = opened(root)
    fixed, edges_s = np.random.default_rng(0), np.arange(SHOTS + 1) * SHOT_S
    common = fixed.standard_normal(768, np.float32)
    basis = fixed.standard_normal((64, 768), np.float32) / 8
    subjects = fixed.standard_normal((SUBJECTS, 64), np.float32) @ basis

    def unit(vectors):
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)

    def shots(number):
        rng = np.random.default_rng(origin_of(number))
        own = rng.standard_normal((SHOTS, 64), np.float32) @ basis
        vectors = 1.3 * common + subjects[rng.integers(SUBJECTS, size=SHOTS)] + 0.6 * own
        noise = np.random.default_rng(-1 - number & 0xFFFFFFFF).standard_normal((SHOTS, 768), "f4")
        return FeatureRows(edges_s[:-1], edges_s[1:], unit(vectors + 0.4 * noise))

    def prints(number):
        rng, steps = np.random.default_rng(number), round(10 * SHOT_S)
        views = [
            cv2.resize(rng.integers(30, 256, (6, 14), np.uint8), (56, 24)) for _ in range(SHOTS)
        ]
        pictures = np.array([view[:, n : n + 40] for view in views for n in range(steps)])
        times_s = np.arange(len(pictures) + 1) / 10
        return FeatureRows(times_s[:-1], times_s[1:], pictures)

    def file(ref):
        path = Path(settings.store.folder(ref.source).url, f"{ref.label}.0.last.arrow")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    for number in range(first, first + count):
        rng, video_id, content = np.random.default_rng(number), f"{number:06}.mp4", digest(number)
        refs = keys_of(settings).refs(["siglip", "prints", "text"], Sources(KnownFile("", content)))
        file(refs["siglip"]).write_bytes(shots(number).to_bytes())
        seconds = np.arange(0.0, SHOTS * SHOT_S, 5)
        states = rng.standard_normal((len(seconds), 384), np.float32)
        file(refs["text"]).write_bytes(FeatureRows(seconds, seconds + 1, unit(states)).to_bytes())
        if not (shared := root / f"prints-{origin_of(number) % PRINT_SETS}").exists():
            shared.write_bytes(prints(origin_of(number) % PRINT_SETS).to_bytes())
        os.link(shared, file(refs["prints"]))
        publisher.videos[video_id] = dict.fromkeys(tables.schemas["videos"].names) | {
            **{f"{task}_key": "0" for task in settings.models},
            "video_id": video_id, "uri": video_id, "status": "ok", "content_hash": content,
            "duration_s": SHOTS * SHOT_S, "prints_key": refs["prints"].key,
        }  # fmt: skip
        ranks = (100_000 ** rng.random((LINES, WORDS_A_LINE))).astype(int)
        lines_s = np.linspace(0, SHOTS * SHOT_S, LINES + 1).tolist()
        lines = {"start_s": lines_s[:-1], "end_s": lines_s[1:]}
        lines["text"] = [" ".join(f"w{rank}" for rank in line) for line in ranks.tolist()]
        scenes = {"start_s": edges_s[:-1:5].tolist(), "end_s": edges_s[5::5].tolist()}
        publisher.replace_rows(video_id, "sponsors", {"transcripts": lines})
        publisher.replace_rows(video_id, "scenes", {"segments": scenes})
        publisher.replace_rows(video_id, "repeats", {})
    publisher.finish()


def opened(root):
    from adpipe.pipelines.settle import settle
    from adpipe.stages.publish import Publisher
    from adpipe.store.location import Location
    from adpipe.tasks.tables import open_tables

    tables = open_tables(Location.of(root / "tables"))
    settings, marker = settle(tables, None, catalog=str(root / "videos"))
    settings.store.create()
    tables.remember(marker)
    return tables, settings, Publisher(tables, lambda: None)


def link_videos(root):
    """As the last step of `label` does. Prints the videos that have repeats."""
    from adpipe.stages.link import link
    from adpipe.store.index import CatalogIndex

    tables, settings, publisher = opened(root)
    link(settings, tables, publisher, [], CatalogIndex.of(settings.store, settings.catalog))
    publisher.finish()
    print(json.dumps(tables.read("repeats")["video_id"].unique().to_pylist()))


def ask(root):
    import adpipe

    tables = adpipe.Tables(root / "tables")
    tables.search("a first question")
    print(json.dumps([timed(tables.search, phrase)[0] for phrase in PHRASES]))


def main(root, count):
    def step(name, *arguments):
        code = f"from benchmarks.catalog_scale import *; {name}(Path({str(root)!r}), *{arguments})"
        return measure(sys.executable, "-c", code)

    def row(name, measured, seconds=None):
        return [name, f"{seconds or measured.seconds:.2f}", measured.peak_bytes >> 20]

    step("add_videos", 0, count)
    first = step("link_videos")
    step("add_videos", count, NIGHT)
    night, quiet = step("link_videos"), step("link_videos")
    commands = [measure(*ADPIPE, "search", root / "tables", text) for text in ("first", *PHRASES)][
        1:
    ]
    asked = step("ask")
    rows = [
        row(f"First link of {count:,} videos", first),
        row(f"Link of {NIGHT} more", night),
        row("Link of none", quiet),
        row(
            "Search as a command, median",
            commands[0],
            statistics.median(c.seconds for c in commands),
        ),
        row("Search from an open `Tables`, slowest", asked, max(json.loads(asked.output))),
    ]
    print(hardware())
    print_table(["Step", "Seconds", "Peak MB"], rows)
    copies = {n for n in range(count + NIGHT) if origin_of(n) != n}
    found = {int(Path(video_id).stem) for video_id in json.loads(night.output)}
    false = found - copies - set(map(origin_of, copies))
    print(
        f"Copies found: {len(copies & found):,} of {len(copies):,}. Other videos: {len(false):,}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=50_000)
    parser.add_argument("--scratch", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=given.scratch) as scratch:
        main(Path(scratch), given.videos)
