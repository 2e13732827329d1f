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
from dataclasses import replace
from pathlib import Path

from adpipe.cli.ablate import print_tables
from adpipe.cli.text_tables import print_table
from adpipe.cli.train_progress import TrainProgress
from adpipe.encoders.feature import FeatureSettings
from adpipe.pipelines.ablate import FEATURES, ablate
from adpipe.pipelines.options import RunOptions
from adpipe.pipelines.train import train
from adpipe.pipelines.train_request import TrainRequest
from adpipe.store.features import FeatureStore
from adpipe.store.location import Location
from tests.ocr_models import build_ocr_models

RECIPES = ("boundary-tag", "segment-tag", "segment", "boundary-segment-tag")
FOLDS = 5


def frozen_recipes(request, options):
    """The four recipes on resnet50 and length: five folds"""
    settings = [*request.settings, "features=resnet50,length"]
    request = replace(request, settings=settings, folds=FOLDS)
    print_recipes(request, options, "cross_validation")


def recipes(request, options):
    """The four recipes on the paper's features, both CNNs trained end to end: one split"""
    print_recipes(with_test_split(request), options, "test")


def frozen_ablations(request, options):
    """The ablations over resnet50, inception and ocr: five folds"""
    request = replace(request, folds=FOLDS)
    print_tables(ablate(request, ["resnet50", "inception", "ocr"], options, None, TrainProgress()))


def ablations(request, options):
    """The ablations over all five features, both CNNs trained end to end: one split"""
    print_tables(ablate(with_test_split(request), FEATURES, options, None, TrainProgress()))


def print_recipes(request, options, side):
    rows = []
    for recipe in RECIPES:
        out = None if request.folds else request.store.root.parent / recipe
        progress = Endings()
        scores = train(replace(request, recipe=recipe, out=out), options, None, progress)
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


def with_test_split(request):
    """Every third ad, in order of name, is held out."""
    truth = json.loads(request.truth.read())
    for name in sorted(truth)[2::3]:
        truth[name]["split"] = "test"
    file = request.store.root.parent / "split-truth.json"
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
    ads, work = Location.of(arguments.data / "ads"), arguments.work.resolve()
    request = TrainRequest(
        RECIPES[0], ads / "videos", ads / "truth.json", FeatureStore(Location.of(work / "store")),
        out=None, tags=ads / "label_id.txt", settings=arguments.set, seed=arguments.seed,
    )  # fmt: skip

    for name in arguments.only or [*parts, "sponsors"]:
        if name == "sponsors":
            command = [sys.executable, "-m", "benchmarks.sponsor_paper", arguments.data]
            subprocess.run([*command, "--work", work / "sponsors"], check=True)
        else:
            print(f"## {parts[name].__doc__}\n{' '.join(request.settings)}\n", flush=True)
            settings = FeatureSettings(ocr_models=str(ocr_models(work)))
            parts[name](request, RunOptions(settings, runner="local"))


def ocr_models(work):
    folder = work / "ocr-models"
    return folder if folder.is_dir() else build_ocr_models(folder)


if __name__ == "__main__":
    main()
