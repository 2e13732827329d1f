"""How well the recipe `scenes` does, cross-validated by video on the shared ads.

    python -m benchmarks.accuracy DATA --only scenes [--work DIR]

DATA holds ads/. Features and fits are kept in DIR, so a second run is quick.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from adpipe.cli.text import print_table
from adpipe.inputs.vocabulary import english_name
from adpipe.models.model import Model
from adpipe.models.scenes.pieces import FEATURES
from adpipe.pipelines.train import train
from adpipe.pipelines.train_request import split_flags
from adpipe.pipelines.training_set import catalog_and_truth, examples_of
from adpipe.recipes import scoring
from adpipe.recipes.scenes import recipe
from adpipe.training import splits
from adpipe.training.training import Training

FIGURES = ("avg_map", "boundary_f1", "scene_f1", "score")
FOLDS, SEEDS, FURTHER_SEEDS, PAPER_SEEDS = 5, range(5), range(3), range(2)
FURTHER_VIDEOS = 20
# Scaled down to suit one core.
PAPER = ("features=resnet50,inception,length", "hidden=32", "batch_size=16", "patience=5")


def main(data, work):
    ads = Path(data, "ads")
    request, settings = split_flags(
        recipe="scenes",
        catalog=ads / "videos",
        truth=ads / "truth.json",
        tags=ads / "label_id.txt",
        store=Path(work, "store"),
        folds=FOLDS,
        runner="local",
    )
    ours = cross_validate(request, settings, SEEDS)
    paper = cross_validate(
        replace(request, recipe="boundary-tag", pairs=PAPER), settings, PAPER_SEEDS
    )
    print_figures("recipe", {"scenes": ours, "boundary-tag": paper})
    print_figures("one fold alone", {"scenes": [fold for run in ours for fold in run["folds"]]})
    print_by_tag(ours)

    entries, truth = catalog_and_truth(request, settings)
    examples = examples_of(entries, truth, replace(settings, features=FEATURES))
    training = Training(
        recipe.model.settings(), examples, (), settings.store, truth.tags, pool=examples
    )
    trials = [further_videos(replace(training, seed=seed)) for seed in FURTHER_SEEDS]
    print_figures("model", {name: [trial[name] for trial in trials] for name in trials[0]})


def cross_validate(request, settings, seeds):
    results = (train(replace(request, seed=seed), settings) for seed in seeds)
    return [result.metrics["cross_validation"] for result in results]


def further_videos(training):
    """In each fold, a starter learns from all but twenty of the training videos."""

    def trained(examples, initial=None):
        result = recipe.train(replace(training, train=examples, initial=initial))
        return Model(training.settings, training.tags, result.weights, result.learned)

    predicted = {}
    for others, held in splits.folds(training.train, FOLDS, training.seed):
        rest, further = splits.hold_out(others, FURTHER_VIDEOS / len(others), training.seed)
        starter = trained(rest)
        models = {
            "the starter": starter,
            "twenty alone": trained(further),
            "with --init": trained(further, starter),
        }
        for name, model in models.items():
            predicted.setdefault(name, []).extend(
                scoring.predict("scenes", model, held, training.workers)
            )
    return {
        name: scoring.measure("scenes", rows, training.tags) for name, rows in predicted.items()
    }


def print_figures(heading, runs):
    def spread(values):
        return f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}"

    rows = [
        [name, len(each), *(spread([run[figure] for run in each]) for figure in FIGURES)]
        for name, each in runs.items()
    ]
    print_table([heading, "runs", *FIGURES], rows)


def print_by_tag(runs):
    columns = ("average_precision", "precision", "recall")
    rows = [
        [
            english_name(tag),
            first["true_count"],
            *(np.mean([run["by_tag"][tag][column] or 0.0 for run in runs]) for column in columns),
        ]
        for tag, first in runs[0]["by_tag"].items()
    ]
    print_table(["tag", "scenes", *columns], sorted(rows, key=lambda row: -row[2]))
