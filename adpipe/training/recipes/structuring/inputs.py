"""From a video's stored features to what the shot encoder takes."""

from collections.abc import Callable, Iterable, Mapping

import cv2
import numpy as np

from adpipe.media.jpeg import decode_jpegs
from adpipe.store.feature_rows import FeatureRows

Shots = dict[str, np.ndarray]  # by feature, a row a shot


def stored_features(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(["shots", *(name for name in names if name != "length")]))


def shot_values(read: Callable[[str], FeatureRows], names: Iterable[str]) -> Shots:
    """Pictures are still JPEGs."""
    shots = read("shots")
    lengths_s = (shots.end_s - shots.start_s).astype(np.float32)[:, None]
    return {name: lengths_s if name == "length" else read(name).values for name in names}


def part_of(shots: Mapping[str, np.ndarray], first: int, stop: int) -> Shots:
    return {name: values[first:stop] for name, values in shots.items()}


def with_pixels(shots: Mapping[str, np.ndarray], side: int) -> Shots:
    """JPEGs become uint8 (shots, side, side, 3)."""

    def pixels(jpeg: bytes) -> np.ndarray:
        return cv2.resize(decode_jpegs([jpeg])[0], (side, side), interpolation=cv2.INTER_AREA)

    return {
        name: np.stack([*map(pixels, values)]) if values.dtype == object else values
        for name, values in shots.items()
    }
