"""How alike nearby pieces look.

A band is (pieces, reach): `[p, d]` compares piece p with the one d + 1 before it, and is NaN where
there is none. Each view is scaled so that neighbours in ads are at about 0, give or take 1.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adpipe.models.scenes.concepts import Concepts
from adpipe.models.scenes.pieces import Pieces

_NEARBY = 30  # pieces on each side that say what is usual in this part of a video
_BLEND = {"look": 0.42, "tint": 0.54, "place": 0.22, "subject": 0.12}  # into "overall"


def likeness_bands(pieces: Pieces, concepts: Concepts, reach: int) -> dict[str, np.ndarray]:
    subject = _products(pieces.siglip, reach)
    places = np.sqrt(concepts.place_chances(pieces.siglip))
    views = {
        "look": (np.log(0.2 + _products(pieces.dino, reach).clip(0)) + 0.6) / 0.4,
        "tint": (-np.log(1.05 - _products(pieces.tint, reach)) - 1.3) / 0.6,
        "place": (_products(places, reach) - 0.65) / 0.22,
        "subject": (subject - 0.75) / 0.1,
        "subject, for this video": _against_the_usual(subject),
    }
    overall = np.sum([share * views[name] for name, share in _BLEND.items()], axis=0)
    return {"overall": overall, **views}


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
