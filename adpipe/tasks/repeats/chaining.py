"""From two shots that look alike to a repeat, in as many pieces as it has, or to none."""

from collections.abc import Iterator, Sequence

import numpy as np

from adpipe.media.chunks import PRINTS_A_SECOND
from adpipe.tasks.repeats.aligning import Pair, Piece, best_fit

SHORTEST_S = 2.8  # three seconds, less what the edges may be out by
LONGEST_AD_S = 125.0

# In steps of the prints.
_WINDOW, _CONTEXT, _NEXT_WINDOW, SHORTEST_PIECE = 50, 8, 8, 5
_RHYTHM = 150  # a dance or a light show comes round again this soon, and nearly the same
_LEAST_FIT, _LEAST_NEXT_FIT = 0.5, 1.2
_LEAST_CHANGES = 12  # three cuts, or over a second of movement
_LIKELY, _SURE_IF_SOON, _SURE = 0.6, 0.87, 0.95  # scores of a piece
_LEAST_SCORE = (3.0, 12.0), (0.82, 0.65)  # by seconds: a brief likeness may be chance


def chain(pair: Pair, shot: range, other: range, is_taken: np.ndarray, is_own: bool) -> list[Piece]:
    """The piece that two shots are in, and any next to it from nearby in the origin, as those of
    a cut-down are. None unless together they prove a repeat."""

    def grown(step: int, shift: int) -> Piece | None:
        if not 0 <= step < len(is_taken) or is_taken[step] or (is_own and shift >= 0):
            return None
        before, after = np.flatnonzero(is_taken[:step]), np.flatnonzero(is_taken[step:])
        first = int(before[-1]) + 1 if len(before) else 0
        stop = step + int(after[0]) if len(after) else len(is_taken)
        piece = pair.grown(step, shift, range(first, stop))
        if piece and is_own:  # a stretch cannot copy itself
            piece = piece._replace(after=min(piece.after, piece.first - shift))
        return piece if piece and piece.after - piece.first >= SHORTEST_PIECE else None

    def onwards(piece: Piece, way: int) -> Iterator[Piece]:
        reach, unproved = round(LONGEST_AD_S * PRINTS_A_SECOND), 0
        while unproved < 2:
            edge = piece.after + 1 if way > 0 else piece.first - 1 - _NEXT_WINDOW
            window, middle = range(edge, edge + _NEXT_WINDOW), edge + _NEXT_WINDOW // 2
            if not 0 <= middle < len(is_taken) or is_taken[middle]:
                return
            there, end = edge + piece.shift, edge - _WINDOW if is_own else pair.origin.steps
            over = range(max(there - reach, 0), min(there + reach, end))
            fit, shift = pair.slide(window, over) if over else (0.0, 0)
            if fit < _LEAST_NEXT_FIT or not (following := grown(middle, shift)):
                return
            if way > 0:
                following = following._replace(first=max(following.first, piece.after))
            else:
                following = following._replace(after=min(following.after, piece.first))
            if following.after - following.first < SHORTEST_PIECE or following.score < _LIKELY:
                return
            yield (piece := following)
            unproved = 0 if piece.changes else unproved + 1

    step, shift, fit, pair = _placed(pair, shot, other)
    if fit < _LEAST_FIT:
        return []
    seed = grown(step, shift)
    # Bars were judged by one shot, and roughly.
    if (
        (seed.score < _SURE)
        if seed
        else (fit > _LEAST_NEXT_FIT and pair.copy.box != pair.origin.box)
    ):
        around = range(seed.first, seed.after) if seed else shot
        pair = pair.refined(_middle(around, 2 * _WINDOW), shift)
        seed = grown(step, shift)
    if not seed or not seed.changes or seed.score < _LIKELY:
        return []
    if is_own and -shift < _RHYTHM and seed.score < _SURE_IF_SOON:
        return []
    pieces = [seed, *onwards(seed, -1), *onwards(seed, 1)]
    best = max(pieces, key=lambda piece: piece.changes)
    if best.score > seed.score + _SURE - _LIKELY:  # a look-alike has led to the real thing
        best = grown((best.first + best.after) // 2, best.shift) or best
        pieces = [best, *onwards(best, -1), *onwards(best, 1)]
    return pieces if _is_proof(pieces) else []


def _is_proof(pieces: Sequence[Piece]) -> bool:
    lengths_s = [(piece.after - piece.first) / PRINTS_A_SECOND for piece in pieces]
    score = np.average([piece.score for piece in pieces], weights=lengths_s)
    return bool(
        sum(lengths_s) >= SHORTEST_S
        and sum(piece.changes for piece in pieces) >= _LEAST_CHANGES
        and score >= np.interp(sum(lengths_s), *_LEAST_SCORE)
    )


def _placed(pair: Pair, shot: range, other: range) -> tuple[int, int, float, Pair]:
    """Slides the middle of the shorter shot along the longer. Gives a step of the copy that is in
    both, the shift, the fit, and the framing that has it."""
    pairs = pair.framings(_middle(shot, _CONTEXT), _middle(other, _CONTEXT))
    is_shorter = len(shot) <= len(other)
    middle = _middle(shot if is_shorter else other, _WINDOW)
    window, step = range(middle.start - _CONTEXT, middle.stop + _CONTEXT), middle[len(middle) // 2]
    if is_shorter:
        fit, shift, pair = best_fit(pairs, window, other)
        return step, shift, fit, pair
    fit, shift, pair = best_fit((Pair(*pair[::-1]) for pair in pairs), window, shot)
    return step + shift, -shift, fit, Pair(*pair[::-1])


def _middle(steps: range, most: int) -> range:
    first = max(len(steps) - most, 0) // 2
    return steps[first : first + most]
