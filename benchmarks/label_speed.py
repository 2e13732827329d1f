"""Times the default `adpipe label`, beside an earlier release and the same models run plainly.

    python -m benchmarks.label_speed DATA [INPUT...] [--release DIR] [--plain] [--work DIR]

Inputs: clip, ads, 1080p, 720p, hour. DIR of `--release` is a checkout. Times are of the whole
command, with the weights prepared and the store empty. `--plain` runs plain_label.py on the ads.
Its Whisper decodes greedily, as adpipe's does.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pyarrow.parquet as pq
from rapidfuzz.distance import LCSseq

from adpipe.store.location import Location
from adpipe.tasks.scoring import scored_task
from benchmarks import footage
from benchmarks.measure import ADPIPE, hardware, measure, print_table


def rows_by_video(tables):
    """In the form that plain_label.py writes."""
    videos = defaultdict(lambda: defaultdict(list))
    for table in ("segments", "tags", "sponsors", "transcripts"):
        for row in pq.read_table(tables / table).to_pylist():
            videos[Path(row["video_id"]).name][table].append(row)
    return videos


def scene_score(videos, truth, scratch):
    def guess(segment, tags):
        own = [tag for tag in tags if tag["segment_index"] == segment["segment_index"]]
        return {
            "segment": [segment["start_s"], segment["end_s"]],
            "labels": [tag["tag"] for tag in own],
            "scores": [tag["score"] for tag in own],
        }

    submission = {
        name: {"result": [guess(segment, rows["tags"]) for segment in rows["segments"]]}
        for name, rows in videos.items()
    }
    files = Location.of(scratch / "truth.json"), Location.of(scratch / "submission.json")
    for file, content in zip(files, (truth, submission), strict=True):
        file.write(json.dumps(content).encode())
    return scored_task("scenes").evaluate(*files).scores.headline()["score"]


def word_agreement(ours, theirs):
    """The words that two sets of texts share in order, and how many each has."""
    pairs = [
        [re.findall(r"\w+", text.lower()) for text in pair]
        for pair in zip(ours, theirs, strict=True)
    ]
    shared = sum(LCSseq.similarity(*pair) for pair in pairs)
    return shared, *(sum(len(pair[side]) for pair in pairs) for side in (0, 1))


def print_agreement(ours, plain, truth, scratch):
    scores = [scene_score(videos, truth, scratch) for videos in (ours, plain)]
    print("Scene score: adpipe {:.3f}, plain {:.3f}".format(*scores))
    print("  The starter learned from these ads: compare the two, and quote neither as accuracy.")
    texts = [
        [" ".join(line["text"] for line in videos[name]["transcripts"]) for name in truth]
        for videos in (ours, plain)
    ]
    shared, our_words, plain_words = word_agreement(*texts)
    print(f"Words: adpipe {our_words}, plain {plain_words}, the same and in order {shared}")
    print("  The plain side also transcribes music, and has no guard against loops.")


def manifest_of(videos, work):
    (work / "videos.txt").write_text("\n".join(map(str, videos)))
    return work / "videos.txt"


INPUTS = {
    "clip": ("One 6 s clip", footage.clip),
    "ads": ("Twelve 720p ads", lambda data, work: manifest_of(footage.ads_at_720p(data), work)),
    "1080p": ("A lesson, 5 minutes, 1080p", footage.lesson),
    "720p": ("Television, 8.5 minutes, 720p", footage.television),
    "hour": ("The same for an hour", lambda *at: footage.looped(footage.television(*at), 7)),
}


def label(catalog, work, checkout=None):
    out = footage.fresh(work / "tables")
    flags = ("--out", out, "--device", "cpu", "--json")
    return measure(
        *ADPIPE, "label", catalog, *flags, folder=checkout, environment={"PYTHONPATH": ""}
    )


def compare(title, catalog, work, release):
    earlier = label(catalog, work, release) if release else None
    run = label(catalog, work)
    record = json.loads(run.output)
    print(title, record["stage_seconds"], f"{run.cpu_s:.1f} CPU s", flush=True)
    speed = record["media_seconds"] / run.seconds
    row = [title, f"{run.seconds:.1f}", f"{speed:.1f}", f"{run.busy:.0%}", run.peak_bytes >> 20]
    if earlier:
        row += [f"{earlier.seconds:.1f}", f"{earlier.seconds / run.seconds:.2f}"]
    return row


def compare_with_plain(data, work):
    ads, truth = footage.ads_at_720p(data), json.loads((data / "ads/truth.json").read_bytes())
    our_s, plain = label(manifest_of(ads, work), work).seconds, work / "plain.json"
    plain_s = measure(sys.executable, "-m", "benchmarks.plain_label", *ads, "--out", plain).seconds
    print(f"Seconds: adpipe {our_s:.1f}, plain {plain_s:.1f}. Ratio {plain_s / our_s:.2f}")
    results = rows_by_video(work / "tables"), json.loads(plain.read_text())
    print_agreement(*results, {ad.name: truth[ad.name] for ad in ads}, work)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("inputs", nargs="*", default=list(INPUTS))
    parser.add_argument("--release", type=Path)
    parser.add_argument("--plain", action="store_true")
    parser.add_argument("--work", type=Path, help="keep the videos that it makes here")
    given = parser.parse_args()
    print(hardware(), "\n")
    with tempfile.TemporaryDirectory() as scratch:
        data, work = given.data.resolve(), (given.work or Path(scratch)).resolve()
        for checkout in {None, given.release}:  # prepares the weights
            label(footage.clip(data, work), work, checkout)
        chosen = [INPUTS[name] for name in given.inputs]
        rows = [compare(title, make(data, work), work, given.release) for title, make in chosen]
        header = ["Input", "Seconds", "Times real time", "Cores busy", "MB"]
        print_table(header + ["Release, s", "Ratio"] * bool(given.release), rows)
        if given.plain:
            compare_with_plain(data, work)


if __name__ == "__main__":
    main()
