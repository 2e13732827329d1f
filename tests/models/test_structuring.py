from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from adpipe.models import shot_encoder, structuring
from adpipe.models.shot_encoder import Pca, ShotEncoder
from adpipe.models.structuring import (
    BoundaryMatching,
    BoundaryNet,
    SegmentNet,
    ShotRun,
    TagNet,
    inside_video,
    suppress,
)
from adpipe.recipes.structuring import proposal_loss


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


ENCODER = ShotEncoder({"resnet50": 5, "length": 1}, dropout=0)


def encoded(rows):
    return ENCODER({"resnet50": rows[:, :5], "length": rows[:, 5:].abs()})


@pytest.mark.parametrize(
    "build",
    [
        lambda: BoundaryNet(ENCODER, 8),
        lambda: SegmentNet(ENCODER, 8, 3, 4),
        lambda: TagNet(6, 8, 3),
    ],
)
def test_longer_neighbours_in_a_batch_change_no_prediction(build):
    network, lengths = build().eval(), [3, 9, 1, 5]
    shots = torch.randn(sum(lengths), 6)
    torch.nn.init.normal_(network.output.weight, std=0.1)
    for video, batched in zip(shots.split(lengths), network(encoded(shots), lengths), strict=True):
        torch.testing.assert_close(batched, network(encoded(video), [len(video)])[0])


def test_a_new_boundary_net_already_keeps_reverse_shots_together():
    angles = torch.eye(5)[[0, 1, 0, 1, 2, 3, 2, 3]]
    shots = ENCODER({"resnet50": angles, "length": torch.ones(8, 1)})
    [logits] = BoundaryNet(ENCODER, 8)(shots, [8])
    assert (logits > 0).tolist() == [False, False, False, True, False, False, False]


@pytest.mark.parametrize(("count", "longest"), [(2, 4), (7, 3), (7, 9)])
def test_a_proposal_scores_as_its_least_sure_cut(count, longest):
    network, shots = SegmentNet(ENCODER, 8, 1, longest), encoded(torch.randn(count, 6))
    for weight in network.output.parameters():
        torch.nn.init.zeros_(weight)
    [cuts], [logits] = network.cues(shots, [count]), network(shots, [count])
    before = [np.inf, *cuts.tolist(), np.inf]
    for extra, first in inside_video(count, longest).nonzero().tolist():
        start, *inside, end = before[first : first + extra + 2]
        least = min(start, end, *np.negative(inside))
        assert logits[extra, first].flatten().tolist() == pytest.approx([least, least])


def test_boundary_matching_equals_sampling_then_convolving():
    layer, states = BoundaryMatching(3, 5), torch.randn(7, 3)
    starts, lengths = torch.tensor([0, 2, 6, 0]), torch.tensor([1, 3, 1, 7])
    middles, padded = np.arange(-1, 8) + 0.5, np.pad(states.numpy(), [(1, 1), (0, 0)])
    found = layer(states, starts, lengths).detach().numpy()
    for start, length, proposal in zip(starts.tolist(), lengths.tolist(), found, strict=True):
        points = np.linspace(start - length / 4, start + length * 5 / 4, 32)
        sampled = [np.interp(points, middles, channel) for channel in padded.T]
        expected = np.einsum("cn,cno->o", sampled, layer.weight.detach().numpy())
        np.testing.assert_allclose(proposal, expected, atol=1e-5)


def test_a_long_video_is_mapped_in_windows_without_seams(monkeypatch):
    network, shots = SegmentNet(ENCODER, 8, 1, 12).eval(), encoded(torch.randn(2000, 6))
    with torch.no_grad():
        [windowed] = network(shots, [2000])
        monkeypatch.setattr(structuring, "WINDOW", 2000)
        [whole] = network(shots, [2000])
    assert windowed.shape == (12, 2000, 2, 1)
    torch.testing.assert_close(windowed, whole)


def test_proposal_loss_weighs_one_positive_like_all_negatives():
    overlaps = torch.tensor([[1.0], [0.0], [0.0], [0.0]])
    logits = torch.zeros(4, 2, 1, requires_grad=True)
    loss = proposal_loss(logits, overlaps)
    loss.backward()
    assert loss.item() == pytest.approx(np.log(2) + 10 * 0.25)
    torch.testing.assert_close(logits.grad[0], -logits.grad[1:].sum(0))


def test_suppression_keeps_the_best_and_scores_a_gap_zero():
    scores = np.array([[0.5, 0.5, 0.0, 0.0, 0.6], [0.9, 0.8, 0.0, 0.0, 0.99]])
    assert suppress(scores, 0.01) == [ShotRun(0, 2, 0.9), ShotRun(2, 4, 0.0), ShotRun(4, 5, 0.6)]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 30), st.integers(1, 8), st.floats(0, 1), st.integers(0, 999))
def test_suppression_tiles_the_video(count, longest, lowest, seed):
    scores = np.random.default_rng(seed).random(tuple(inside_video(count, longest).shape))
    runs = suppress(scores, lowest)
    assert (runs[0].first, runs[-1].stop) == (0, count)
    assert all(one.first < one.stop == other.first for one, other in pairwise(runs))
    assert all(run.score >= lowest or run.score == 0 for run in runs)


def test_streamed_pca_equals_one_svd():
    rows = torch.randn(200, 6) * torch.tensor([1.0, 9, 3, 0.1, 5, 0.2]) + 4
    pca = Pca(6, 3)
    pca.fit(rows.split(7))
    left, strengths, _ = torch.linalg.svd(rows - rows.mean(0), full_matrices=False)
    torch.testing.assert_close(pca(rows).abs(), (left * strengths)[:, :3].abs(), atol=1e-3, rtol=0)


def test_components_that_training_cannot_determine_stay_silent():
    pca = Pca(6, 4)
    pca.fit([torch.randn(3, 6)])
    assert pca(torch.randn(5, 6)).ne(0).any(0).tolist() == [True, True, False, False]


@pytest.mark.parametrize("count", [1, 3])
def test_gradients_reach_the_first_layer_of_both_cnns(count):
    shots = {
        "image": torch.randint(256, (count, 32, 32, 3), dtype=torch.uint8),
        "mel": torch.randn(count, 64, 64).half(),
        "length": torch.ones(count, 1),
    }
    encoder = ShotEncoder({name: values.shape[-1] for name, values in shots.items()}, 0.5)
    joined = encoder(shots).joined
    joined.sum().backward()
    assert joined.shape == (count, encoder.width) == (count, 512 + 128 + 1)
    assert all(weight.grad.isfinite().all() for weight in encoder.parameters())


def test_pictures_in_several_passes_give_the_same_gradient(monkeypatch):
    network = shot_encoder.PictureCnn().eval()
    pictures = torch.randint(256, (5, 16, 16, 3), dtype=torch.uint8)
    first_layer = network.resnet.conv1.weight
    whole = torch.autograd.grad(network(pictures).sum(), first_layer)
    monkeypatch.setattr(shot_encoder, "PIXELS_A_PASS", 2 * 16 * 16)
    parts = torch.autograd.grad(network(pictures).sum(), first_layer)
    torch.testing.assert_close(parts, whole, atol=1e-3, rtol=1e-3)


def test_the_scale_of_a_vector_feature_does_not_matter_but_the_length_does():
    encoder = ShotEncoder({"resnet50": 2, "length": 1}, dropout=0)
    shots = {"resnet50": torch.tensor([[30.0, 40], [0, 0]]), "length": torch.tensor([[7.0], [2]])}
    torch.testing.assert_close(encoder(shots).joined, torch.tensor([[0.6, 0.8, 7], [0, 0, 2]]))
