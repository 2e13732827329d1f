import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adpipe.errors import StorageError
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef, FeatureStore, Unwritten
from adpipe.store.location import Location
from adpipe.store.overlap import AT_ONCE, overlapped


@given(st.lists(st.integers(0, 30), max_size=80), st.booleans())
def test_results_keep_their_order_and_little_is_held(sizes, promptly):
    drawn, given = [], []

    def items():
        for number in range(len(sizes)):
            held = drawn[len(given) :]
            assert len(held) < AT_ONCE and sum(held) < 20
            drawn.append(sizes[number])
            yield number

    for result in overlapped(str, items(), sizes.__getitem__, 20, promptly):
        given.append(result)
    assert given == list(map(str, range(len(sizes))))


def test_calls_wait_together():
    barrier = threading.Barrier(AT_ONCE, timeout=20)
    assert sorted(overlapped(lambda item: barrier.wait(), range(AT_ONCE))) == list(range(AT_ONCE))


def test_what_was_begun_before_a_fault_is_given():
    def items():
        yield from "ab"
        raise StorageError("down")

    results = overlapped(str.upper, items())
    assert [next(results), next(results)] == ["A", "B"]
    with pytest.raises(StorageError):
        next(results)


def test_two_writers_of_one_new_file_lose_nothing(s3):
    store, random = FeatureStore(Location.of(s3)), np.random.default_rng(0)
    widths = {"a": 1, "b": 1, "large": 100_000, "c": 1, "d": 1}
    values = {FeatureRef("abc", name, "0"): random.random((1, n)) for name, n in widths.items()}
    for refs in (list(values)[:3], list(values)[3:]):
        unwritten = Unwritten(new_sources={"abc"})
        for ref in refs:
            unwritten.add(ref, FeatureRows(np.zeros(1), np.ones(1), values[ref]))
        store.write_all(unwritten)
    names = {file.location.name.partition("-")[0] for file in store.folder("abc").files()}
    assert names == {"small.zip", "large", "c", "d"}
    assert store.finished("abc") == {ref.label: 1 for ref in values}
    for ref, rows in store.read_all(values).items():
        assert (rows.values == values[ref]).all() and (store.read(ref).values == values[ref]).all()

    (store.folder("abc") / "small.zip").write(b"")
    store.drop_damaged("abc")
    assert len(store.folder("abc").files()) == len(store.finished("abc")) == 3
