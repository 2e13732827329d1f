"""How well own tags say which ads show a thing, and how often a search's first result shows it.

    python -m benchmarks.tags DATA [--work DIR] [--fit]

Features are kept in DIR, so a second run is quick. `--fit` makes the shipped reference again, and
prints the weights. It never reads things.txt.
"""

import argparse
import json
import tempfile
import tomllib
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

import adpipe
from adpipe.cli.text import print_table
from adpipe.metrics.ranking import mean_average_precision
from adpipe.models.scenes import matching
from adpipe.models.scenes.matching import Queries, Reference, embed_things
from adpipe.store.feature_rows import unit

DOUBTFUL = 0.5
RIDGE = 5  # times the phrases' mean variance: directions that vary less than this are left alone
SMOOTHING = 0.3  # of the weights, for cues of unit spread


def read(name):
    return tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))


def development_truth(videos):
    """Words, and (videos, words) of 0, 1 or DOUBTFUL; then words that no ad shows."""
    truth = read("tag_truth.toml")

    def shown(video, ads):
        return (video.stem in ads) + DOUBTFUL * (f"{video.stem}?" in ads)

    labels = [[shown(video, ads.split()) for ads in truth["shown"].values()] for video in videos]
    return list(truth["shown"]), np.array(labels), truth["absent"]


def make_reference(shots):
    """Every video counts alike."""
    things = embed_things([word for words in read("tag_phrases.toml").values() for word in words])
    phrase = things.mean(axis=0)
    centred = (things - phrase).sum(axis=1)
    variances, axes = np.linalg.eigh(np.cov(centred.T))
    sharpen = axes / np.sqrt(variances / variances.mean() + RIDGE) @ axes.T
    picture = np.mean([video.mean(axis=0) for video in shots], axis=0)
    return Reference(picture, phrase, unit(centred).mean(axis=0), sharpen.astype(np.float32))


def fitted(cues, labels):
    """Truth is of whole videos, so it is put on the shot that the weights so far like best."""
    names = list(cues[0])
    videos = [np.stack(np.broadcast_arrays(*video.values()), axis=-1) for video in cues]
    spreads = np.vstack(videos).std(axis=(0, 1))
    smoothing, truth = SMOOTHING * np.diag(spreads**2), labels.ravel()
    weights = 1e-3 * (np.array(names) == "match")
    for _ in range(4):
        best = [video[(video @ weights).argmax(axis=0), range(video.shape[1])] for video in videos]
        inputs = np.vstack(best)
        for _ in range(6):  # Newton's steps
            chances = matching.chance(inputs @ weights)
            slope = inputs.T @ (chances - truth) + smoothing @ weights
            curvature = inputs.T * chances * (1 - chances) @ inputs + smoothing
            weights = weights - np.linalg.solve(curvature, slope)
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def fit(videos, store):
    shots = [adpipe.features(store, video, "siglip").values for video in videos]
    reference = make_reference(shots)
    arrays = {name: array.astype(np.float16) for name, array in reference._asdict().items()}
    save_file(arrays, matching.REFERENCE_FILE)
    words, labels, absent = development_truth(videos)
    queries = Queries(embed_things(words + absent), reference)
    labels = np.pad(labels, ((0, 0), (0, len(absent))))
    print(fitted(list(map(queries.cues, shots)), labels))


def answers(tables, videos, words):
    """Each video's best score and whether any scene is selected, each (videos, words)."""
    scores, selected = np.zeros((2, len(videos), len(words)))
    names = [video.name for video in videos]
    for row in tables.table("tags").to_pylist():
        if row["tag"] in words:
            at = names.index(row["video_id"]), words.index(row["tag"])
            scores[at] = max(scores[at], row["score"])
            selected[at] = max(selected[at], row["selected"])
    return scores, selected > 0


def figures(labels, scores, selected):
    sure = labels != DOUBTFUL
    true, chosen = labels == 1, selected & sure
    right = (true & chosen).sum()
    ranking = mean_average_precision(true, np.where(sure, scores, -1))
    f1 = 2 * right / (true.sum() + chosen.sum())
    return [labels.shape[1], f1, right / chosen.sum(), right / true.sum(), ranking]


def first_results_right(tables, things, content):
    """The share of things that are marked within so many seconds of a search's first result."""
    firsts = {thing: tables.search(thing, limit=1)[0] for thing in things}

    def is_right(thing, slack_s):
        first = firsts[thing]
        marks_s = content[first.video_id]["things"].get(thing, ())
        return any(first.start_s - slack_s <= at_s <= first.end_s + slack_s for at_s in marks_s)

    return {slack_s: np.mean([is_right(t, slack_s) for t in things]) for slack_s in (0, 1)}


def main(data, work, refit):
    folder, store = data / "ads/videos", work / "store"
    videos = sorted(folder.iterdir())
    words, labels, absent = development_truth(videos)

    def label(tags):
        flags = {"store": store, "tasks": "scenes", "runner": "local", "redo": True}
        return adpipe.label_catalog(folder, work / "tag-tables", tags=tags, **flags)

    if refit:
        label(words)
        fit(videos, store)
        return
    things = (data / "ads/things.txt").read_text("utf-8").splitlines()
    content = json.loads((data / "ads/content.json").read_text("utf-8"))
    shown = np.array([[t in content[video.name]["things"] for t in things] for video in videos])
    tables = label([*things, *words, *absent])
    rows = [
        ["things.txt", *figures(shown, *answers(tables, videos, things))],
        ["development", *figures(labels, *answers(tables, videos, words))],
    ]
    print_table(["words", "count", "F1", "precision", "recall", "mAP"], rows)
    false = answers(tables, videos, absent)[1]
    print(f"Absent tags: {false.any(axis=0).sum()} of {len(absent)} are selected somewhere,")
    print(f"  in {false.sum()} of {false.size} pairs of a tag and an ad")
    default = {"store": store, "runner": "local", "redo": True}
    searched = adpipe.label_catalog(folder, work / "search-tables", **default)
    for slack_s, share in first_results_right(searched, things, content).items():
        print(f"A search's first result is within {slack_s} s of a mark: {share:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.data, arguments.work or Path(scratch), arguments.fit)
