"""Times `adpipe evaluate` and `adpipe compare` on generated truth and predictions.

    python -m benchmarks.evaluate [--videos 5000] [--dump-rows 1000000]

Each video has 5 true scenes with 10 tags each, and 6 guessed scenes that score all 82 tags.
The SponsorBlock dump has 20 columns, like the real one. Times are of the whole command.
"""

import argparse
import json
import random
import tempfile
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

from benchmarks.measure import ADPIPE, measure

TAGS = [f"标签{number}" for number in range(82)]
DUMP_HEADER = (
    "videoID,startTime,endTime,votes,locked,incorrectVotes,UUID,userID,timeSubmitted,views,"
    "category,actionType,service,videoDuration,hidden,reputation,shadowHidden,hashedVideoID,"
    "userAgent,description\n"
)


def generate(root, videos, dump_rows):
    """Runs in a process of its own: a child's peak memory would start from this one's."""
    random.seed(0)
    truth, submission = {}, {}
    for number in range(videos):
        cuts = [round(8 * n + random.uniform(-3, 3), 2) for n in range(1, 5)]
        guesses = sorted([*(cut + random.gauss(0, 0.3) for cut in cuts), random.uniform(1, 39)])
        scenes = [
            {"segment": s, "labels": random.sample(TAGS, 10)} for s in pairwise([0, *cuts, 40])
        ]
        truth[f"{number}.mp4"] = {"annotations": scenes}
        submission[f"{number}.mp4"] = {"result": [*map(guessed, pairwise([0, *guesses, 40]))]}
    (root / "truth.json").write_text(json.dumps(truth, ensure_ascii=False), "utf-8")
    (root / "pred.json").write_text(json.dumps(submission, ensure_ascii=False), "utf-8")
    write_tables(root / "tables", submission)
    (root / "pred.csv").write_text("".join(f"v{n:010},10,40\n" for n in range(videos)))
    with (root / "dump.csv").open("w") as dump:
        dump.write(DUMP_HEADER)
        digest = "0" * 64
        rest = f"3,0,1,{digest},{digest},1604145774716,9,sponsor,skip,YouTube,900,0,0,0,{digest},,"
        dump.writelines(f"v{n:010},12.5,45.25,{rest}\n" for n in range(dump_rows))


def guessed(segment):
    return {"segment": segment, "labels": TAGS, "scores": [f"{random.random():.6f}" for _ in TAGS]}


def write_tables(root, submission):
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = [(name, row) for name, video in submission.items() for row in video["result"]]
    start_s, end_s = np.array([row["segment"] for _, row in rows]).T
    segments = pa.table(
        {"video_id": [name for name, _ in rows], "start_s": start_s, "end_s": end_s}
    )
    score = np.array([float(score) for _, row in rows for score in row["scores"]])
    tags = segments.take(np.arange(len(score)) // len(TAGS))
    for name, column in {"tag": TAGS * len(rows), "score": score, "selected": score > 0.9}.items():
        tags = tags.append_column(name, pa.array(column))
    videos = pa.table({"video_id": [*submission], "scenes_model": ["model"] * len(submission)})
    for name, table in {"videos": videos, "segments": segments, "tags": tags}.items():
        (root / name).mkdir(parents=True)
        pq.write_table(table, root / name / "part-00.parquet")


def print_row(root, arguments):
    run = measure(*ADPIPE, *arguments.split(), "--json", folder=root)
    print(f"| `{arguments}` | {run.seconds:.1f} | {run.cpu_s:.1f} | {run.peak_bytes >> 20} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=5000)
    parser.add_argument("--dump-rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        with get_context("spawn").Pool(1) as pool:
            pool.apply(generate, (root, arguments.videos, arguments.dump_rows))
        print("| Command | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
        print_row(root, "evaluate scenes --truth truth.json --pred pred.json")
        print_row(root, "evaluate scenes --truth truth.json --pred tables")
        print_row(root, "evaluate sponsors --truth dump.csv --pred pred.csv")
        print_row(root, "compare tables tables")


if __name__ == "__main__":
    main()
