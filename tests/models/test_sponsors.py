from itertools import pairwise, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from adpipe.models.sponsors import cues
from adpipe.models.sponsors.finder import Calibration, snapped
from adpipe.models.sponsors.spans import _best, _likely_spans, as_breaks, candidates, kept_apart
from adpipe.models.sponsors.steps import Scale, Steps
from adpipe.models.sponsors.terms import TERMS, common_terms
from adpipe.recipes.sponsors.network import SponsorNet
from adpipe.recipes.sponsors.objective import _log_total, sponsor_loss
from adpipe.store.feature_rows import FeatureRows


def outputs_for(steps, spans):
    outputs = np.full((steps, 2, 3), -8.0)
    outputs[:, 1, 0] = -0.5
    for start, end in spans:
        outputs[start:end, :, 0] = 4, 0.2
        outputs[start, :, 1] = outputs[end - 1, :, 2] = 3
    return outputs


@given(st.integers(1, 7), st.integers(0, 99))
def test_span_chances_are_those_of_counting_every_layout(steps, seed):
    scores = np.random.default_rng(seed).uniform(-0.7, 0.7, (steps, 3))
    weights, total = {}, 0
    for layout in product([0, 1], repeat=steps):
        spans = np.flatnonzero(np.diff([0, *layout, 0])).reshape(-1, 2).tolist()
        weight = np.exp(
            sum(scores[a:b, 0].sum() + scores[a, 1] + scores[b - 1, 2] for a, b in spans)
        )
        total += weight
        for span in map(tuple, spans):
            weights[span] = weights.get(span, 0) + weight
    for span, chance in zip(*_likely_spans(scores), strict=True):
        assert chance == pytest.approx(weights[tuple(span)] / total)


@pytest.mark.parametrize("steps", [1, 2, 5, 8, 13])
def test_the_paired_sum_over_paths_is_a_matrix_product(steps):
    moves = torch.randn(1, steps, 2, 2, generator=torch.Generator().manual_seed(steps))
    expected = torch.linalg.multi_dot([torch.eye(2), *moves[0].exp()])[0, 0].log()
    assert _log_total(moves).item() == pytest.approx(expected.item(), abs=1e-4)


@pytest.mark.parametrize("spans", [[], [(0, 5)], [(10, 11), (40, 300), (390, 400)]])
def test_clear_spans_are_found_exactly(spans):
    sure = [one for one in candidates(outputs_for(400, spans)) if one.evidence[0] > 0]
    assert [(round(one.start), round(one.end)) for one in sure] == spans


@given(st.integers(1, 120), st.integers(0, 99))
def test_candidates_are_in_order_and_inside(steps, seed):
    found = candidates(np.random.default_rng(seed).normal(-1, 3, (steps, 2, 3)))
    assert all(0 <= one.start < one.end <= steps + 1e-9 for one in found)
    assert all(one.end - 2 <= other.start for one, other in pairwise(found))


def test_the_candidate_is_the_span_likeliest_to_match_and_in_version_1_that_of_the_best_iou():
    spans, chances = np.array([[0, 10], [0, 24], [0, 40]]), np.array([0.45, 0.28, 0.27])
    chosen = [_best(spans, chances, np.zeros((40, 3)), version)[1].tolist() for version in (1, 2)]
    assert chosen == [[0, 10], [0, 24]]


def test_reads_are_one_break_unless_plain_talk_parts_them():
    inside = np.full(400, -6.0)
    inside[60:120] = -1
    reads = [(0, 30, 0.3), (35, 60, 0.9), (120, 150, 0.1), (190, 220, 0.8), (222, 230, 0.02)]
    assert as_breaks(reads, inside) == [(0, 150, 0.9), (190, 220, 0.8), (222, 230, 0.02)]


def test_produced_spots_are_one_break_across_a_clip_and_a_hosts_reads_are_not():
    inside, reads = np.full(400, -6.0), [(0, 30, 0.5), (90, 120, 0.5), (300, 330, 0.5)]
    assert as_breaks(reads, inside, np.ones(400)) == [(0, 120, 0.75), reads[2]]
    assert as_breaks(reads, inside, -np.ones(400)) == reads
    in_a_podcast = as_breaks(reads, np.full(4000, -6.0), -np.ones(4000))
    assert in_a_podcast == [(0, 120, 0.75), reads[2]]


def test_an_unmarked_read_costs_less_than_a_marked_one_that_is_missed():
    ones = torch.ones(1, 200)

    def loss(found, marked, complete=False):
        inside = torch.zeros(1, 200)
        for start, end in marked:
            inside[0, start:end] = 1
        outputs = torch.tensor(outputs_for(200, found))[None]
        outputs[:, :, 0] = 0  # leaves only the layout's part to differ
        return sponsor_loss(outputs, inside, ones, ones.bool(), complete)

    one, both = [(10, 40)], [(10, 40), (120, 150)]
    assert loss(both, one) - loss(one, one) < (loss(one, both) - loss(both, both)) / 2
    assert loss(both, one, complete=True) > loss(both, one) + 10


def test_padding_changes_no_output():
    torch.manual_seed(0)
    network, values = SponsorNet({"text": 5}, 8, 3).eval(), torch.randn(1, 30, 5)
    alone = network({"text": values[:, :20]}, torch.ones(1, 20, dtype=torch.bool))
    padded = network({"text": values}, torch.arange(30)[None] < 20)
    assert torch.allclose(alone, padded[:, :20], atol=1e-5)


def test_edges_snap_to_sentences_and_then_to_cuts():
    said = "So that works. Thanks to Dr. Foam for the soap. Now back to it".split()  # noqa: SIM905
    words = FeatureRows(np.arange(14.0), np.arange(14.0) + 0.8, text=said)
    cuts = FeatureRows(np.array([0, 2.9, 12]), np.array([2.9, 12, 14]))
    span = np.array([[4.6, 8.7]])
    assert snapped(span, {}).tolist() == [[4.6, 8.7]]
    assert snapped(span, {"transcript": words}).tolist() == [[3, 9.8]]
    assert snapped(span, {"transcript": words, "shots": cuts}).tolist() == [[2.9, 9.8]]


def test_calibration_recovers_true_chances():
    rng = np.random.default_rng(0)
    count = len(Calibration().weights) - 1
    evidence, true = rng.normal(0, 2, (4000, count)), Calibration((1.0, *[0.0] * (count - 1), -1.0))
    right = rng.random(4000) < true.chances(evidence)
    fitted = Calibration().refitted(evidence, right, right.sum())
    assert abs(fitted.chances(evidence) - true.chances(evidence)).mean() < 0.02
    assert 0.25 < fitted.threshold <= 0.5


@given(st.integers(0, 999))
def test_selected_spans_of_two_categories_never_overlap(seed):
    rng = np.random.default_rng(seed)
    spans = np.sort(rng.uniform(0, 100, (2, 8))).reshape(-1, 2)
    parted, selected = kept_apart(spans, rng.random(8), rng.random(8) < 0.8)
    assert (np.diff(sorted(parted[selected].tolist()), axis=-1) > 0).all()
    assert (np.diff(np.ravel(sorted(parted[selected].tolist()))) >= 0).all()


def test_a_span_inside_another_gives_way_and_one_beside_it_is_trimmed():
    spans = np.array([[0.0, 90], [30, 40], [85, 110]])
    parted, selected = kept_apart(spans, np.array([0.6, 0.9, 0.5]), np.ones(3, bool))
    assert parted[selected].tolist() == [[0, 90], [90, 110]]


def wording_of(*said):
    """A step for each of `said`."""
    times_s = np.arange(len(said) + 1.0)
    words = cues.plain_words(FeatureRows(times_s[:-1], times_s[1:], text=said), by_letter=True)
    return cues.wording_cues(words.text, words.start_s.astype(int), len(said))


def test_the_same_wording_shares_a_cue_in_any_language():
    english = wording_of("Hello,", "Sponsored", "by", "x").max(0)
    for said in (["patrocinado", "por"], ["大家好，本期视", "频由云盾带来"], ["アクメの提供です"]):
        assert (wording_of(*said) * english).any()
    assert not wording_of("unlinked", "decode", "linkage", "你好", "...").any()


def test_a_name_that_follows_sponsored_by_is_marked_where_it_comes_again():
    named = wording_of("sponsored", "by", "Zorblat", *["a"] * 50, "zorblat")[:, -1]
    assert np.flatnonzero(named).tolist() == [53]


def test_most_of_what_a_long_video_shares_is_removed_and_little_of_a_short_one():
    def left(count, version):
        times_s = np.arange(count + 1.0)
        rows = FeatureRows(times_s[:-1], times_s[1:], np.ones((count, 384), "f2"), ["a"] * count)
        scales = {"text": Scale(np.zeros(384), np.array(1.0))}
        return Steps.of({"text": rows, "transcript": rows}, scales, version).inputs["text"][0, 0]

    assert left(2000, 2) < 0.1 < 0.8 < left(20, 2) < left(2000, 1) == 1


def test_terms_are_the_words_and_pairs_of_several_videos_whatever_their_case():
    def transcript(said, words_a_second=1):
        times_s = np.arange(len(said.split()) + 1) / words_a_second
        return FeatureRows(times_s[:-1], times_s[1:], text=said.split())

    known = common_terms([transcript(f"use code x{n} x{n} x{n} x{n}") for n in range(4)])
    assert len(known) == 4  # the words, their pair, and "use" as the first word
    assert len(common_terms([])) == len(common_terms([FeatureRows()])) == 0

    scales = {"text": Scale(np.zeros(384), np.array(1.0), known)}
    text = FeatureRows(np.arange(4.0), np.arange(1, 5.0), np.ones((4, 384), "f2"))

    def counts(**features):
        return np.count_nonzero(Steps.of(features, scales, 2).inputs[TERMS], axis=1).tolist()

    assert counts(text=text, transcript=transcript("x1 Use CODE! code")) == [0, 1, 2, 1]
    assert counts(text=text, transcript=transcript("code " * 9, 9)) == [6, 0, 0, 0]
    assert counts(transcript=transcript("use code")) == []
