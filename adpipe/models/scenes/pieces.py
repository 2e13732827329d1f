"""A video as pieces, and how alike nearby ones look.

Pieces are its shots, with the briefest joined to others. A scene is a run of pieces.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adpipe.models.scenes.phrases import Concepts
from adpipe.store.feature_rows import FeatureRows, unit

FEATURES = ("siglip", "dino", "colours")
SLIVER_S = 0.6  # a shorter shot joins the neighbour that it is more like

# Steps of CIELAB's a and b. They are finest near grey, where most footage lies.
_TINT_STEPS = np.array([1.5, 4.5, 7.5, 10.5, 14.5, 19.5, 26.5, 35.5, 48.5])
_BLACK = 20
_LEAST_LIT = 0.15  # with less of the frame lit, the video is dark, not framed in black
_EVEN = 12  # of 255: a black picture that varies more has words on it
_MOSTLY = 0.8

_NEARBY = 30  # pieces on each side that say what is usual in this part of a video
_BLENDS = {  # into "overall", by the model's version
    1: {"look": 0.42, "tint": 0.54, "place": 0.22, "subject": 0.12},
    2: {"look": 0.35, "tint": 0.45, "place": 0.5},
}


@dataclass(frozen=True)
class Pieces:
    """A row a piece. Its embeddings are those of its longest shot."""

    edges_s: np.ndarray  # (pieces + 1,)
    siglip: np.ndarray
    dino: np.ndarray  # the mean of the shot's keyframes
    tint: np.ndarray  # square roots of a colour histogram, so that products are overlaps

    def __len__(self) -> int:
        return len(self.siglip)

    @property
    def lengths_s(self) -> np.ndarray:
        return np.diff(self.edges_s)

    @property
    def rows(self) -> FeatureRows:
        return FeatureRows(self.edges_s[:-1], self.edges_s[1:])

    @staticmethod
    def of(features: Mapping[str, FeatureRows], sliver_s: float = SLIVER_S) -> Pieces:
        """The video has at least one shot. With a `sliver_s` of 0, each shot is a piece."""
        shots = features["siglip"]
        looks = unit(features["dino"].values.sum(1, dtype=np.float32))
        firsts = _first_shots(shots, np.vecdot(looks[:-1], looks[1:]), sliver_s)
        lengths_s = shots.end_s - shots.start_s
        shot = [a + lengths_s[a:b].argmax() for a, b in pairwise([*firsts, len(shots)])]
        edges_s = np.append(shots.start_s[firsts], shots.end_s[-1])
        return Pieces(
            edges_s,
            siglip=shots.values[shot].astype(np.float32),
            dino=looks[shot],
            tint=np.sqrt(_tint_shares(features["colours"], edges_s)),
        )

    def without_black(self, colours: FeatureRows) -> Pieces:
        """A black screen is unlike anything, yet no scene. It joins the piece before, if any."""
        pixels = colours.values.reshape(len(colours), -1)
        is_black = (pixels.max(axis=1) <= _BLACK) & (np.ptp(pixels, axis=1) < _EVEN)
        steps = np.searchsorted(colours.start_s, self.edges_s)
        black_steps = np.diff(np.cumsum([0, *is_black])[steps])
        kept = np.flatnonzero(black_steps <= _MOSTLY * np.diff(steps))
        if not len(kept):
            kept = np.array([0])
        edges_s = self.edges_s[[0, *kept[1:], -1]]
        return Pieces(edges_s, self.siglip[kept], self.dino[kept], self.tint[kept])

    def runs(self, edges_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last piece that show between each of these edges and the next."""
        first = np.searchsorted(self.edges_s, edges_s[:-1], "right") - 1
        return first, np.searchsorted(self.edges_s, edges_s[1:]) - 1


def log_length(lengths_s: np.ndarray) -> np.ndarray:
    """Within the lengths that ads have, so that a long video's cues stay in the trained range."""
    return np.log(np.clip(lengths_s, 0.5, 30))


def _first_shots(shots: FeatureRows, likeness: np.ndarray, sliver_s: float) -> list[int]:
    """Cuts are taken from the starkest down, unless one would leave a sliver."""
    near = np.searchsorted(shots.start_s, shots.start_s[:, None] + [-sliver_s, sliver_s])
    is_first = np.arange(len(shots)) == 0
    for shot in np.argsort(likeness, kind="stable") + 1:
        has_room = shots.end_s[-1] - shots.start_s[shot] >= sliver_s
        is_first[shot] = has_room and not is_first[slice(*near[shot])].any()
    return np.flatnonzero(is_first).tolist()


def _tint_shares(colours: FeatureRows, edges_s: np.ndarray) -> np.ndarray:
    """(pieces, bins), of colour apart from light: it changes less between angles on one place."""
    pixels = colours.values.reshape(len(colours), -1, 3)
    # Pixels that are nearly always black would make all pieces alike.
    lit = (pixels.max(axis=2) > _BLACK).mean(axis=0) > 0.1
    pixels = pixels[:, lit] if lit.mean() > _LEAST_LIT else pixels
    lab: np.ndarray = cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2LAB)
    steps = [*-_TINT_STEPS[::-1], *_TINT_STEPS]
    tint: np.ndarray = np.searchsorted(steps, np.arange(256) - 128).astype(np.uint16)
    bins = tint[lab[..., 1]] * (len(steps) + 1) + tint[lab[..., 2]]
    counts = [
        np.bincount(bins[first:after].ravel(), minlength=(len(steps) + 1) ** 2)
        for first, after in pairwise(np.searchsorted(colours.start_s, edges_s).tolist())
    ]
    return (counts / np.maximum(np.sum(counts, axis=1, keepdims=True), 1)).astype(np.float32)


def likeness_bands(
    pieces: Pieces, concepts: Concepts, reach: int, version: int
) -> dict[str, np.ndarray]:
    """A band is (pieces, reach): `[p, d]` compares piece p with the one d + 1 before it, or is NaN.

    Each view is scaled so that neighbours in ads are at about 0, give or take 1.
    """
    subject = _products(pieces.siglip, reach)
    views = {
        "look": (np.log(0.2 + _products(pieces.dino, reach).clip(0)) + 0.6) / 0.4,
        "tint": (-np.log(1.05 - _products(pieces.tint, reach)) - 1.3) / 0.6,
    }
    if version > 1:
        views["place"] = (_products(concepts.place_profiles(pieces.siglip), reach) - 0.55) / 0.3
    else:
        places = np.sqrt(concepts.place_chances(pieces.siglip))
        views["place"] = (_products(places, reach) - 0.65) / 0.22
        views["subject"] = (subject - 0.75) / 0.1
    overall = np.sum([share * views[name] for name, share in _BLENDS[version].items()], axis=0)
    return {"overall": overall, **views, "subject, for this video": _against_the_usual(subject)}


def across_edges(band: np.ndarray, size: int) -> np.ndarray:
    """(pieces, size, size) for the edge after each piece p: `[p, i, j]` compares the piece i
    before p with the one j + 1 after it."""
    before, after = np.ogrid[:size, :size]
    return _padded(band)[np.arange(len(band))[:, None, None] + after + 1, before + after]


def best_across(band: np.ndarray, size: int) -> np.ndarray:
    """The best match between the `size` pieces on either side of the edge after each piece."""
    return np.fmax.reduce(across_edges(band, size), axis=(1, 2))


def mean_across(band: np.ndarray, size: int) -> np.ndarray:
    pairs = across_edges(band, size)
    return np.nansum(pairs, axis=(1, 2)) / np.isfinite(pairs).sum(axis=(1, 2)).clip(1)


def looking_ahead(band: np.ndarray) -> np.ndarray:
    """As a band, but `[p, d]` compares piece p with the one d + 1 after it."""
    gaps = np.arange(band.shape[1])
    return _padded(band)[np.arange(len(band))[:, None] + gaps + 1, gaps]


def _products(rows: np.ndarray, reach: int) -> np.ndarray:
    band = np.full((len(rows), reach), np.nan, np.float32)
    for gap in range(1, min(reach + 1, len(rows))):
        band[gap:, gap - 1] = np.vecdot(rows[gap:], rows[:-gap])
    return band


def _against_the_usual(band: np.ndarray) -> np.ndarray:
    """One actor, product or style can make all of a video's shots alike."""

    def nearby_sum(values: np.ndarray) -> np.ndarray:
        rows = np.pad(np.nansum(values, axis=1), _NEARBY)
        return sliding_window_view(rows, 2 * _NEARBY + 1).sum(axis=1, keepdims=True)

    count = nearby_sum(np.isfinite(band)).clip(1)
    mean = nearby_sum(band) / count
    return (band - mean) / np.sqrt(nearby_sum(band**2) / count - mean**2 + 0.01)


def _padded(band: np.ndarray) -> np.ndarray:
    return np.pad(band, [(0, band.shape[1]), (0, 0)], constant_values=np.nan)
