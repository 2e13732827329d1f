from itertools import product

import numpy as np
import pytest

from adpipe.models.commercial_cues import FEATURES
from adpipe.models.commercial_seams import run_seams
from adpipe.models.commercials import BREAK_COST, SpotModel, find_commercials, run_chances
from adpipe.store.feature_rows import FeatureRows, unit
from benchmarks.broadcasts import BARS, Clip, features_in, joined
from tests.videos import make_video


def footage(kinds, lengths_s, seed, is_ad=False):
    """Shots of one place, which lean toward the phrases of their kinds as real pictures do."""
    rng, phrases = np.random.default_rng(seed), SpotModel.shipped().phrases
    usual = np.mean([rows.mean(axis=0) for rows in phrases.values()], axis=0)
    leanings = np.array([phrases[kind].mean(axis=0) - usual for kind in kinds])
    leanings[np.isin(kinds, ["ad", "card"])] *= 1.7  # as far as real ads do

    def looks(*shape):
        return unit(2 * rng.normal(size=shape[-1]) + rng.normal(size=(len(kinds), *shape)))

    siglip = unit(looks(len(usual)) + 0.35 * leanings)
    steps = round(10 * sum(lengths_s))
    colours, decibels = np.full((steps, 9, 16, 3), 128, np.uint8), rng.normal(-23, 2, steps)
    return Clip(np.array(lengths_s, float), siglip, looks(3, 384), colours, decibels, is_ad)


def programme(length_s, seed=0):
    lengths_s = np.random.default_rng(seed).uniform(1, 7, length_s)
    return footage(["programme"] * length_s, lengths_s, seed).between(0, length_s)


def ad(length_s, seed):
    shots = round(length_s / 1.5)
    return footage(["ad"] * (shots - 1) + ["card"], [length_s / shots] * shots, seed, is_ad=True)


def selected(features, spoken=None):
    spots = find_commercials(features, spoken)
    return [(round(s.start_s, 2), round(s.end_s, 2)) for s in spots if s.selected]


@pytest.mark.parametrize("place_s", [0, 100, 200])
def test_each_ad_of_a_break_is_a_spot(place_s):
    show, ads = programme(200), [ad(30, 1), ad(15, 2), ad(15, 3), ad(60, 4)]
    features, _ = joined([show.between(0, place_s), *ads, show.between(place_s, 200)])
    edges_s = [(0, 30), (30, 45), (45, 60), (60, 120)]
    assert selected(features) == [(place_s + a, place_s + b) for a, b in edges_s]


def test_an_ad_that_is_shown_again_is_found_both_times():
    show, again = programme(180), ad(30, 1)
    parts = [show.between(0, 60), again, show.between(60, 120), again, show.between(120, 180)]
    assert selected(joined(parts)[0]) == [(60, 90), (150, 180)]


def test_programmes_their_joins_and_their_excerpts_raise_none():
    show = programme(400)
    cutaway = [show.between(0, 100), programme(40, seed=1), show.between(100, 400)]
    for clips in ([show], [show, programme(100, seed=1)], cutaway, [show.between(50, 80)]):
        assert selected(joined(clips)[0]) == []


def test_plain_pictures_raise_none_though_they_are_cut_on_the_beat():
    assert find_commercials(joined([footage(["blank"] * 50, [2] * 50, 0)])[0]) == []


def test_a_reel_is_a_spot_for_each_ad():
    assert selected(joined([ad(30, n) for n in (1, 2, 3)])[0]) == [(0, 30), (30, 60), (60, 90)]


def test_words_are_evidence_but_make_no_spot_alone():
    features, spoken = joined([ad(30, 1)])[0], [(0, 30, 0.99)]
    (silent,), (heard,) = find_commercials(features), find_commercials(features, spoken)
    assert (silent.evidence, heard.evidence) == (("picture",), ("speech", "picture"))
    assert selected(joined([programme(200)])[0], spoken) == []


def in_a_programme(clip, names=("siglip", "dino", "colours", "loudness")):
    show = programme(120)
    features, _ = joined([show.between(0, 60), clip, show.between(60, 120)])
    return {name: features[name] for name in names}


def test_sound_is_evidence_where_it_counted_and_is_not_needed():
    loud = ad(30, 1).at_level(-12).padded(2, 2)
    cases = in_a_programme(loud), in_a_programme(ad(30, 1)), in_a_programme(loud, FEATURES)
    evidence = [[s.evidence for s in find_commercials(case) if s.selected] for case in cases]
    assert evidence == [[("picture", "sound")], [("picture",)], [("picture",)]]


@pytest.mark.parametrize("place_s", [0, 60, 120])
@pytest.mark.parametrize(
    "kinds", [["card"], ["programme"] * 11 + ["title"]], ids=["logo", "titles"]
)
def test_a_programme_s_own_logo_or_titles_raise_none(kinds, place_s):
    show, insert = programme(120), footage(kinds, [17.5 / len(kinds)] * len(kinds), 1)
    features, _ = joined([show.between(0, place_s), insert, show.between(place_s, 120)])
    assert selected(features) == []


def test_a_card_in_the_last_frame_counts_for_a_short_video_alone():
    def scores(length_s, last_kind):
        features, _ = joined([footage(["ad"] * 10, [length_s / 10] * 10, 1)])
        last_frame = footage([last_kind], [1], 2).siglip
        features["closing"] = FeatureRows(
            np.array([length_s - 1]), np.array([length_s]), last_frame
        )
        return [spot.score for spot in find_commercials(features)]

    assert max(scores(30, "card")) > max(scores(30, "programme"))
    assert scores(90, "card") == scores(90, "programme")


def test_louder_footage_in_bars_and_black_frames_is_not_yet_an_ad():
    assert (
        selected(in_a_programme(programme(40, 1).at_level(-12).barred(BARS[1]).padded(2, 2))) == []
    )


def test_seams_are_seen_at_their_cuts_alone():
    features = in_a_programme(ad(30, 1).at_level(-12).barred(BARS[0]).padded(2, 2))
    runs = np.array([0, 20, 60, 90.4, 120]), np.array([2, 1]), np.array([3, 4])
    seams = run_seams(features["colours"], features["loudness"], *runs)
    assert seams.black_s == pytest.approx([0.4, 0], abs=0.11)
    for name in ("black", "other bars", "sound: hush", "sound: other level"):
        at_the_ad, elsewhere = seams.cues[f"{name} at both edges"]
        assert at_the_ad > 0.25 > elsewhere, name


def test_no_pictures_and_too_few_seconds_give_nothing():
    assert find_commercials({}) == find_commercials({"siglip": FeatureRows()}) == []
    for length_s in (0.04, 3, 5000):
        assert find_commercials(joined([footage(["card"], [length_s], 0)])[0]) == []


def test_chances_are_those_of_listing_every_parting():
    count, reach = 6, 3
    scores = np.random.default_rng(0).normal(1, 2, (count, reach))
    scores[np.add.outer(range(count), range(reach)) >= count] = -np.inf
    expected, total = np.zeros_like(scores), 0.0
    for marks in map("".join, product(".[-", repeat=count)):  # programme, a spot begins, goes on
        runs = [(n, len(marks) - n - 1 - len(marks[n + 1 :].lstrip("-"))) for n in range(count)]
        runs = [run for run in runs if marks[run[0]] == "["]
        if ".-" not in f".{marks}" and all(further < reach for _, further in runs):
            odds = np.exp(sum(scores[run] for run in runs) - BREAK_COST * f".{marks}".count(".["))
            total += odds
            for run in runs:
                expected[run] += odds
    chances, log_total = run_chances(scores)
    assert np.exp(log_total) == pytest.approx(total)
    assert chances == pytest.approx(expected / total)


def test_real_ads_are_found_and_other_videos_raise_none(shared_data, tmp_path):
    folder = tmp_path / "videos"
    folder.mkdir()
    for path in ("ads/videos/tv-69.mp4", "transitions/videos/news.mp4"):
        (folder / path.split("/")[-1]).write_bytes((shared_data / path).read_bytes())
    make_video(folder / "plain.mp4", shots_s=[2] * 20, audio=False)
    videos = features_in(folder, tmp_path)
    spot, news = Clip.of("", videos["tv-69"]), Clip.of("", videos["news"])
    assert selected(videos["plain"]) == selected(videos["news"]) == []
    assert selected(videos["tv-69"]) == [(0, pytest.approx(15, abs=0.1))]
    broadcast, _ = joined([news.between(0, 20), spot, news.between(20, np.inf)])
    assert selected(broadcast) == [(20, pytest.approx(35, abs=0.1))]
