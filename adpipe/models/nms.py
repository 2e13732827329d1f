"""From a map of proposals to scenes."""

from typing import NamedTuple

import numpy as np


class ShotRun(NamedTuple):
    """The shots from `first` up to, but without, `stop`."""

    first: int
    stop: int
    score: float


def suppress(scores: np.ndarray, lowest: float) -> list[ShotRun]:
    """Non-maximum suppression at overlap 0. scores[d, s] is for d + 1 shots from shot s.

    The runs tile the video, in order: where no proposal reaches `lowest` is a run of score 0.
    """
    count = scores.shape[1]
    rows, firsts = np.nonzero(scores >= lowest)
    taken = np.zeros(count, bool)
    kept = []
    for index in np.argsort(-scores[rows, firsts], kind="stable"):
        first, stop = int(firsts[index]), int(firsts[index] + rows[index] + 1)
        if stop <= count and not taken[first:stop].any():
            taken[first:stop] = True
            kept.append(ShotRun(first, stop, float(scores[rows[index], first])))
    gap_edges = np.flatnonzero(np.diff(taken, prepend=True, append=True)).reshape(-1, 2)
    return sorted(kept + [ShotRun(first, stop, 0.0) for first, stop in gap_edges.tolist()])
