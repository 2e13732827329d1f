from dataclasses import replace

import numpy as np
import pytest

from adpipe.models.scenes.cues import find_cues, pieces_to_cut
from adpipe.models.scenes.phrases import KINDS
from adpipe.models.scenes.pieces import Pieces, likeness_bands
from tests.footage import concepts, footage, picture_of, showing


def with_pictures(features, pictures):
    return features | {"colours": replace(features["colours"], values=pictures.astype(np.uint8))}


def test_a_change_of_colour_does_not_split_a_shot():
    features = footage([1], 6)
    late = (features["colours"].start_s > 3)[:, None, None, None]
    changing = with_pictures(features, np.where(late, picture_of(2), picture_of(1)))
    assert Pieces.of(changing).edges_s.tolist() == [0, 6]


def test_a_sliver_of_a_shot_joins_its_neighbour():
    pieces = Pieces.of(footage([1, 2, 3, 4, 5], [0.1, 2, 0.2, 2, 0.04]))
    assert pieces.edges_s == pytest.approx([0, 2.1, 4.34])


@pytest.mark.parametrize(
    ("black", "edges_s"),
    [([0], [0, 4, 6]), ([1], [0, 4, 6]), ([2], [0, 2, 6]), ([0, 1, 2], [0, 6])],
)
def test_a_black_screen_joins_its_neighbour_unless_it_has_words(black, edges_s):
    features = footage([1, 2, 3])
    pictures, is_black = features["colours"].values, np.isin(np.arange(60) // 20, black)
    pictures[is_black] = 2
    assert pieces_to_cut(features, 0.6, 2).edges_s.tolist() == edges_s
    assert len(pieces_to_cut(features, 0.6, 1)) == 3
    pictures[is_black, 4, 6:10] = 18
    assert len(pieces_to_cut(features, 0.6, 2)) == 3


def test_black_bars_do_not_make_places_alike():
    features = footage([1, 2])
    barred = features["colours"].values.copy()
    barred[:, :, :5] = barred[:, :, -5:] = 0
    plain, with_bars = (Pieces.of(f).tint for f in (features, with_pictures(features, barred)))
    assert with_bars[0] @ with_bars[1] == pytest.approx(plain[0] @ plain[1], abs=0.1)


@pytest.mark.parametrize(("cards", "begins", "begun"), [([4, 5], [3], [4]), ([1], [], [])])
def test_closing_cards_are_those_that_run_to_the_end(cards, begins, begun):
    card = concepts().contrasted(concepts().kinds)[KINDS.index("card")]
    pieces = Pieces.of(showing(footage([1] * 6), cards, card))
    chances = find_cues(pieces, concepts(), 2).edges[:-1, -2:].T
    assert [np.flatnonzero(cue > 0.5).tolist() for cue in chances] == [begins, begun]


@pytest.mark.parametrize("version", [1, 2])
def test_span_cues_are_what_their_names_say(version):
    pieces = Pieces.of(footage(np.random.default_rng(0).integers(4, size=10)))
    band = likeness_bands(pieces, concepts(), 10, version)["overall"]
    likeness = np.full((10, 10), np.nan)
    for one, other in zip(*np.tril_indices(10, -1), strict=True):
        likeness[one, other] = likeness[other, one] = band[one, one - other - 1]
    first, last = 2, 6
    inside = likeness[first : last + 1, first : last + 1]
    beside = likeness[first : last + 1, [first - 1, last + 1]]
    expected = {
        "weakest link": min(inside[:edge, edge:].max() for edge in range(1, 5)),
        "best matches": np.nanmax(inside, axis=1).sum(),
        "mean likeness": np.nanmean(inside),
        "likeness to its neighbours": beside.mean(axis=0).sum(),
        "theirs to each other": likeness[first - 1, last + 1],
    }
    cues = find_cues(pieces, concepts(), version).spans[last, last - first]
    absent = [name for name, value in expected.items() if np.abs(cues - value).min() > 1e-4]
    assert absent == ([] if version == 1 else ["weakest link"])
