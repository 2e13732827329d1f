"""How well the starter sponsor model does, through the real label and evaluate pipelines.

    python -m benchmarks.accuracy DATA --only sponsors [--work DIR]

DATA holds sponsors/, shows/, podcasts/, chinese/ and meetings/. Features are kept in DIR, so a
second run is quick.
"""

import json
import re
import tarfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np

from adpipe.cli.text import print_table
from adpipe.inputs.truth_files import read_truth
from adpipe.metrics.sponsors import SPAN_IOU
from adpipe.metrics.timeline import Span, iou
from adpipe.pipelines.label import label
from adpipe.store.location import Location
from adpipe.tasks.scoring import scored_task
from adpipe.tasks.tables import open_tables

OTHER_SETS = (  # name, folder, target
    ("shows", "shows/captions", 0.8),
    ("podcasts", "podcasts", 0.85),
    ("chinese", "chinese/captions", 0.65),
)
SCORE_BINS = (0.01, 0.1, 0.3, 0.5, 0.7, 1.0)
LETTERS_A_SECOND = {"ko": 7}  # 15 for the others


def main(data, work):
    data, work = Path(data), Path(work)
    print_spoken(data, work)
    tables = open_tables(Location.of(work / "tables/dev"))
    print_dev(scores_of(tables, data / "sponsors/dev.csv"))
    print_calibration(tables, truth_in(data / "sponsors/promotions-dev.csv"))
    print_languages(work)


def print_spoken(data, work):
    print_table(["measured on", "value", "target", "detail"], spoken_rows(data, work))


def spoken_rows(data, work):
    """How well promotions are found in words. Leaves the tables of `dev` in work/tables/dev."""
    with tarfile.open(data / "sponsors/captions.tar.xz") as archive:
        members = (member for member in archive if "dev" in Path(member.name).parts)
        archive.extractall(work, members, filter="data")
    dev, truth_file = labelled(work / "dev", work, "dev"), data / "sponsors/promotions-dev.csv"
    own = scored_task("promotions").evaluate(Location.of(truth_file), dev.root).scores.span_f1
    rows = [
        f1_row("Paid breaks in promotions-dev", dev, truth_file, 0.9),
        ["Self-promotion there: span F1", own["selfpromo"], 0.65, ""],
        marks_row(dev, truth_in(data / "sponsors/dev.csv")),
    ]
    for name, folder, target in OTHER_SETS:
        tables = labelled(data / folder, work, name)
        rows.append(f1_row(name, tables, data / name / "truth.csv", target))
    false = selected(labelled(data / "meetings", work, "meetings"), "promotions")
    return [*rows, ["meetings: false spans", len(false), "at most 1", ""]]


def f1_row(name, tables, truth_file, target):
    scores = scores_of(tables, truth_file)
    detail = f"precision {scores.span_precision or 0:.2f}, recall {scores.span_recall:.2f}"
    return [f"{name}: span F1", scores.span_f1, target, detail]


def marks_row(tables, marks):
    """A selected row of either category, or a whole paid break, may match a mark."""
    found = defaultdict(list)
    for row in selected(tables, "promotions") + selected(tables, "sponsors"):
        found[row["video_id"]].append(span_of(row))
    matched = [is_among(mark, found[video]) for video, spans in marks.items() for mark in spans]
    detail = f"{sum(matched)} of {len(matched)}"
    return ["SponsorBlock's marks in dev that are matched", np.mean(matched), 0.75, detail]


def truth_in(file):
    truth = read_truth(Location.of(file), "sponsors")
    return {name: video.sponsors for name, video in truth.videos.items()}


def scores_of(tables, truth_file):
    return scored_task("sponsors").evaluate(Location.of(truth_file), tables.root).scores


def selected(tables, name):
    return [row for row in tables.read(name).to_pylist() if row["selected"]]


def is_among(span, others):
    return any(iou(span, other) >= SPAN_IOU for other in others)


def labelled(catalog, work, name):
    out = Location.of(work / "tables" / name)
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
    print_table([f"SponsorBlock's marks, {len(ious)} videos", "value", "95% by bootstrap"], rows)


def print_calibration(tables, truth):
    found = tables.read("sponsors").to_pylist()
    scores = np.array([row["score"] for row in found])
    right = np.array([is_among(span_of(row), truth[row["video_id"]]) for row in found])
    rows = []
    for low, high in pairwise(SCORE_BINS):
        if (held := (scores >= low) & (scores < high)).any():
            rows.append(
                [f"{low} to {high}", int(held.sum()), scores[held].mean(), right[held].mean()]
            )
    print_table(["dev, score", "candidates", "mean score", "share that match a paid break"], rows)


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
    found = selected(labelled(folder, work, "languages"), "sponsors")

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
