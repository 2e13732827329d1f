"""How well the starter sponsor model does, through the real label and evaluate pipelines.

    python -m benchmarks.accuracy DATA --only sponsors [--work DIR]

DATA holds sponsors/ and podcasts/. Features are kept in DIR, so a second run is quick.
"""

import csv
import json
import re
import tarfile
from itertools import pairwise
from pathlib import Path

import numpy as np

from adpipe.cli.text import print_table
from adpipe.media.captions import read_captions
from adpipe.metrics.timeline import Span, iou
from adpipe.pipelines.label import label
from adpipe.store.location import Location
from adpipe.tasks.scoring import scored_task
from adpipe.tasks.tables import open_tables

# A video that still says one of these with its marked read cut out probably has another read.
OTHER_READ = re.compile(
    r"sponsor|brought to you|made possible by"
    r"|(promo|offer|coupon|use) code|(%|percent) off|free trial"
)
SCORE_BINS = (0.01, 0.1, 0.3, 0.5, 0.7, 1.0)
LETTERS_A_SECOND = {"ko": 7}  # 15 for the others


def main(data, work):
    data, work = Path(data), Path(work)
    with tarfile.open(data / "sponsors/captions.tar.xz") as archive:
        members = (member for member in archive if "dev" in Path(member.name).parts)
        archive.extractall(work, members, filter="data")
    truth_file = data / "sponsors/dev.csv"
    with truth_file.open() as file:
        truth = {video: Span(float(start), float(end)) for video, start, end, _ in csv.reader(file)}

    tables = labelled(work / "dev", work)
    print_dev(scored_task("sponsors").evaluate(Location.of(truth_file), tables.root).scores)
    print_calibration(tables, truth)
    print_podcasts(data / "podcasts", work)
    print_false_alarms(work, truth)
    print_languages(work)


def labelled(catalog, work):
    out = Location.of(work / "tables" / catalog.name)
    places = {"catalog": str(catalog), "store": str(work / "store")}
    label(out, **places, tasks=["sponsors"], models=["starter"], runner="local", prune=True)
    return open_tables(out)


def print_dev(scores):
    ious = np.array(list(scores.iou_by_video.values()))
    samples = np.random.default_rng(0).choice(ious, (2000, len(ious)))
    rows = [
        [name, value, "{:.2f} to {:.2f}".format(*np.percentile(resampled, [2.5, 97.5]))]
        for name, value, resampled in (
            ("mean_iou", scores.mean_iou, samples.mean(1)),
            ("median_iou", scores.median_iou, np.median(samples, 1)),
        )
    ]
    rows += [
        [name, getattr(scores, name), ""] for name in ("span_f1", "span_precision", "span_recall")
    ]
    print_table([f"dev, {len(ious)} videos", "value", "95% by bootstrap"], rows)


def print_calibration(tables, truth):
    found = tables.read("sponsors").to_pylist()
    scores = np.array([row["score"] for row in found])
    right = np.array([iou(span_of(row), truth[row["video_id"]]) >= 0.5 for row in found])
    rows = []
    for low, high in pairwise(SCORE_BINS):
        if (held := (scores >= low) & (scores < high)).any():
            rows.append(
                [f"{low} to {high}", int(held.sum()), scores[held].mean(), right[held].mean()]
            )
    print_table(["dev, score", "candidates", "mean score", "share that match the mark"], rows)


def print_podcasts(folder, work):
    tables = labelled(folder, work)
    scores = scored_task("sponsors").evaluate(Location.of(folder / "truth.csv"), tables.root).scores
    row = ["all", scores.span_f1, scores.span_precision, scores.span_recall]
    print_table(["podcasts", "span_f1", "span_precision", "span_recall"], [row])


def print_false_alarms(work, truth):
    folder, suspect = work / "cut-out", set()
    for file in (work / "dev").iterdir():
        video = file.name.partition(".")[0]
        words = without(read_captions(file.read_bytes(), file.name), truth[video])
        write_captions(folder / f"{video}.en.json3", words)
        if OTHER_READ.search(" ".join(word for _, _, word in words).lower()):
            suspect.add(video)
    found = labelled(folder, work).read("sponsors").to_pylist()
    raised = {row["video_id"] for row in found if row["selected"]}
    groups = {"all": set(truth), "with no wording of another read": set(truth) - suspect}
    rows = [[n, len(v), len(v & raised), len(v & raised) / len(v)] for n, v in groups.items()]
    print_table(["dev, marked read cut out", "videos", "raise a span", "share"], rows)


def without(words, read):
    """Those after the read move up to close the gap."""
    kept = []
    for start_s, end_s, word in zip(words.start_s, words.end_s, words.words, strict=True):
        if end_s <= read.start_s or start_s >= read.end_s:
            shift_s = read.end_s - read.start_s if start_s >= read.end_s else 0
            kept.append((start_s - shift_s, end_s - shift_s, word))
    return kept


def print_languages(work):
    """For each language: two videos with a read among the talk, and one with the talk alone."""
    folder, truth = work / "languages", {}
    text = Path(__file__).with_name("sponsor_languages.txt").read_text("utf-8")
    for language, block in re.findall(r"^\[(\w+)\]\n([^\[]+)", text, re.MULTILINE):
        first, second, *talk = block.splitlines()
        scripts = {
            "a": [talk[0], first, *talk[1:]],
            "b": [*talk[:3], second, talk[3]],
            "clean": talk,
        }
        for name, script in scripts.items():
            rate = LETTERS_A_SECOND.get(language, 15)
            times_s = np.cumsum([0, *map(len, script)]) / rate
            cues = list(zip(times_s, times_s[1:], script, strict=False))
            write_captions(folder / f"{language}-{name}.{language}.json3", cues)
            truth[f"{language}-{name}"] = [Span(*cue[:2]) for cue in cues if cue[2] not in talk]
    found = [row for row in labelled(folder, work).read("sponsors").to_pylist() if row["selected"]]

    rows = []
    for language in dict.fromkeys(video.partition("-")[0] for video in truth):
        own = [row for row in found if row["video_id"].startswith(f"{language}-")]
        ious = [max((iou(span_of(r), t) for t in truth[r["video_id"]]), default=0) for r in own]
        right = [value for value in ious if value >= 0.5]
        rows.append([language, f"{len(right)} of 2", sum(right) / 2, len(ious) - len(right)])
    print_table(["model-written reads", "found", "mean IoU", "false spans"], rows)


def span_of(row):
    return Span(row["start_s"], row["end_s"])


def write_captions(file, cues):
    events = [
        {
            "tStartMs": round(1000 * a),
            "dDurationMs": round(1000 * (b - a)),
            "segs": [{"utf8": text}],
        }
        for a, b, text in cues
    ]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"events": events}))
