"""A semi-Markov model of scenes: a tiling of a video is as likely as exp(its spans' scores).

Arrays over spans are (..., pieces, longest): `[last, k]` is the run of k + 1 pieces that ends with
piece `last`. Time and memory grow with pieces x longest.
"""

import numpy as np

IMPOSSIBLE = -1e4  # a score that exp() takes to 0, without the NaNs that infinity brings
_BOUNDARY_COST = 0.38  # a guess raises F1 when its chance is over about half of that F1
_SCENE_WORTH = 0.3  # of a scene that is exactly right, in boundaries


def first_pieces(pieces: int, longest: int) -> np.ndarray:
    """Each span's first piece; negative for a span that would begin before the video."""
    return np.arange(pieces)[:, None] - np.arange(longest)


def span_chances(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (videos, pieces, longest): each span's chance of being a scene, and each video's log
    of the sum over all tilings. Pad a short video with pieces that can only stand alone."""
    videos, pieces, longest = scores.shape
    # The log sum over tilings of what lies before each edge; the first edge is at `longest - 1`.
    before = np.full((videos, longest + pieces), -np.inf)
    before[:, longest - 1] = 0
    backwards = scores[..., ::-1].astype(float)
    for last in range(pieces):
        terms = before[:, last : last + longest] + backwards[:, last]
        top = terms.max(axis=1)
        before[:, last + longest] = top + np.log(np.exp(terms - top[:, None]).sum(axis=1))
    # A span's chance is that of its end, shared among the spans that end there.
    starts = before[:, first_pieces(pieces, longest) + longest - 1]
    chances = np.exp(starts + scores - before[:, longest:, None])
    is_edge = np.zeros_like(before)
    is_edge[:, -1] = 1
    for last in reversed(range(pieces)):
        chances[:, last] *= is_edge[:, last + longest, None]
        is_edge[:, last : last + longest] += chances[:, last, ::-1]
    return chances, before[:, -1]


def best_tiling(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last pieces of the spans that tile one video for the greatest total gain."""
    pieces, longest = gains.shape
    best, begins = np.zeros(pieces + 1), np.zeros(pieces, int)
    for last in range(pieces):
        totals = best[last::-1][:longest] + gains[last, : last + 1]
        best[last + 1], begins[last] = totals.max(), last - totals.argmax()
    lasts = [pieces - 1]
    while begins[lasts[-1]]:
        lasts.append(begins[lasts[-1]] - 1)
    return begins[lasts[::-1]], np.array(lasts[::-1])


def match_chance(chances: np.ndarray, edges_s: np.ndarray, first: int, last: int) -> float:
    """The chance that a scene matches this span, averaged over IoU thresholds from 0.5 to 1."""
    near = slice(first, last + chances.shape[1])
    lasts = np.arange(*near.indices(len(chances)))[:, None]
    starts_s = edges_s[np.maximum(lasts - np.arange(chances.shape[1]), 0)]
    matches = span_match(starts_s, edges_s[lasts + 1], edges_s[first], edges_s[last + 1])
    return min(1.0, float((chances[near] * matches).sum()))


def span_match(
    starts_s: np.ndarray, ends_s: np.ndarray, start_s: np.ndarray, end_s: np.ndarray
) -> np.ndarray:
    """The share of IoU thresholds from 0.5 to 1 at which each of two spans matches the other."""
    shared_s = np.minimum(ends_s, end_s) - np.maximum(starts_s, start_s)
    iou = shared_s / np.maximum(np.maximum(ends_s, end_s) - np.minimum(starts_s, start_s), 1e-9)
    return np.clip(2 * iou - 1, 0, 1)


def choose_scenes(chances: np.ndarray, edges_s: np.ndarray) -> tuple[np.ndarray, ...]:
    """The first piece, last piece and score of each scene in the tiling that promises most.

    That is not the likeliest tiling: it counts the boundaries and scenes that should prove right.
    """
    gains = chances.sum(axis=1, keepdims=True) - _BOUNDARY_COST + _SCENE_WORTH * chances
    first, last = best_tiling(gains)
    scores = [match_chance(chances, edges_s, *span) for span in zip(first, last, strict=True)]
    return first, last, np.array(scores)
