"""How well programmes are cut into scenes, leaving each video out in turn; and the weights to ship.

    python -m benchmarks.programmes DATA [--work DIR]

DATA holds programmes/. The truth, `programme_scenes.csv`, is model-labelled. A boundary that a
title or a transition covers is a range there. Features are kept in DIR, so a second run is quick.
"""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from adpipe.cli.text import print_table
from adpipe.models.model import load_model
from adpipe.models.scenes.pieces import Pieces
from adpipe.models.scenes.predictor import predictor
from adpipe.models.scenes.programme_cues import find_openings
from adpipe.models.scenes.programmes import LEARNED
from adpipe.recipes.scenes.programmes import TOLERANCE_S, Lesson, fit_weights
from adpipe.runtimes.network import Device
from adpipe.store.models import starter_model
from benchmarks.broadcasts import features_in
from benchmarks.train_commercials import run

WORDS = ("transcript", "text")
# Round figures. Those of place are near a fit to the shared ads at a third of their speed, and a
# heading, a slide or a subject is enough by itself.
PRIOR = {
    "bias": -6, "short": -1, "cut": 1.5, "apart": 0.5, "stands out": 0.5, "held": 1, "drift": 1.5,
    "heading": 6, "pause": 2, "beside a title": 0, "slide": 7, "subject": 6,
}  # fmt: skip


def read_truth():
    truth = {}
    with Path(__file__).with_name("programme_scenes.csv").open() as file:
        for name, *range_s in list(csv.reader(file))[1:]:
            truth.setdefault(name, []).extend([tuple(map(float, range_s))] if range_s[0] else [])
    return truth


def matched(times_s, ranges_s):
    """For each range that has a time within reach, the place of the nearest one that is free."""
    taken = []
    for from_s, to_s in ranges_s:
        misses_s = np.maximum(from_s - times_s, times_s - to_s).clip(0)
        misses_s[taken] = np.inf
        if misses_s.min(initial=np.inf) <= TOLERANCE_S:
            taken.append(misses_s.argmin())
    return taken


def lesson(features, ranges_s):
    openings = find_openings(Pieces.of(features), features)
    marks = np.full(len(openings.edges_s) - 2, -1)
    marks[matched(openings.edges_s[1:-1], ranges_s)] = 1
    return Lesson(openings, marks)


def report(videos):
    truth, starter = read_truth(), load_model(starter_model("scenes"))
    lessons = {name: lesson(videos[name], ranges_s) for name, ranges_s in truth.items()}
    as_ads = replace(starter, settings=starter.settings.model_copy(update={"programmes": False}))
    counts = []
    for name, features in videos.items():
        others = [one for other, one in lessons.items() if other != name]
        model = replace(starter, learned={LEARNED: fit_weights(others, PRIOR, firmness=1)})
        pictures = {feature: rows for feature, rows in features.items() if feature not in WORDS}
        counts.append([len(truth[name])])
        for cutter, given in ((model, features), (model, pictures), (as_ads, pictures)):
            found_s = predictor(cutter, Device())(given).start_s[1:]
            counts[-1] += [len(found_s), len(matched(found_s, truth[name]))]
    true, *totals = np.sum(counts, axis=0).tolist()
    f1 = [cell for n in (0, 2, 4) for cell in (2 * totals[n + 1] / (true + totals[n]), "")]
    rows = [[name, *row] for name, row in zip(videos, counts, strict=True)]
    header = ["Video", "True", "Found", "Right", "No words", "Right", "Cut as ads", "Right"]
    print_table(header, [*rows, ["All", true, *totals], ["Boundary F1", "", *f1]])
    print("WEIGHTS =", fit_weights([*lessons.values()], PRIOR, firmness=1))


def main(data, work):
    report(features_in(Path(data, "programmes", "videos"), work, WORDS))


if __name__ == "__main__":
    run(main, __doc__)
