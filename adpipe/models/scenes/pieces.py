"""A video as pieces: its shots, split again at gradual transitions. A scene is a run of pieces."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from adpipe.models.scenes.concepts import unit
from adpipe.models.scenes.palettes import shares, tint_bins
from adpipe.models.scenes.transitions import piece_edges
from adpipe.store.feature_rows import FeatureRows

FEATURES = ("siglip", "dino", "colours", "mel")
_SOUND_EDGE_S = 0.4


@dataclass(frozen=True)
class Pieces:
    """A row a piece. The parts of a split shot share its `siglip` and its sound."""

    edges_s: np.ndarray  # (pieces + 1,)
    shot: np.ndarray
    has_middle: np.ndarray  # it holds the frame that `siglip` saw
    siglip: np.ndarray
    dino: np.ndarray  # the mean of its own keyframes, or else the nearest one
    tint: np.ndarray  # square roots of a colour histogram, so that products are overlaps
    sound: np.ndarray  # mean decibels in each band
    ambience: np.ndarray  # and what is left between the words
    sound_ends: np.ndarray  # (pieces, 2, bands): as it begins, and as it ends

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
        edges_s = piece_edges(shots, colours)
        starts_s, ends_s = edges_s[:-1, None], edges_s[1:, None]
        shot = np.searchsorted(shots.start_s[1:], (edges_s[:-1] + edges_s[1:]) / 2, "right")
        keyframes_s = np.linspace(shots.start_s[shot], shots.end_s[shot], 3, axis=1)
        away_s = np.abs(keyframes_s - keyframes_s.clip(starts_s, ends_s))
        own = away_s <= away_s.min(axis=1, keepdims=True)
        steps = np.searchsorted(colours.start_s, edges_s)
        mel = features["mel"].values.astype(np.float32)
        return Pieces(
            edges_s,
            shot,
            has_middle=own[:, 1],
            siglip=shots.values[shot].astype(np.float32),
            dino=unit((features["dino"].values[shot] * own[..., None]).sum(1, dtype=np.float32)),
            tint=np.sqrt(shares(tint_bins(colours.values), steps[:-1], steps[1:])),
            sound=mel.mean(axis=2)[shot],
            ambience=np.sort(mel, axis=2)[shot, :, mel.shape[2] // 10],
            sound_ends=_sound_ends(mel, shots.end_s - shots.start_s)[shot],
        )


def _sound_ends(mel: np.ndarray, lengths_s: np.ndarray) -> np.ndarray:
    steps = mel.shape[2]
    opening = np.arange(steps) * lengths_s[:, None] / steps < _SOUND_EDGE_S
    weights = (opening / opening.sum(axis=1, keepdims=True)).astype(np.float32)
    return np.stack([weights, weights[:, ::-1]], axis=1) @ mel.transpose(0, 2, 1)
