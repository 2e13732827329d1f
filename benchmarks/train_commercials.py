"""Fits the weights that find commercials, on broadcasts spliced from stored features.

    python -m benchmarks.train_commercials DATA [--work DIR]

DATA holds ads/ and programmes/.
"""

import argparse
import tempfile
import tomllib
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from adpipe.encoders.siglip_phrases import embed_phrases
from adpipe.models.commercial_cues import WHOLE, run_cues
from adpipe.models.commercials import WEIGHTS_FILE, SpotModel, run_chances
from benchmarks.broadcast_editor import Editor, Stock
from benchmarks.broadcasts import features_in, joined

BATCH = 96
# Each ad teaches the cues of a whole video only one thing, however often it is shown.
DECAY, WHOLE_DECAY = 5.0, 200.0


def embedded_phrases():
    written = tomllib.loads(Path(__file__).with_name("commercial_phrases.toml").read_text())
    return {name: embed_phrases(group) for name, group in written.items()}


def lessons(editor):
    for make, count in (
        (editor.broadcast, 200),
        (editor.cutaways, 100),
        (editor.own_inserts, 100),
        (editor.music_video, 30),
        (editor.short_excerpt, 300),
        (editor.ad_break, 20),
    ):
        yield from (make() for _ in range(count))
    # In a catalog, a short video is more often an ad than an excerpt.
    yield from ([ad] for ad in islice(cycle(editor.ads), 600))


def fit(ads, programmes):
    """Maximises the chance of the true partings. Takes each video's features, by its name."""
    phrases, videos = embedded_phrases(), []
    for clips in lessons(Editor(Stock.of(ads, programmes, phrases), 0, varies=True)):
        features, runs = joined(clips)
        possible, cues = run_cues(features, phrases)
        true = np.zeros_like(possible)
        for first, last in runs:
            true[first, last - first] = True
        videos.append((possible, np.column_stack([*cues.values()]).astype(np.float32), true))
    return SpotModel(phrases, _weights(videos, cues))


def _weights(videos, cues):
    videos.sort(key=lambda video: len(video[0]))
    batches = [_batch(videos[n : n + BATCH]) for n in range(0, len(videos), BATCH)]
    wanted = np.vstack([rows[true[possible]] for possible, rows, true in videos]).astype(float)
    # A cue's weight decays by its spread, and the search is quick where the cues are whitened.
    spread = np.array([c[c != 0].std() if c.any() else 0 for c in wanted.T]).clip(0.15)
    decay = np.where([name.startswith(WHOLE) for name in cues], WHOLE_DECAY, DECAY)
    decay *= spread**2 * ["bias" not in name for name in cues]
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
    return dict(zip(cues, (whiten @ found.x).tolist(), strict=True))


def _batch(videos):
    """Shorter videos are padded with shots that can only be programme."""
    grids = np.zeros((len(videos), *videos[-1][0].shape), bool)
    for grid, (possible, _, _) in zip(grids, videos, strict=True):
        grid[: len(possible), : possible.shape[1]] = possible
    return grids, np.vstack([rows for _, rows, _ in videos])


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
