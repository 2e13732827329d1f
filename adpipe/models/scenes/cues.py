"""The signs that a scene ends at an edge, and that a run of pieces is one scene."""

from typing import NamedTuple

import numpy as np

from adpipe.models.scenes.concepts import KINDS, Concepts
from adpipe.models.scenes.likeness import ACROSS, across_edges, likeness_bands, looking_ahead
from adpipe.models.scenes.pieces import Pieces
from adpipe.models.scenes.tiling import first_pieces

LONGEST = 48  # pieces in a scene
_NEARBY = 15  # pieces on each side that set the local pace and likeness
_LENGTHS_S = (0.5, 30.0)  # lengths count only within those that ads have, so long video is sane


class Cues(NamedTuple):
    edges: np.ndarray  # (pieces, cues): of the edge after each piece; the last row is unused
    spans: np.ndarray  # (pieces, longest, cues), laid out as in `tiling`


def find_cues(pieces: Pieces, concepts: Concepts) -> Cues:
    bands = likeness_bands(pieces, concepts, LONGEST)
    edges = [*_timing(pieces), *_content(pieces, concepts), *_sound_change(pieces)]
    edges += [cue for name, band in bands.items() for cue in _links(band, name == "overall")]
    cards = concepts.card_chance(pieces.siglip)
    spans = [*_shape(pieces, cards), *_cohesion(bands["overall"], pieces)]
    return Cues(*(np.nan_to_num(np.stack(cues, -1, dtype=np.float32)) for cues in (edges, spans)))


def _timing(pieces: Pieces) -> list[np.ndarray]:
    lengths, at_s = log_length(pieces.lengths_s), pieces.edges_s[1:]
    return [
        *(_shifted(lengths, by) for by in (-1, 0, 1, 2)),
        _local_mean(lengths),
        np.exp(-at_s / 3),
        np.exp((at_s - at_s[-1]) / 4),
        pieces.shot == _shifted(pieces.shot, 1),  # a gradual transition
    ]


def _content(pieces: Pieces, concepts: Concepts) -> list[np.ndarray]:
    matches = dict(zip(KINDS, concepts.kind_matches(pieces.siglip).T, strict=True))
    face = concepts.kind_chances(pieces.siglip)[:, KINDS.index("face")]
    card, inside = matches["card"], np.tanh(50 * (matches["indoor"] - matches["outdoor"]))
    return [
        *(_shifted(kind, by) for kind in (card, face) for by in (0, 1)),
        *(np.abs(_shifted(kind, 1) - kind) for kind in (card, inside)),
    ]


def _sound_change(pieces: Pieces) -> list[np.ndarray]:
    ending, beginning = pieces.sound_ends[:, 1], _shifted(pieces.sound_ends[:, 0], 1)
    rise = beginning - ending
    lull = ending.mean(axis=1) - _local_mean(pieces.sound.mean(axis=1))
    return [np.log1p(np.abs(rise).mean(axis=1).clip(2)), *np.tanh([rise.mean(1) / 10, lull / 10])]


def _links(band: np.ndarray, in_full: bool) -> list[np.ndarray]:
    """How alike the two sides of each edge are: at best and on average, near and further off."""
    pairs = across_edges(band)
    near, far = (pairs[:, :size, :size].reshape(len(band), -1) for size in (2, 4))
    links = [pairs[:, 0, 0], np.fmax.reduce(far, axis=1), _mean(near)]
    if in_full:
        best = np.fmax.reduce(near, axis=1)
        links += [best, _mean(far), best - _local_mean(np.nan_to_num(best))]
    return links


def _shape(pieces: Pieces, cards: np.ndarray) -> list[np.ndarray]:
    members = _members(len(pieces))
    count = np.broadcast_to(np.arange(members.shape[1]) + 1, members.shape)
    length = log_length(pieces.edges_s[1:, None] - pieces.edges_s[members])
    most_card = np.maximum.accumulate(cards[members], axis=1)
    least_card = np.minimum.accumulate(cards[members], axis=1)
    closes = np.arange(len(pieces))[:, None] == len(pieces) - 1
    return [
        *(count == 1, count == 2, np.log(count), length, (count == 1) * length),
        *(most_card - least_card, closes * least_card, closes * np.abs(length - 1.2)),
    ]


def _cohesion(band: np.ndarray, pieces: Pieces) -> list[np.ndarray]:
    """What holds each span together from inside, and what pulls at it from outside."""
    members = _members(len(pieces))
    ahead = looking_ahead(band)
    links = np.fmax.accumulate(np.fmax.accumulate(across_edges(band), axis=1), axis=2)
    # `[p, d]` is p's best match among the d pieces behind it, or ahead of it.
    best_behind, best_ahead = (
        np.fmax.accumulate(np.pad(side, [(0, 0), (1, 0)], constant_values=np.nan), axis=1)
        for side in (band, ahead)
    )
    weakest, linked, breaks, matched, ends_matched, mean = np.zeros((6, *members.shape))
    pairs, to_earlier = np.zeros(len(pieces)), np.cumsum(ahead, axis=1)
    for k in range(1, members.shape[1]):
        inside, back = members[:, : k + 1], np.arange(k + 1)
        room = np.minimum(back[:-1], ACROSS - 1)
        inner_links = links[inside[:, 1:], room[::-1], room]
        matches = np.fmax(best_behind[inside, k - back], best_ahead[inside, back])
        weakest[:, k], linked[:, k] = inner_links.min(axis=1), inner_links.sum(axis=1)
        breaks[:, k] = inner_links.clip(max=0).sum(axis=1)
        matched[:, k], ends_matched[:, k] = matches.sum(axis=1), matches[:, 0] + matches[:, -1]
        pairs += to_earlier[members[:, k], k - 1]
        mean[:, k] = pairs / (k * (k + 1) / 2)

    k = np.arange(members.shape[1])
    pace_s = (pieces.edges_s[1:, None] - pieces.edges_s[members]) / (k + 1)
    # Three or more quick, unlike shots are a montage, in which a break parts nothing.
    quick = (k >= 2) / (1 + (pace_s / 1.5) ** 3)
    unlike = (k >= 2) * (matched / (k + 1)).clip(max=0)
    pull_on = np.nan_to_num(np.roll(np.cumsum(band, axis=1), -1, axis=0)[:, k])
    pull_back = np.nan_to_num(to_earlier[members - 1, k])
    inner = [weakest, linked, breaks, matched, ends_matched, mean, mean * k]
    return [*inner, quick * breaks, unlike, (pull_on + pull_back) / (k + 1)]


def log_length(lengths_s: np.ndarray) -> np.ndarray:
    return np.log(np.clip(lengths_s, *_LENGTHS_S))


def _members(pieces: int) -> np.ndarray:
    return first_pieces(pieces, min(pieces, LONGEST)).clip(0)


def _shifted(rows: np.ndarray, by: int) -> np.ndarray:
    """Each row is replaced by the one `by` after it, or by the video's first or last."""
    return rows[(np.arange(len(rows)) + by).clip(0, len(rows) - 1)]


def _local_mean(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, _NEARBY, constant_values=np.nan)
    return _mean(np.lib.stride_tricks.sliding_window_view(padded, 2 * _NEARBY + 1))


def _mean(rows: np.ndarray) -> np.ndarray:
    """Of each row's known values; 0 if it has none."""
    return np.nansum(rows, axis=1) / np.maximum(np.isfinite(rows).sum(axis=1), 1)
