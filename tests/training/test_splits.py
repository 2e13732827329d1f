import pytest
from hypothesis import given
from hypothesis import strategies as st

from adpipe.errors import InputError
from adpipe.inputs.video_truth import VideoTruth
from adpipe.store.features import StoredVideo
from adpipe.training.objective import Example
from adpipe.training.splits import folds, hold_out, without_test


def examples_of(rows):
    """Each row is a video's content, group and split."""
    return [
        Example(str(n), VideoTruth(group=group, split=split), StoredVideo(None, str(content), {}))
        for n, (content, group, split) in enumerate(rows)
    ]


def ids(examples):
    return sorted(int(example.video_id) for example in examples)


def links(examples):
    return {link for e in examples for link in (e.video.content_hash, e.truth.group) if link}


videos = st.lists(
    st.tuples(st.integers(0, 30), st.sampled_from([None, None, None, "a", "b"]), st.none()),
    min_size=1,
    max_size=40,
)


@given(videos, st.integers(0, 5), st.floats(0, 0.99))
def test_copies_and_groups_stay_on_one_side(rows, seed, share):
    examples = examples_of(rows)
    train, validation = hold_out(examples, share, seed)
    assert train
    assert ids(train + validation) == ids(examples)
    assert not links(train) & links(validation)
    assert ids(hold_out(examples[::-1], share, seed)[1]) == ids(validation)


@given(videos, st.integers(0, 5))
def test_folds_score_each_video_once(rows, seed):
    examples = examples_of([*rows, (100, None, None), (101, None, None)])
    parts = folds(examples, 3, seed)
    assert ids(example for _, held in parts for example in held) == ids(examples)
    assert all(held and not links(others) & links(held) for others, held in parts)


def test_the_seed_decides():
    examples = examples_of((n, None, None) for n in range(40))
    one, other = (ids(hold_out(examples, 0.25, seed)[1]) for seed in (0, 1))
    assert len(one) == len(other) == 10
    assert one != other


def test_the_split_column_is_honoured():
    rows = [(0, None, "train"), (1, "g", "validation"), (2, "g", None), (3, "g", "train")]
    rows += [(4, None, "test"), (4, None, "train"), (6, None, None)]
    others, test = without_test(examples_of(rows))
    train, validation = hold_out(others, 0.5, 0)
    assert (ids(train), ids(validation), ids(test)) == ([0, 3, 6], [1, 2], [4, 5])


def test_too_few_groups_for_the_folds():
    with pytest.raises(InputError, match="there are 1"):
        folds(examples_of([(0, "g", None), (1, "g", None)]), 2, 0)
