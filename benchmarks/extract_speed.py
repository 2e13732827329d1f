"""`adpipe extract` beside the straightforward pipeline: whole commands, and the same features.

python -m benchmarks.extract_speed MANIFEST [--work DIR] [--truth FILE] [--chart docs/speed.svg]
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import adpipe
from adpipe.inputs.catalogs import list_catalog
from adpipe.settings import Settings
from adpipe.stages.keys import Sources, keys_of
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureStore
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from benchmarks.measure import ADPIPE, hardware, measure, print_table

FEATURES = "resnet50,inception,image,mel"
SAME_CUT_S = 0.02  # under a frame
BASELINE = "straightforward"


def time_all(manifest: Path, videos: list[Path], work: Path) -> dict[str, float]:
    measure(*ADPIPE, "fetch", "--features", FEATURES)
    plain = (sys.executable, "-m", "benchmarks.straightforward")
    # Compiling, like preparing weights, happens once and is cached: it is not timed.
    measure(*plain, work / "warm", min(videos, key=lambda video: video.stat().st_size), "--tuned")
    extract = (*ADPIPE, "extract", manifest, "--features", FEATURES, "--json", "--store")
    commands = {
        BASELINE: (*plain, work / "plain", *videos),
        "channels-last, torch.compile": (*plain, work / "tuned", *videos, "--tuned"),
        "adpipe, on Ray": (*extract, work / "ray", "--runner", "ray"),
        "adpipe, without Ray": (*extract, work / "local", "--runner", "local"),
        "decoding alone": (*plain, work / "warm", *videos, "--decode-only"),
    }
    for store in ("ray", "local"):
        shutil.rmtree(work / store, ignore_errors=True)
    runs = {name: measure(*command) for name, command in commands.items()}
    rows = [
        [
            name,
            f"{run.seconds:.1f}",
            f"{runs[BASELINE].seconds / run.seconds:.1f}",
            f"{run.busy:.0%}",
        ]
        for name, run in runs.items()
    ]
    print_table(["Pipeline", "Seconds", "Ratio", "Cores busy"], rows)
    record = json.loads(runs["adpipe, on Ray"].output)
    print(f"{record['done']} videos, {record['media_seconds']:.0f} s: {record['stage_seconds']}\n")
    return {name: run.seconds for name, run in runs.items()}


def compare(videos: list[Path], work: Path) -> None:
    """Each straightforward shot against the one of ours that overlaps it most."""
    found, our_cuts = [], 0
    cosines: dict[str, list[float]] = {"resnet50": [], "inception": []}
    for video in videos:
        plain = np.load(work / "plain" / f"{video.name}.npz")
        start_s, end_s = plain["times"].T
        for name, values in cosines.items():
            ours = adpipe.features(work / "ray", video, name)
            overlap = np.minimum(end_s[:, None], ours.end_s) - np.maximum(
                start_s[:, None], ours.start_s
            )
            pairs = zip(plain[name], ours.values[overlap.argmax(axis=1)], strict=True)
            values += [a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs]
        found += [np.abs(ours.start_s - cut).min() < SAME_CUT_S for cut in start_s[1:]]
        our_cuts += len(ours) - 1
    print(f"Cuts found at the same frame: {np.mean(found):.1%} of {len(found)} (ours: {our_cuts})")
    print("Mean cosine:", {name: round(float(np.mean(v)), 4) for name, v in cosines.items()})


def train_on_both(videos: list[Path], truth: Path, work: Path) -> None:
    """One recipe on our features, and on a copy of the store with the straightforward ones."""
    shutil.copytree(work / "ray", work / "swapped", dirs_exist_ok=True)
    store, names = FeatureStore(Location.of(work / "swapped")), ["resnet50", "inception"]
    for video in videos:
        plain, known = (
            np.load(work / "plain" / f"{video.name}.npz"),
            CatalogIndex.find(store, Location.of(video).stat()),
        )
        for name, ref in keys_of(Settings()).refs(names, Sources(known)).items():
            values = (
                plain[name].astype("f2") if name in names else np.zeros((len(plain["times"]), 0))
            )
            store.write(ref, FeatureRows(*plain["times"].T, values))
    manifest = work / "named.csv"
    manifest.write_text("id,uri\n" + "".join(f"{video.name},{video}\n" for video in videos))
    train = (*ADPIPE, "train", "boundary-tag", manifest, "--truth", truth, "--folds", 5, "--json")
    settings = ("--set", f"features={','.join(names)},length", "--set", "hidden=32")
    for name, folder in (("adpipe", "ray"), (BASELINE, "swapped")):
        run = measure(*train, *settings, "--store", work / folder, "--out", work / "model")
        scores = json.loads(run.output)["cross_validation"]
        print(name, {key: value for key, value in scores.items() if "tag" not in key})


def draw(seconds: dict[str, float], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7, 2.4), layout="constrained")
    colours = ["#2563eb" if name.startswith("adpipe") else "#a8b0bd" for name in seconds]
    bars = axes.barh(list(seconds), list(seconds.values()), color=colours)
    labels = [f"{s:.0f} s, {seconds[BASELINE] / s:.1f}×" for s in seconds.values()]
    axes.bar_label(bars, labels, padding=4)
    axes.invert_yaxis()
    axes.set(
        xlim=(0, 1.2 * max(seconds.values())), xticks=[], title=f"extract --features {FEATURES}"
    )
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--work", type=Path, help="keep the features here")
    parser.add_argument("--truth", type=Path, help="also train a recipe on both sets of features")
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    paths = [Path(entry.uri) for entry in list_catalog(Location.of(arguments.manifest)).entries]
    print(hardware(), "\n")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.work or Path(scratch)
        times = time_all(arguments.manifest, paths, folder)
        compare(paths, folder)
        if arguments.truth:
            train_on_both(paths, arguments.truth, folder)
    if arguments.chart:
        draw(times, arguments.chart)
