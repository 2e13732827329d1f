"""Every figure of promotions: finding them in words and in pictures, and naming their advertisers.

    python -m benchmarks.promotions DATA [--work DIR] [--ocr]

Features are kept in DIR, so a second run is quick. `--ocr` adds the figures with text on screen.
"""

import argparse
import tempfile
from pathlib import Path

from adpipe.cli.text import print_table
from adpipe.inputs.truth_files import read_truth
from adpipe.store.location import Location
from adpipe.tasks.scoring import scored_task
from adpipe.tasks.sponsors.wording import letters_of
from benchmarks import commercials, logos, sponsor_accuracy


def true_brands(file):
    videos = read_truth(Location.of(file), "sponsors").videos.values()
    return [letters_of(ad.brand) for video in videos for ad in video.promotions or () if ad.brand]


def naming_rows(data, tables):
    """On the spans that were found, not the true ones."""
    train, dev = (data / f"sponsors/promotions-{part}.csv" for part in ("train", "dev"))
    scores = scored_task("promotions").evaluate(Location.of(dev), Location.of(tables)).scores
    known = set(true_brands(train))
    new = sum(brand not in known for brand in true_brands(dev))
    missed = sum(letters_of(brand) not in known for _, _, brand, _ in scores.missed_brands)
    return [
        ["Brand named, of dev's paid ads", scores.brand],
        [f"Of the {new} whose brand is not in train", 1 - missed / new],
        ["Named brands that are right", scores.brand_precision],
        ["Code", scores.code],
        ["Address", scores.url],
    ]


def main(data, work, ocr, **flags):
    rows = [
        [name, f"{value:.2f} ({detail})" if detail else value]
        for name, value, _, detail in sponsor_accuracy.spoken_rows(data, work)
    ]
    rows += naming_rows(data, work / "tables/dev")
    rows += commercials.rows(data, work)
    rows += logos.rows(data, work / "store", ocr, **flags)
    rounded = [[name, round(v, 3) if isinstance(v, float) else v] for name, v in rows]
    print_table(["Measured on", "Figure"], rounded)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--ocr", action="store_true")
    for flag in ("--ocr-models", "--text-model"):
        parser.add_argument(flag, help="as for `adpipe extract`")
    given = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch:
        main(given.pop("data").resolve(), (given.pop("work") or Path(scratch)).resolve(), **given)
