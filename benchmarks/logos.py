"""How often the shared ads' advertisers are named, and which brands are seen in programmes.

    python -m benchmarks.logos DATA [--work DIR] [--ocr] [--fit]
    python -m benchmarks.logos --embed

DATA holds ads/ and programmes/. Each ad is named by weights that were fitted without its
advertiser's ads. `--fit` prints the weights that ship, from all of them, and needs `--ocr`.
`--embed` brings the shipped embeddings up to date with the gazetteer; for new phrases, delete
their file first.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from scipy import optimize

from adpipe.encoders.closing import becomes_a_card
from adpipe.inputs.catalogs import list_catalog
from adpipe.pipelines.extract import stored_videos
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows
from adpipe.tasks.sponsors.brands import Brands
from adpipe.tasks.sponsors.gazetteer import shipped_advertisers
from adpipe.tasks.sponsors.logos import (
    EMBEDDINGS_FILE,
    Logos,
    Weights,
    embed_brands,
    pictures_of,
    shipped_embeddings,
)
from benchmarks.measure import print_table

FOLDS = 5
RIDGE = 0.1
ALONE = ("siglip", "transcript", "closing", "colours")


class Ad(NamedTuple):
    features: dict
    truth: list[str]  # the advertiser, and other right names; none if it shows no name


def embed():
    rows = dict(shipped_embeddings()) if EMBEDDINGS_FILE.exists() else {}
    names = [advertiser.name for advertiser in shipped_advertisers()]
    new = [name for name in names if name not in rows]
    rows |= zip(new, embed_brands(new), strict=True)
    save_embeddings(names, np.array([rows[name] for name in names], np.float32))


def save_embeddings(names, rows):
    small = np.round(127 * rows / np.abs(rows).max(axis=1, keepdims=True)).astype(np.int8)
    metadata = {"names": json.dumps(names, ensure_ascii=False)}
    EMBEDDINGS_FILE.write_bytes(safetensors.numpy.save({"phrases": small}, metadata))


def features_of(folder, store, names, **flags):
    settings = Settings.of(catalog=folder, store=store, features=names, runner="local", **flags)
    videos = stored_videos(list_catalog(settings.catalog).entries, settings)
    return {key: {name: video.read(name) for name in names} for key, video in videos.items()}


def read_ads(data, store, ocr, **flags):
    names = [*ALONE, *["ocr"] * ocr]
    features = features_of(data / "ads/videos", store, names, **flags)
    content = json.loads((data / "ads/content.json").read_text("utf-8"))
    return [
        Ad(features[key], [truth["brand"], *truth["also"]] if truth["brand"] else [])
        for key, truth in content.items()
    ]


def alone(ad):
    return ad._replace(features={name: ad.features[name] for name in ALONE})


def in_a_break(ad):
    """There its last frame is embedded only if it is a card, which `colours` shows roughly."""
    shots, closing, colours = (ad.features[name] for name in ("siglip", "closing", "colours"))
    start_s, end_s = shots.start_s[-1], shots.end_s[-1]
    middle = colours.values[np.searchsorted(colours.end_s, (start_s + end_s) / 2)]
    if not becomes_a_card(middle, colours.values[-1], end_s - start_s):
        closing = FeatureRows(closing.start_s[:-1], closing.end_s[:-1], closing.values[:-1])
    return ad._replace(features=alone(ad).features | {"closing": closing})


def is_right(brands, name, truth):
    return brands.brand_key(name) in map(brands.brand_key, truth)


def signs(brands, logos, features):
    """The arguments of `Logos.advertiser` for a video that is one ad."""
    transcript, screen = features["transcript"], features.get("ocr")
    said = brands.video(transcript.text)
    lines = "\n".join(screen.text).splitlines() if screen else []
    mentions = [(m.brand, transcript.start_s[m.first], m.score) for m in said.mentions()]
    offer = said.offer(slice(0, len(transcript)), lines)
    return 0.0, features["siglip"].end_s[-1], logos.seen(features), mentions, offer


def regression(cases):
    """Logistic, from pairs of cues and whether the name was right."""
    names = sorted({name for cues, _ in cases for name in cues})
    x = np.array([[cues.get(name, 0.0) for name in names] for cues, _ in cases])
    y = np.array([right for _, right in cases], float)
    ridge = RIDGE * np.array([name != "bias" for name in names])

    def loss(w):
        logits = x @ w
        errors = np.exp(-np.logaddexp(0, -logits)) - y
        value = (np.logaddexp(0, logits) - y * logits).sum() + ridge @ w**2
        return value, x.T @ errors + 2 * ridge * w

    best = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B")
    return dict(zip(names, best.x.round(2).tolist(), strict=True))


def fit(brands, ads):
    """One set of weights serves whichever features are stored, so it learns each ad every way."""
    logos = Logos(brands)
    shot = regression(
        [
            (cues, is_right(brands, name, ad.truth))
            for ad in ads
            for names in logos.shot_cues(pictures_of(ad.features))
            for name, cues in names.items()
        ]
    )
    logos = Logos(brands, weights=Weights(shot, {}))
    plain = [*map(in_a_break, ads), *map(alone, ads)]
    cases = [
        (cues, is_right(brands, name, ad.truth))
        for ad in [*plain, *(ad for ad in ads if "ocr" in ad.features)]
        for name, cues in logos.ad_cues(*signs(brands, logos, ad.features)).items()
    ]
    return Weights(shot, regression(cases))


def held_out(brands, ads):
    """Each ad, with a `Logos` that was fitted without its advertiser."""
    advertisers = sorted({tuple(ad.truth[:1]) for ad in ads})
    for fold in range(FOLDS):
        apart = advertisers[fold::FOLDS]
        weights = fit(brands, [ad for ad in ads if tuple(ad.truth[:1]) not in apart])
        logos = Logos(brands, weights=weights)
        yield from ((ad, logos) for ad in ads if tuple(ad.truth[:1]) in apart)


def naming_rows(title, brands, pairs):
    named = [
        (logos.advertiser(*signs(brands, logos, ad.features), by_words=False)[0], ad.truth)
        for ad, logos in pairs
    ]
    right = sum(is_right(brands, name, truth) for name, truth in named if name)
    given, known = (sum(map(bool, column)) for column in zip(*named, strict=True))
    return [
        [f"Shared ads: advertiser named{title}", f"{right / known:.2f} ({right} of {known})"],
        [f"Of those names, right{title}", f"{right / max(given, 1):.2f} ({right} of {given})"],
    ]


def rows(data, store, ocr=False, **flags):
    """The table's rows. `flags` are those of `extract`, such as `ocr_models`."""
    brands = Brands()
    pairs = list(held_out(brands, read_ads(data, store, ocr, **flags)))
    table = []
    for title, shown in (("", alone), (", as inside a broadcast", in_a_break)):
        table += naming_rows(title, brands, [(shown(ad), logos) for ad, logos in pairs])
    if ocr:
        table += naming_rows(", with `ocr`", brands, pairs)
    logos, programmes = Logos(brands), features_of(data / "programmes/videos", store, ["siglip"])
    seen = {s.brand for video in programmes.values() for s in logos.seen(video) if s.selected}
    return [*table, ["Logos selected in programmes", ", ".join(sorted(seen)) or "none"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--work", type=Path)
    for flag in ("--ocr", "--fit", "--embed"):
        parser.add_argument(flag, action="store_true")
    for flag in ("--ocr-models", "--text-model"):
        parser.add_argument(flag, help="as for `adpipe extract`")
    given = parser.parse_args()
    if given.embed:
        return embed()
    if not given.data or (given.fit and not given.ocr):
        parser.error("give DATA, and --ocr with --fit")
    flags = {"ocr_models": given.ocr_models, "text_model": given.text_model}
    with tempfile.TemporaryDirectory() as scratch:
        arguments = given.data.resolve(), Path(given.work or scratch, "store"), given.ocr
        if given.fit:
            return print(fit(Brands(), read_ads(*arguments, **flags)))
        return print_table(["Measured on", "Figure"], rows(*arguments, **flags))


if __name__ == "__main__":
    main()
