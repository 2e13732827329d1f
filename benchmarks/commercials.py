"""How well commercials are found, cross-validated with ads and programmes both held apart.

    python -m benchmarks.commercials DATA [--work DIR]

DATA holds ads/ and programmes/. Broadcasts are real videos: a programme and its breaks, encoded
together. They and their features are kept in DIR, so a second run is quick. Harder ones, of
several kinds, are spliced from the held-out videos' features.
"""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from adpipe.cli.text import print_table
from adpipe.models.commercials import find_commercials
from adpipe.tasks.sponsors.overlaps import reconciled
from adpipe.tasks.sponsors.rows import Promotion
from benchmarks.broadcast_editor import Editor, Habits, Stock
from benchmarks.broadcasts import PROGRAMME_STARTS_S, features_in, joined
from benchmarks.splicing import splice
from benchmarks.train_commercials import fit, run

# Each fold holds out two programmes, and every fourth ad.
FOLDS = (
    ("animated-short", "slides"),
    ("film-opening", "whiteboard-lesson"),
    ("gameplay", "product-review"),
    ("tv-channel", "desk-vlog"),
)
FPS, WIDTH, HEIGHT = 25, 480, 270
PROGRAMME_S = 240
EXCERPTS, SPLICES = 100, 30  # in each fold; the second, of each kind
EDGE_SLACK_S = 0.5
PLAIN = Habits(black=0, evened=1, mute=0, paces=(1, 1), bumpers=0, repeats=0)
FAST = PLAIN._replace(paces=(0.3, 0.5))
KINDS = {
    "black silence around louder ads": PLAIN._replace(black=1, evened=0),
    "no black, one loudness": PLAIN,
    "no black, no sound": PLAIN._replace(mute=1),
    "no black, programmes cut 2 to 3 times as fast": FAST,
    "no black, the same ads in each break": PLAIN._replace(repeats=1),
    "no black, one ad a break": PLAIN._replace(most_ads=1),
    "no black, one 6 s bumper a break": PLAIN._replace(most_ads=1, bumpers=1),
}


def edit_broadcast(programme, ads, number):
    """(name, start, frames) of each part, with no name for black. Breaks hold one to five ads.

    `programme` and each ad are a name and its cuts. Every other broadcast has black frames.
    """
    rng, (name, cuts_s) = np.random.default_rng(number), programme
    start_s, end_s = cuts_s[0], min(cuts_s[-1], cuts_s[0] + PROGRAMME_S)
    breaks, ads = [], list(ads)
    while ads:
        size = rng.integers(1, 6)
        breaks, ads = [*breaks, ads[:size]], ads[size:]
    places_s = np.linspace(start_s, end_s, len(breaks) + 2)[1:-1] + rng.uniform(-5, 5, len(breaks))
    for n, place_s in enumerate(places_s):
        nearest_s = cuts_s[np.abs(cuts_s - place_s).argmin()]
        if n % 2 and abs(nearest_s - place_s) < 5:
            places_s[n] = nearest_s
    if number % 4 == 1:
        places_s[0] = start_s
    if number % 4 == 2:
        places_s[-1] = end_s
    black = [(None, 0, int(rng.integers(4, 13)))] * (number % 2)
    parts = []
    for place_s, held in zip([*places_s, end_s], [*breaks, []], strict=True):
        parts.append((name, start_s, round((place_s - start_s) * FPS)))
        for ad, ad_cuts_s in held:
            parts += [*black, (ad, 0, int(ad_cuts_s[-1] * FPS))]
        parts += black * bool(held)
        start_s = place_s
    return [part for part in parts if part[2]]


def render(parts, paths, audible, video):
    pieces = [(paths.get(name), start_s, frames) for name, start_s, frames in parts]
    files = {paths[name] for name in audible}
    splice(pieces, video, (WIDTH, HEIGHT), FPS, ["-preset", "ultrafast"], files)


def make_broadcasts(data, work, ads, programmes):
    """Each ad is in one broadcast. Gives the ads' times, by the broadcast's programme."""

    def with_cuts(name):
        shots = (ads | programmes)[name]["siglip"]
        cuts_s = np.append(shots.start_s, shots.end_s[-1])
        return name, cuts_s[cuts_s >= PROGRAMME_STARTS_S.get(name, 0)]

    folders = (Path(data, kind, "videos") for kind in ("ads", "programmes"))
    paths = {path.stem: path for folder in folders for path in folder.iterdir()}
    Path(work, "broadcasts").mkdir(exist_ok=True)
    audible = {name for name, video in (ads | programmes).items() if video["loudness"]}
    truth = {}
    for number, name in enumerate(name for fold in FOLDS for name in fold):
        held = [*ads][number // 2 :: len(FOLDS)][number % 2 :: 2]
        parts = edit_broadcast(with_cuts(name), map(with_cuts, held), number)
        if not (video := Path(work, "broadcasts", f"{name}.mp4")).exists():
            render(parts, paths, audible, video)
        edges_s = np.cumsum([0, *(frames for *_, frames in parts)]) / FPS
        truth[name] = [edges_s[n : n + 2] for n, part in enumerate(parts) if part[0] in ads]
    return truth


def selected(features, model):
    spots = find_commercials(features, None, model)
    seen = [Promotion(s.start_s, s.end_s, form="commercial") for s in spots if s.selected]
    return [(ad.start_s, ad.end_s) for ad in reconciled([], seen, features["siglip"].end_s[-1])]


def tally(true, found):
    return Counter(
        ads=len(true),
        both_s=sum(max(min(b, d) - max(a, c), 0) for a, b in true for c, d in found),
        true_s=sum(b - a for a, b in true),
        found_s=sum(b - a for a, b in found),
        exact=sum(any(np.allclose(t, f, 0, EDGE_SLACK_S) for f in found) for t in true),
    )


def spliced(clips, model):
    features, runs = joined(clips)
    shots = features["siglip"]
    return tally([(shots.start_s[a], shots.end_s[b]) for a, b in runs], selected(features, model))


def cross_validate(ads, programmes, broadcasts, truth):
    """Gives each kind of broadcast's tallies, and which videos of other kinds raised a spot."""
    tallies, raised = defaultdict(Counter), defaultdict(list)
    for number, fold in enumerate(FOLDS):
        held = {name: ads[name] for name in [*ads][number :: len(FOLDS)]}
        model = fit(
            {name: video for name, video in ads.items() if name not in held},
            {name: video for name, video in programmes.items() if name not in fold},
        )
        for name in fold:
            tallies["real videos"] += tally(truth[name], selected(broadcasts[name], model))
        raised["Shared ads known to be ads"] += [
            selected(ad, model) == [(0, ad["siglip"].end_s[-1])] for ad in held.values()
        ]
        stock = Stock.of(held, {name: programmes[name] for name in fold}, model.phrases)
        for kind, habits in KINDS.items():
            editor = Editor(stock, 1, habits)
            for _ in range(SPLICES):
                tallies[kind] += spliced(editor.broadcast(), model)
        real, fast = Editor(stock._replace(films=[]), 3, PLAIN), Editor(stock, 3, FAST)
        varied = Editor(stock, 2)
        for kind, videos in {
            "Whole programmes": ([show] for show in stock.programmes),
            "Short excerpts of them": (real.short_excerpt() for _ in range(EXCERPTS)),
            "Programmes with cutaways": (varied.cutaways() for _ in range(SPLICES)),
            "Programmes cut 2 to 3 times as fast": ([fast.excerpt(200)] for _ in range(SPLICES)),
            "Programmes with montages and logos": (varied.own_inserts() for _ in range(SPLICES)),
            "Long montages": (varied.music_video() for _ in range(SPLICES)),
        }.items():
            raised[f"{kind} that raise a spot"] += [
                spliced(v, model)["found_s"] > 0 for v in videos
            ]
    return tallies, raised


def figures(tallies, raised):
    table = []
    for kind, counts in tallies.items():
        f1 = 2 * counts["both_s"] / (counts["true_s"] + counts["found_s"])
        exact = f"{counts['exact'] / counts['ads']:.2f} with both edges within {EDGE_SLACK_S} s"
        table.append([f"Commercials, F1 by seconds: {kind}", f"{f1:.3f} ({exact})"])
    return table + [[kind, f"{sum(each)} of {len(each)}"] for kind, each in raised.items()]


def rows(data, work):
    """What was measured, and the figure. No words are used."""
    ads = features_in(Path(data, "ads", "videos"), work, more=["closing"])
    programmes = features_in(Path(data, "programmes", "videos"), work)
    truth = make_broadcasts(data, work, ads, programmes)
    broadcasts = features_in(Path(work, "broadcasts"), work)
    return figures(*cross_validate(ads, programmes, broadcasts, truth))


def main(data, work):
    print_table(["Measured on", "Figure"], rows(data, work))


if __name__ == "__main__":
    run(main, __doc__)
