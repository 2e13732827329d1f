"""Fits the weights that find commercials, on broadcasts spliced from stored features.

    python -m benchmarks.train_commercials DATA [--work DIR]

DATA holds ads/ and programmes/. Splicing features leaves no difference in encoding to learn.
"""

import argparse
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from adpipe.encoders.siglip import embed_phrases
from adpipe.models.commercial_cues import FEATURES, Kinds, run_cues
from adpipe.models.commercials import WEIGHTS_FILE, SpotModel, run_chances
from adpipe.models.scenes.phrases import unit
from adpipe.pipelines.extract import stored_videos
from adpipe.settings import Settings
from adpipe.stages.plan import Listing
from adpipe.store.feature_rows import FeatureRows

ROUNDS, BATCH, DECAY = 200, 96, 5.0
# How other programmes may differ from these in their match with the phrases for ads.
SHIFT, SPREAD = 0.002, 0.005
# The channel's recording opens with a trailer and a sponsor's card, which are neither.
PROGRAMME_STARTS_S = {"tv-channel": 30.0}
TRAILERS = ("tv-07", "tv-08", "tv-11", "tv-17", "tv-30", "tv-51", "tv-67")


class Clip(NamedTuple):
    """A row a shot."""

    lengths_s: np.ndarray
    siglip: np.ndarray
    dino: np.ndarray
    is_ad: bool = False

    @staticmethod
    def of(name, features, is_ad=False):
        shots = features["siglip"]
        clip = Clip(shots.end_s - shots.start_s, shots.values, features["dino"].values, is_ad)
        return clip.between(PROGRAMME_STARTS_S.get(name, 0), np.inf)

    @property
    def length_s(self):
        return self.lengths_s.sum()

    def between(self, start_s, end_s):
        lengths_s = np.diff(np.append(0, self.lengths_s.cumsum()).clip(start_s, end_s))
        kept = lengths_s > 0.03
        return Clip(lengths_s[kept], self.siglip[kept], self.dino[kept], self.is_ad)


def joined(clips):
    """The features of one video, and the first and last shot of each of its ads."""
    lengths_s, *values = (np.concatenate(part) for part in list(zip(*clips, strict=True))[:3])
    edges_s = np.append(0, lengths_s.cumsum())
    features = {
        name: FeatureRows(edges_s[:-1], edges_s[1:], rows)
        for name, rows in zip(FEATURES, values, strict=True)
    }
    cuts = np.cumsum([0, *(len(clip.lengths_s) for clip in clips)])
    return features, [(cuts[n], cuts[n + 1] - 1) for n, clip in enumerate(clips) if clip.is_ad]


def as_a_film(trailer, phrases):
    """Its shots without lettering, at a film's pace. The programmes have little live action."""
    _, card, blank = Kinds.of(trailer.siglip, phrases)
    kept = (card < 0.05) & ~blank
    return Clip(trailer.lengths_s[kept] * 4, trailer.siglip[kept], trailer.dino[kept])


class Editor:
    """Makes lists of clips. With `phrases`, it varies programmes, since there are so few."""

    def __init__(self, ads, programmes, seed, phrases=None):
        self.ads, self.programmes, self.phrases = ads, programmes, phrases
        self.rng = np.random.default_rng(seed)
        # Long and much-edited programmes have more to teach.
        sizes = np.sqrt([len(clip.lengths_s) * min(clip.length_s, 300) for clip in programmes])
        self.shares = sizes / sizes.sum()

    def excerpt(self, length_s):
        clip = self.programmes[self.rng.choice(len(self.programmes), p=self.shares)]
        if self.phrases:
            toward = self.phrases["ad"].mean(axis=0) - self.phrases["programme"].mean(axis=0)
            shift = self.rng.normal(SHIFT, SPREAD) * toward / (toward @ toward)
            pace = np.exp(self.rng.uniform(-0.6, 0.3))
            clip = Clip(clip.lengths_s * pace, unit(clip.siglip + shift), clip.dino)
        start_s = self.rng.uniform(0, max(clip.length_s - length_s, 0))
        return clip.between(start_s, start_s + length_s)

    def short_excerpt(self):
        lengths_s = [10, 15, 20, 30, 30, 60, *self.rng.uniform(5, [20, 40, 60, 120])]
        return [self.excerpt(self.rng.choice(lengths_s))]

    def ad_break(self):
        ads = [self.ads[n] for n in self.rng.choice(len(self.ads), self.rng.integers(1, 6), False)]
        if self.rng.random() < 0.3:  # a fade or black frames move the cut
            for number, ad in enumerate(ads):
                lengths_s = ad.lengths_s.copy()
                lengths_s[-1] = max(lengths_s[-1] + self.rng.normal(0.2, 0.4), 0.2)
                ads[number] = ad._replace(lengths_s=lengths_s)
        return ads

    def broadcast(self, inserted=None):
        """A programme with one or two breaks: at a cut, in mid-shot, or at its start or end."""
        programme = self.excerpt(10 + 290 * self.rng.random() ** 1.5)
        cuts_s = np.append(0, programme.lengths_s.cumsum())
        places_s = set()
        for kind in self.rng.random(self.rng.integers(1, 3)):
            place_s = self.rng.uniform(0, cuts_s[-1])
            choices_s = cuts_s[[0, -1]] if kind < 0.15 else cuts_s if kind < 0.6 else [place_s]
            places_s.add(min(choices_s, key=lambda choice_s: abs(choice_s - place_s)))
        clips, start_s = [], 0
        for place_s in sorted(places_s):
            clips += [programme.between(start_s, place_s), *(inserted or self.ad_break)()]
            start_s = place_s
        if self.rng.random() < 0.2:  # another programme follows the break
            return [*clips, self.excerpt(self.rng.uniform(30, 150))]
        return [*clips, programme.between(start_s, np.inf)]

    def cutaways(self):
        """Other footage inside a programme is no commercial."""
        return self.broadcast(lambda: [self.excerpt(self.rng.uniform(5, 70))])

    def videos(self):
        for _ in range(ROUNDS):
            yield self.broadcast()
            yield self.cutaways()
            # In a catalog, a short video is more often an ad than an excerpt.
            yield from (self.short_excerpt() for _ in range(2))
            yield from ([self.ads[n]] for n in self.rng.integers(len(self.ads), size=4))
        for _ in range(ROUNDS // 8):
            yield self.ad_break()


def fit(ads, programmes):
    """Maximises the chance of the true partings. Takes each video's features, by its name."""
    written = tomllib.loads(Path(__file__).with_name("commercial_phrases.toml").read_text())
    phrases = {name: embed_phrases(group) for name, group in written.items()}
    ads = {name: Clip.of(name, features, is_ad=True) for name, features in ads.items()}
    programmes = [Clip.of(*video) for video in programmes.items()]
    programmes += [as_a_film(ads[name], phrases) for name in TRAILERS if name in ads]
    videos = []
    for clips in Editor([*ads.values()], programmes, 0, phrases).videos():
        features, runs = joined(clips)
        possible, cues = run_cues(features, phrases)
        true = np.zeros_like(possible)
        for first, last in runs:
            true[first, last - first] = True
        videos.append((possible, np.column_stack([*cues.values()]).astype(np.float32), true))
    videos.sort(key=lambda video: len(video[0]))
    batches = [_batch(videos[n : n + BATCH]) for n in range(0, len(videos), BATCH)]
    wanted = np.vstack([rows[true[possible]] for possible, rows, true in videos]).astype(float)
    # A cue's weight decays by its spread, and the search is quick where the cues are whitened.
    spread = np.array([c[c != 0].std() if c.any() else 0 for c in wanted.T]).clip(0.15)
    decay = DECAY * spread**2 * ["bias" not in name for name in cues]
    whiten = np.linalg.inv(np.linalg.cholesky(wanted.T @ wanted / 20 + np.diag(decay + 1e-3))).T

    def loss(whitened):
        weights = whiten @ whitened
        value = decay @ weights**2 / 2 - wanted.sum(axis=0) @ weights
        slope = decay * weights - wanted.sum(axis=0)
        for possible, rows in batches:
            scores = np.full(possible.shape, -np.inf)
            scores[possible] = rows @ weights.astype(np.float32)
            chances, totals = run_chances(np.moveaxis(scores, 0, -1).copy())
            value += totals.sum()
            slope += np.moveaxis(chances, -1, 0)[possible].astype(np.float32) @ rows
        return value, whiten.T @ slope

    start = np.linalg.solve(whiten, [-5.0 * ("bias" in name) for name in cues])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-4, "maxcor": 40})
    return SpotModel(phrases, dict(zip(cues, (whiten @ found.x).tolist(), strict=True)))


def _batch(videos):
    """Shorter videos are padded with shots that can only be programme."""
    grids = np.zeros((len(videos), *videos[-1][0].shape), bool)
    for grid, (possible, _, _) in zip(grids, videos, strict=True):
        grid[: len(possible), : possible.shape[1]] = possible
    return grids, np.vstack([rows for _, rows, _ in videos])


def features_in(folder, work):
    """By the videos' names, in order."""
    store = Path(work, "store")
    settings = Settings.of(catalog=folder, store=store, features=FEATURES, runner="local")
    videos = stored_videos(Listing(settings).entries, settings)
    return {Path(k).stem: {name: v.read(name) for name in FEATURES} for k, v in videos.items()}


def main(data, work):
    videos = (features_in(Path(data, kind, "videos"), work) for kind in ("ads", "programmes"))
    fit(*videos).save(WEIGHTS_FILE)


def run(main, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.data, arguments.work or Path(scratch))


if __name__ == "__main__":
    run(main, __doc__)
