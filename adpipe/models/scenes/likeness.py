"""How alike nearby pieces look and sound.

A band is (pieces, reach): `[p, d]` compares piece p with the one d + 1 before it, and is NaN where
there is none. Each view is scaled so that neighbours in ads are at about 0, give or take 1.
"""

from collections.abc import Callable

import numpy as np

from adpipe.models.scenes.concepts import Concepts
from adpipe.models.scenes.pieces import Pieces

ACROSS = 6  # pieces on each side of an edge that can hold it together
# Each view's part in the overall likeness.
_BLEND = {"look": 0.46, "tint": 0.35, "place": 0.23, "ambience": 0.14, "subject": 0.12}


def likeness_bands(pieces: Pieces, concepts: Concepts, reach: int) -> dict[str, np.ndarray]:
    def band(rows: np.ndarray, compare: Callable[..., np.ndarray]) -> np.ndarray:
        values = np.full((len(rows), reach), np.nan, np.float32)
        for gap in range(1, min(reach + 1, len(rows))):
            values[gap:, gap - 1] = compare(rows[gap:], rows[:-gap])
        return values

    places = np.sqrt(concepts.place_chances(pieces.siglip))
    views = {
        "look": (np.log(0.2 + band(pieces.dino, np.vecdot).clip(0)) + 0.6) / 0.4,
        "tint": (-np.log(1.05 - band(pieces.tint, np.vecdot)) - 1.3) / 0.6,
        "place": (band(places, np.vecdot) - 0.65) / 0.22,
        "subject": (band(pieces.siglip, np.vecdot) - 0.75) / 0.1,
        "ambience": (1.9 - np.log1p(band(pieces.ambience, _decibels_apart))) / 0.5,
        "sound": (1.8 - np.log1p(band(pieces.sound, _decibels_apart))) / 0.5,
    }
    overall = np.sum([share * views[name] for name, share in _BLEND.items()], axis=0)
    return {"overall": overall, **views}


def across_edges(band: np.ndarray) -> np.ndarray:
    """(pieces, ACROSS, ACROSS) for the edge after each piece p: `[p, i, j]` compares the piece i
    before p with the one j + 1 after it."""
    before, after = np.ogrid[:ACROSS, :ACROSS]
    return _padded(band)[np.arange(len(band))[:, None, None] + after + 1, before + after]


def looking_ahead(band: np.ndarray) -> np.ndarray:
    """As a band, but `[p, d]` compares piece p with the one d + 1 after it."""
    gaps = np.arange(band.shape[1])
    return _padded(band)[np.arange(len(band))[:, None] + gaps + 1, gaps]


def _padded(band: np.ndarray) -> np.ndarray:
    return np.pad(band, [(0, band.shape[1]), (0, 0)], constant_values=np.nan)


def _decibels_apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    # Silence, as in a file with no sound, must not make everything seem one scene.
    return np.abs(one - other).mean(axis=1).clip(2)
