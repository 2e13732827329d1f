import pytest

from adpipe.metrics.promotions import Ad, score_promotions

TRUTH = {
    "a": [
        Ad(0, 30, "sponsor", "NordVPN", "STONE 10", "nordvpn.com/stone"),
        Ad(30, 60, "sponsor", "Acme"),
        Ad(100, 120, "selfpromo"),
    ],
    "b": [Ad(0, 10, "sponsor")],
    "c": [],
}


def test_names_count_whatever_their_case_spacing_and_punctuation():
    guess = Ad(25, 28, "selfpromo", "nord-vpn", "stone10", "https://www.NordVPN.com/stone")
    scores = score_promotions(TRUTH, {"a": [guess]})
    assert (scores.brand, scores.code, scores.url, scores.brand_precision) == (0.5, 1, 1, 1)
    assert scores.span_f1 == {"sponsor": 0, "selfpromo": 0}


def test_spans_are_paired_inside_a_category():
    guesses = {"a": [Ad(0, 28, "sponsor"), Ad(100, 120, "sponsor")], "x": [Ad(0, 9, "sponsor")]}
    scores = score_promotions(TRUTH, guesses)
    assert scores.span_f1 == {"sponsor": pytest.approx(2 * 1 / (3 + 2)), "selfpromo": 0}
    assert scores.brand_precision is None


def test_a_name_is_wrong_elsewhere_and_not_judged_where_the_truth_has_none():
    guesses = {
        "a": [Ad(0, 30, "sponsor", "NordVPN"), Ad(30, 60, "sponsor", "NordVPN")],
        "b": [Ad(0, 10, "sponsor", "Globex")],
        "c": [Ad(0, 10, "sponsor", "Acme")],
    }
    scores = score_promotions(TRUTH, guesses)
    assert scores.brand_precision == pytest.approx(1 / 3)
    assert scores.missed_brands == [("a", 30, "Acme", "NordVPN")]
