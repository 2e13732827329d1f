"""Histograms of colour and light, from the tiny pictures of the feature `colours`."""

from typing import NamedTuple

import cv2
import numpy as np

# Steps of CIELAB's a and b. They are finest near grey, where most footage lies.
_FINE = np.array([1.5, 4.5, 7.5, 10.5, 14.5, 19.5, 26.5, 35.5, 48.5])
_COARSE = np.array([3.5, 11.5, 23.5, 43.5])
_BLACK = 20
_LEAST_LIT = 0.15  # with less of the frame lit, the video is dark, not barred


class Bins(NamedTuple):
    of_pixel: np.ndarray  # (steps, pixels)
    size: int


def without_bars(pictures: np.ndarray) -> np.ndarray:
    """(steps, pixels, 3), less the pixels that are nearly always black: they make all alike."""
    pixels = pictures.reshape(len(pictures), -1, 3)
    lit = (pixels.max(axis=2) > _BLACK).mean(axis=0) > 0.1
    return pixels[:, lit] if lit.mean() > _LEAST_LIT else pixels


def colour_bins(pixels: np.ndarray) -> Bins:
    return _bins(pixels, 5, _COARSE)


def tint_bins(pixels: np.ndarray) -> Bins:
    """Colour apart from light: it changes less between angles on one place."""
    return _bins(pixels, 1, _FINE)


def shares(bins: Bins, first: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(ranges, bins): each bin's share of the pixels in each range of steps; 0 if it is empty."""
    counts = [
        np.bincount(bins.of_pixel[start:stop].ravel(), minlength=bins.size)
        for start, stop in zip(first.tolist(), after.tolist(), strict=True)
    ]
    return (counts / np.maximum(np.sum(counts, axis=1, keepdims=True), 1)).astype(np.float32)


def _bins(pixels: np.ndarray, lights: int, steps: np.ndarray) -> Bins:
    lab: np.ndarray = cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2LAB)
    levels, tints = np.arange(256), 2 * len(steps) + 1
    light: np.ndarray = (levels * lights // 256).astype(np.uint16)
    tint: np.ndarray = np.searchsorted([*-steps[::-1], *steps], levels - 128).astype(np.uint16)
    of_pixel = (light[lab[..., 0]] * tints + tint[lab[..., 1]]) * tints + tint[lab[..., 2]]
    return Bins(of_pixel, lights * tints**2)
