"""A video as pieces: its shots, with the briefest joined to others. A scene is a run of pieces."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from adpipe.models.scenes.concepts import unit
from adpipe.store.feature_rows import FeatureRows

FEATURES = ("siglip", "dino", "colours")
SLIVER_S = 0.6  # a shorter shot joins the neighbour that it is more like

# Steps of CIELAB's a and b. They are finest near grey, where most footage lies.
_TINT_STEPS = np.array([1.5, 4.5, 7.5, 10.5, 14.5, 19.5, 26.5, 35.5, 48.5])
_BLACK = 20
_LEAST_LIT = 0.15  # with less of the frame lit, the video is dark, not framed in black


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
    def of(features: Mapping[str, FeatureRows]) -> Pieces:
        """The video has at least one shot."""
        shots = features["siglip"]
        looks = unit(features["dino"].values.sum(1, dtype=np.float32))
        firsts = _first_shots(shots, np.vecdot(looks[:-1], looks[1:]))
        lengths_s = shots.end_s - shots.start_s
        shot = [a + lengths_s[a:b].argmax() for a, b in pairwise([*firsts, len(shots)])]
        edges_s = np.append(shots.start_s[firsts], shots.end_s[-1])
        return Pieces(
            edges_s,
            siglip=shots.values[shot].astype(np.float32),
            dino=looks[shot],
            tint=np.sqrt(_tint_shares(features["colours"], edges_s)),
        )


def log_length(lengths_s: np.ndarray) -> np.ndarray:
    """Within the lengths that ads have, so that a long video's cues stay in the trained range."""
    return np.log(np.clip(lengths_s, 0.5, 30))


def _first_shots(shots: FeatureRows, likeness: np.ndarray) -> list[int]:
    """Cuts are taken from the starkest down, unless one would leave a sliver."""
    near = np.searchsorted(shots.start_s, shots.start_s[:, None] + [-SLIVER_S, SLIVER_S])
    is_first = np.arange(len(shots)) == 0
    for shot in np.argsort(likeness, kind="stable") + 1:
        has_room = shots.end_s[-1] - shots.start_s[shot] >= SLIVER_S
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
