"""Both papers on the shared data: four structuring recipes, two ablations, two sponsor recipes.

    python -m benchmarks.papers DATA [--work DIR] [--only PART]... [--seed N] [--set KEY=VALUE]...

DATA holds ads/. Features and fits are kept in DIR, so a second run resumes. The structuring
recipes run at their defaults; `--seed` and `--set` are as for `adpipe train`.
It needs the extras [ocr] and [dev]: the OCR weights are those in the rapidocr wheel.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from adpipe.cli.progress import TrainProgress
from adpipe.cli.text import print_table
from adpipe.cli.train import print_ablation
from adpipe.pipelines.ablate import FEATURES, ablate
from adpipe.pipelines.train import train
from adpipe.pipelines.train_request import split_flags
from tests.ocr_models import build_ocr_models

RECIPES = ("boundary-tag", "segment-tag", "segment", "boundary-segment-tag")
FOLDS = 5


def frozen_recipes(request, settings):
    """The four recipes on resnet50 and length: five folds"""
    request = replace(request, pairs=[*request.pairs, "features=resnet50,length"], folds=FOLDS)
    print_recipes(request, settings, "cross_validation")


def recipes(request, settings):
    """The four recipes on the paper's features, both CNNs trained end to end: one split"""
    print_recipes(with_test_split(request, settings), settings, "test")


def frozen_ablations(request, settings):
    """The ablations over resnet50, inception and ocr: five folds"""
    print_ablations(replace(request, folds=FOLDS), settings, ["resnet50", "inception", "ocr"])


def ablations(request, settings):
    """The ablations over all five features, both CNNs trained end to end: one split"""
    print_ablations(with_test_split(request, settings), settings, FEATURES)


def print_ablations(request, settings, features):
    result = ablate(request, replace(settings, features=features), None, TrainProgress())
    print_ablation(asdict(result))


def print_recipes(request, settings, side):
    rows = []
    for recipe in RECIPES:
        out = None if request.folds else settings.store.root.parent / recipe
        progress = Endings()
        scores = train(replace(request, recipe=recipe, out=out), settings, None, progress)
        figures = [
            scores.metrics[side][key] for key in ("avg_map", "boundary_f1", "scene_f1", "score")
        ]
        rows.append([recipe, *figures, progress.summary()])
    print_table(["recipe", "avg mAP", "B-F1", "S-F1", "product", "new fits"], rows)


class Endings(TrainProgress):
    """Also notes how each fit ended. One that the store already had is not counted."""

    def __init__(self):
        super().__init__()
        self.fits = {}

    def epoch(self, name, schedule, history):
        super().epoch(name, schedule, history)
        self.fits[name] = (len(history), len(history) < schedule.epochs)

    def summary(self):
        if not self.fits:
            return "none"
        epochs, early = zip(*self.fits.values(), strict=True)
        return f"{sum(early)}/{len(early)} early, at {min(epochs)}-{max(epochs)}"


def with_test_split(request, settings):
    """Every third ad, in order of name, is held out."""
    truth = json.loads(request.truth[0].read())
    for name in sorted(truth)[2::3]:
        truth[name]["split"] = "test"
    file = settings.store.root.parent / "split-truth.json"
    file.write(json.dumps(truth).encode())
    return replace(request, truth=file)


def main():
    parts = {
        part.__name__.replace("_", "-"): part
        for part in (frozen_recipes, recipes, frozen_ablations, ablations)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "adpipe-papers"))
    parser.add_argument("--only", action="append", choices=[*parts, "sponsors"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    ads, work = arguments.data / "ads", arguments.work.resolve()
    request, settings = split_flags(
        recipe=RECIPES[0],
        catalog=ads / "videos",
        truth=ads / "truth.json",
        tags=ads / "label_id.txt",
        store=work / "store",
        pairs=arguments.set,
        seed=arguments.seed,
        runner="local",
    )

    for name in arguments.only or [*parts, "sponsors"]:
        if name == "sponsors":
            command = [sys.executable, "-m", "benchmarks.sponsor_paper", arguments.data]
            subprocess.run([*command, "--work", work / "sponsors"], check=True)
        else:
            print(f"## {parts[name].__doc__}\n{' '.join(request.pairs)}\n", flush=True)
            parts[name](request, replace(settings, ocr_models=str(ocr_models(work))))


def ocr_models(work):
    folder = work / "ocr-models"
    return folder if folder.is_dir() else build_ocr_models(folder)


if __name__ == "__main__":
    main()
