"""A video as pieces: its shots, split again at gradual transitions. A scene is a run of pieces."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from adpipe.models.scenes.concepts import unit
from adpipe.models.scenes.palettes import shares, tint_bins, without_bars
from adpipe.models.scenes.transitions import piece_edges
from adpipe.store.feature_rows import FeatureRows

FEATURES = ("siglip", "dino", "colours")


@dataclass(frozen=True)
class Pieces:
    """A row a piece. The parts of a split shot share its `siglip`."""

    edges_s: np.ndarray  # (pieces + 1,)
    shot: np.ndarray
    has_middle: np.ndarray  # it holds the frame that `siglip` saw
    siglip: np.ndarray
    dino: np.ndarray  # the mean of its own keyframes, or else the nearest one
    tint: np.ndarray  # square roots of a colour histogram, so that products are overlaps

    def __len__(self) -> int:
        return len(self.shot)

    @property
    def lengths_s(self) -> np.ndarray:
        return np.diff(self.edges_s)

    @property
    def rows(self) -> FeatureRows:
        return FeatureRows(self.edges_s[:-1], self.edges_s[1:])

    @staticmethod
    def of(features: Mapping[str, FeatureRows]) -> Pieces:
        """The video has at least one shot."""
        shots, colours = features["siglip"], features["colours"]
        colours = replace(colours, values=without_bars(colours.values))
        edges_s = piece_edges(shots, colours)
        starts_s, ends_s = edges_s[:-1, None], edges_s[1:, None]
        shot = np.searchsorted(shots.start_s[1:], (edges_s[:-1] + edges_s[1:]) / 2, "right")
        keyframes_s = np.linspace(shots.start_s[shot], shots.end_s[shot], 3, axis=1)
        away_s = np.abs(keyframes_s - keyframes_s.clip(starts_s, ends_s))
        own = away_s <= away_s.min(axis=1, keepdims=True)
        steps = np.searchsorted(colours.start_s, edges_s)
        return Pieces(
            edges_s,
            shot,
            has_middle=own[:, 1],
            siglip=shots.values[shot].astype(np.float32),
            dino=unit((features["dino"].values[shot] * own[..., None]).sum(1, dtype=np.float32)),
            tint=np.sqrt(shares(tint_bins(colours.values), steps[:-1], steps[1:])),
        )


def log_length(lengths_s: np.ndarray) -> np.ndarray:
    """Within the lengths that ads have, so that a long video's cues stay in the trained range."""
    return np.log(np.clip(lengths_s, 0.5, 30))
