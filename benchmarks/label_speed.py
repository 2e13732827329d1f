"""Times the default `adpipe label` of 720p ads beside the same models run plainly.

    python -m benchmarks.label_speed DATA [--limit N] [--beams 1]

DATA holds ads/speed.txt and ads/truth.json. Times are of the whole command, with the weights
prepared and the store empty. plain_label.py is the other side. Its Whisper decodes greedily, as
adpipe's does; `--beams 5` gives the pipeline's own default, which is several times slower.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import av
import pyarrow.parquet as pq
from rapidfuzz.distance import LCSseq

from adpipe.encoders import with_upstreams
from adpipe.pipelines.extract import default_features
from adpipe.runners.machine import usable_cores
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.location import Location
from adpipe.tasks.scoring import scored_task
from benchmarks.measure import ADPIPE, measure


def ads_at_720p(data):
    def height(path):
        with av.open(str(path)) as container:
            return container.streams.video[0].height

    paths = [data / "ads" / line for line in (data / "ads/speed.txt").read_text().split()]
    return [path.resolve() for path in paths if height(path) == 720]


def prepare_weights():
    for feature in with_upstreams(default_features(), Settings()):
        feature.prepare(Device())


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


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", type=int, help="only this many ads")
    parser.add_argument("--beams", type=int, default=1, help="for the plain side's Whisper")
    arguments = parser.parse_args()
    ads = ads_at_720p(arguments.data)[: arguments.limit]
    truth = json.loads((arguments.data / "ads/truth.json").read_bytes())
    prepare_weights()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        manifest, tables, plain = scratch / "ads.txt", scratch / "tables", scratch / "plain.json"
        manifest.write_text("\n".join(map(str, ads)))
        our_s = measure(*ADPIPE, "label", manifest, "--out", tables, "--device", "cpu").seconds
        plain_s = measure(
            sys.executable,
            "-m",
            "benchmarks.plain_label",
            *ads,
            "--out",
            plain,
            "--beams",
            arguments.beams,
        ).seconds
        video_s = sum(pq.read_table(tables / "videos")["duration_s"].to_pylist())
        print(f"{len(ads)} ads, {video_s:.0f} s of video, {usable_cores()} cores")
        print(f"Seconds: adpipe {our_s:.1f}, plain {plain_s:.1f}. Ratio {plain_s / our_s:.2f}")
        results = rows_by_video(tables), json.loads(plain.read_text())
        print_agreement(*results, {ad.name: truth[ad.name] for ad in ads}, scratch)


if __name__ == "__main__":
    main()
