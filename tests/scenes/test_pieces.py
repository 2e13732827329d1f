from dataclasses import replace

import numpy as np
import pytest

from adpipe.models.scenes.cues import find_cues
from adpipe.models.scenes.likeness import likeness_bands
from adpipe.models.scenes.pieces import Pieces
from tests.scenes.footage import concepts, footage, picture_of


def with_pictures(features, pictures):
    return features | {"colours": replace(features["colours"], values=pictures.astype(np.uint8))}


def dissolving(length_s, middle_s):
    """One shot that passes from one place to another in 0.6 s."""
    features = footage([1], length_s)
    mix = np.clip((features["colours"].start_s - middle_s) / 0.6 + 0.5, 0, 1)[:, None, None, None]
    return with_pictures(features, (1 - mix) * picture_of(1) + mix * picture_of(2))


@pytest.mark.parametrize(("length_s", "middle_s"), [(6, 2.0), (500, 199.9), (500, 431.0)])
def test_a_dissolve_splits_its_shot(length_s, middle_s):
    edges_s = Pieces.of(dissolving(length_s, middle_s)).edges_s
    assert edges_s == pytest.approx([0, middle_s, length_s], abs=0.25)


def test_each_part_of_a_split_shot_has_its_own_keyframes():
    features = dissolving(6, 2.0)
    features["dino"].values[0] = np.eye(3, 384)
    pieces = Pieces.of(features)
    np.testing.assert_allclose(pieces.dino[:, :3], [[1, 0, 0], [0, 0.707, 0.707]], atol=1e-3)
    assert pieces.has_middle.tolist() == [False, True]


def test_a_change_just_after_a_cut_splits_nothing():
    assert len(Pieces.of(dissolving(6, 0.5))) == 1


def test_a_sliver_of_a_shot_joins_its_neighbour():
    pieces = Pieces.of(footage([1, 2, 3, 4, 5], [0.1, 2, 0.2, 2, 0.04]))
    assert pieces.edges_s == pytest.approx([0, 2.1, 4.34])


def test_black_bars_do_not_make_places_alike():
    features = footage([1, 2])
    barred = features["colours"].values.copy()
    barred[:, :, :5] = barred[:, :, -5:] = 0
    plain, with_bars = (Pieces.of(f).tint for f in (features, with_pictures(features, barred)))
    assert with_bars[0] @ with_bars[1] == pytest.approx(plain[0] @ plain[1], abs=0.1)


def test_span_cues_are_what_their_names_say():
    pieces = Pieces.of(footage(np.random.default_rng(0).integers(4, size=10)))
    band = likeness_bands(pieces, concepts(), 10)["overall"]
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
    cues = find_cues(pieces, concepts()).spans[last, last - first]
    assert [name for name, value in expected.items() if np.abs(cues - value).min() > 1e-4] == []
