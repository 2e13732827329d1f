import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from adpipe.models.sponsor_paper import SpanPointer, likeliest_span


@torch.no_grad()
def test_padding_changes_no_prediction():
    torch.manual_seed(0)
    network, lengths = SpanPointer(8).eval(), [3, 40, 1, 17]
    frames = torch.randn(sum(lengths), 8)
    together = network(frames, lengths)
    for batched, video in zip(together, frames.split(lengths), strict=True):
        torch.testing.assert_close(batched[:, : len(video)], network(video, [len(video)])[0])
        assert not batched[:, len(video) :].exp().any()


@given(st.lists(st.tuples(st.floats(-20, 0), st.floats(-20, 0)), min_size=1, max_size=20))
def test_the_span_is_the_best_whose_end_is_not_before_its_start(frames):
    starts, ends = np.array(frames).T
    first, last = likeliest_span(starts, ends)
    best = max(starts[a] + ends[b] for b in range(len(frames)) for a in range(b + 1))
    assert first <= last
    assert starts[first] + ends[last] == pytest.approx(best)
