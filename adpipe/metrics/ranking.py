"""Average precision, with all-points interpolation."""

import numpy as np


def ranked(scores: np.ndarray) -> np.ndarray:
    """Row numbers by falling score. Of equal scores the later leads, as in the Tencent scorer."""
    return np.argsort(scores, kind="stable")[::-1]


def precision_over_ranks(hit_ranks: np.ndarray, true_count: int) -> float:
    """Average precision from the rising, zero-based ranks of the right guesses."""
    precision = np.arange(1, len(hit_ranks) + 1) / (hit_ranks + 1)
    return float(np.maximum.accumulate(precision[::-1]).sum() / max(true_count, 1))


def average_precision(labels: np.ndarray, scores: np.ndarray) -> float:
    """For one class: 0 or 1, and a score, for each item. Items with one score share the last
    of their ranks, so a constant score earns the share of positives whatever their order."""
    positives = np.sort(-scores[labels > 0])
    if not len(positives):
        return 0.0
    hits = np.searchsorted(positives, positives, side="right")
    precision = hits / np.searchsorted(np.sort(-scores), positives, side="right")
    return float(np.maximum.accumulate(precision[::-1]).mean())


def mean_average_precision(labels: np.ndarray, scores: np.ndarray) -> float:
    """Plain mAP of (items, classes) arrays, over the classes that have a positive."""
    present = np.flatnonzero(labels.any(axis=0))
    each = [average_precision(labels[:, column], scores[:, column]) for column in present]
    return float(np.mean(each)) if each else 0.0
