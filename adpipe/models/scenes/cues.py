"""The signs that a scene ends at an edge, and that a run of pieces is one scene.

Unlike shots need not be different scenes. Most cues here tell a new scene from an insert, a
reverse shot or a montage.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from adpipe.models.scenes.phrases import KINDS, MATCH_SPREAD, Concepts
from adpipe.models.scenes.pieces import (
    Pieces,
    across_edges,
    best_across,
    likeness_bands,
    log_length,
    looking_ahead,
    mean_across,
)
from adpipe.models.scenes.tiling import first_pieces
from adpipe.store.feature_rows import FeatureRows

LONGEST = 48  # pieces in a scene
MONTAGE_CUES = 4  # from version 2, the last cues of a span say whether it is a montage
_LINK = 6  # pieces on each side of an edge that can hold a scene together across it
_USUAL_S, _QUICK_S, _HELD_S = 1.5, 2.5, 2.9  # a shot's usual length; quick up to; held from
_BREAK, _SAME_SHOT = 0.2, 2.2  # levels of the best match across an edge
# A piece's log odds of being a card, from its match with one and its nearness to the end.
_CARD_MATCH, _CARD_LATE, _CARD_BIAS = 1.3, 4.3, -5.0
_LATE_S = 3.0


class Cues(NamedTuple):
    edges: np.ndarray  # (pieces, cues): of the edge after each piece; the last row is unused
    spans: np.ndarray  # (pieces, longest, cues), laid out as in `tiling`


def pieces_to_cut(features: Mapping[str, FeatureRows], sliver_s: float, version: int) -> Pieces:
    pieces = Pieces.of(features, sliver_s)
    return pieces.without_black(features["colours"]) if version > 1 else pieces


def find_cues(pieces: Pieces, concepts: Concepts, version: int) -> Cues:
    bands = likeness_bands(pieces, concepts, LONGEST + 1, version)
    overall = bands["overall"]
    breaks = np.nan_to_num(_under(best_across(overall, 3), _BREAK))
    # Length says nothing where a shot comes back: a slow dialogue is still one scene.
    doubt = np.nan_to_num(_under(best_across(overall, 4), _SAME_SHOT), nan=1)
    before, after, shorter, held, late = _timing(pieces, doubt)
    montage = _montage(breaks, _quick(pieces.lengths_s))
    links = [[best_across(b, 1), best_across(b, 4), mean_across(b, 2)] for b in bands.values()]
    members = first_pieces(len(pieces), min(len(pieces), LONGEST)).clip(0)
    weakest, *cohesion = _cohesion(members, overall)
    if version > 1:  # so few ads can teach only a few weights
        views = np.mean(links[1:], axis=1)
        edges = [before, shorter, late, *montage, *views, *_closing_cards(pieces, concepts)]
    else:
        inside_a_shot = np.zeros(len(pieces))  # no edge is, now
        edges = [before, after, shorter, held, late, inside_a_shot, *montage, *np.vstack(links)]
        cohesion.insert(0, weakest)
    spans = [
        *_shape(members, pieces, doubt, concepts.card_chance(pieces.siglip)),
        *cohesion,
        *_loose_ends(members, breaks, _quick(pieces.lengths_s)),
        *_surroundings(members, overall),
        *(_as_montage(members, overall, breaks, pieces.lengths_s) if version > 1 else []),
    ]
    return Cues(*(np.nan_to_num(np.stack(cues, -1, dtype=np.float32)) for cues in (edges, spans)))


def _timing(pieces: Pieces, doubt: np.ndarray) -> list[np.ndarray]:
    before_s, after_s = pieces.lengths_s, np.roll(pieces.lengths_s, -1)
    shorter_s = np.minimum(before_s, after_s)
    lengths = [*map(_against_usual, (before_s, after_s, shorter_s)), _held(shorter_s)]
    near_the_end = np.exp((pieces.edges_s[1:] - pieces.edges_s[-1]) / 4)
    return [*(doubt * length for length in lengths), near_the_end]


def _montage(breaks: np.ndarray, quick: np.ndarray) -> list[np.ndarray]:
    """A break between quick shots, with more breaks beside it, is part of a montage."""
    next_quick = np.roll(quick, -1)
    run_before = breaks * quick * np.roll(breaks, 1)
    run_after = breaks * next_quick * np.roll(breaks, -1)
    return [breaks, breaks * quick * next_quick, run_before + run_after, run_before * run_after]


def _closing_cards(pieces: Pieces, concepts: Concepts) -> list[np.ndarray]:
    """The chances that the closing cards begin at an edge, and that they have begun before it.

    They are one scene however unlike, and a new one even over a place that was just shown.
    """
    match = concepts.kind_matches(pieces.siglip)[:, KINDS.index("card")] / MATCH_SPREAD
    late = np.exp((pieces.edges_s[1:] - pieces.edges_s[-1]) / _LATE_S)
    # Some ads look like a card throughout.
    is_card = _CARD_MATCH * (match - np.median(match[-LONGEST:]) / 2) + _CARD_LATE * late
    all_cards_from = np.append(np.cumsum(is_card[::-1] + _CARD_BIAS)[::-1], 0)
    begins = np.exp(all_cards_from - np.logaddexp.reduce(all_cards_from))
    return [np.append(begins[1:-1], 0), np.cumsum(begins[:-1])]


def _shape(
    members: np.ndarray, pieces: Pieces, doubt: np.ndarray, cards: np.ndarray
) -> list[np.ndarray]:
    """One shot is a scene if it is held, or is a card."""
    count = np.broadcast_to(np.arange(members.shape[1]) + 1, members.shape)
    lengths_s, apart = pieces.lengths_s, (doubt + np.roll(doubt, 1)) / 2
    glimpse = _quick(lengths_s) * (1 - cards)
    of_one = [apart * _against_usual(lengths_s), apart * _held(lengths_s), glimpse]
    return [np.log(count), count == 1, *((count == 1) * cue[:, None] for cue in of_one)]


def _cohesion(members: np.ndarray, band: np.ndarray) -> list[np.ndarray]:
    """A span's weakest inner link, its pieces' best matches within it, and their mean likeness."""
    ahead = looking_ahead(band)
    links = np.fmax.accumulate(np.fmax.accumulate(across_edges(band, _LINK), axis=1), axis=2)
    # `[p, d]` is p's best match among the d pieces behind it, or ahead of it.
    best_behind, best_ahead = (
        np.fmax.accumulate(np.pad(side, [(0, 0), (1, 0)], constant_values=np.nan), axis=1)
        for side in (band, ahead)
    )
    weakest, matched, mean = np.zeros((3, *members.shape), np.float32)
    total, total_ahead = np.zeros(len(band)), np.cumsum(ahead, axis=1)
    for k in range(1, members.shape[1]):
        inside, back = members[:, : k + 1], np.arange(k + 1)
        room = np.minimum(back[:-1], _LINK - 1)
        weakest[:, k] = links[inside[:, 1:], room[::-1], room].min(axis=1)
        matched[:, k] = np.fmax(best_behind[inside, k - back], best_ahead[inside, back]).sum(1)
        total += total_ahead[members[:, k], k - 1]
        mean[:, k] = total / (k * (k + 1) / 2)
    return [weakest, matched, mean, mean * np.arange(members.shape[1])]


def _loose_ends(members: np.ndarray, breaks: np.ndarray, quick: np.ndarray) -> list[np.ndarray]:
    """Breaks after a span's first piece and before its last, and those where it is not quick."""
    several = np.arange(members.shape[1]) > 0
    opening, closing = breaks, np.roll(breaks, 1)
    return [
        several * ((opening * weight)[members] + (closing * weight)[:, None])
        for weight in (1, 1 - quick)
    ]


def _surroundings(members: np.ndarray, band: np.ndarray) -> list[np.ndarray]:
    """How like a span is to its two neighbours, and they to each other: then it is an insert."""
    k = np.arange(members.shape[1])
    from_next = np.roll(band, -1, axis=0)
    to_next = np.nan_to_num(np.cumsum(from_next, axis=1)[:, k])
    to_previous = np.nan_to_num(np.cumsum(looking_ahead(band), axis=1)[members - 1, k])
    around = from_next[:, k + 1]
    return [(to_next + to_previous) / (k + 1), *(around * size for size in (k == 0, k == 1, k > 1))]


def _as_montage(
    members: np.ndarray, band: np.ndarray, breaks: np.ndarray, lengths_s: np.ndarray
) -> list[np.ndarray]:
    """Sums over a span: of its inner edges, their breaks and best matches, and its slow shots."""

    def inner_sum(cue: np.ndarray) -> np.ndarray:
        before = np.nancumsum([0, *cue[:-1]], dtype=float)
        return before[:, None] - before[members]

    slow = 1 - _quick(lengths_s)
    of_edges = np.ones(len(band)), breaks, best_across(band, 3)
    return [*map(inner_sum, of_edges), inner_sum(slow) + slow[:, None]]


def _under(likeness: np.ndarray, level: float) -> np.ndarray:
    return 1 / (1 + np.exp(2.5 * (likeness - level)))


def _against_usual(lengths_s: np.ndarray) -> np.ndarray:
    return log_length(lengths_s) - np.log(_USUAL_S)


def _quick(lengths_s: np.ndarray) -> np.ndarray:
    return 1 / (1 + (lengths_s / _QUICK_S) ** 4)


def _held(lengths_s: np.ndarray) -> np.ndarray:
    return 1 - 1 / (1 + (lengths_s / _HELD_S) ** 6)
