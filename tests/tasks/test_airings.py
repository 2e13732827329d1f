"""What a clip's airings learn from each other."""

from adpipe.tasks.sponsors.airings import airings_of_known, with_airings
from adpipe.tasks.sponsors.rows import Promotion


def spot(start_s, end_s, brand=None, **facts):
    return Promotion(start_s, end_s, form="commercial", brand=brand, evidence=["picture"], **facts)


def linked(airings, ads, reviewed=(), others=()):
    """The selected rows by video. `others` are airings of a second clip."""
    repeats = [
        {"video_id": name, "start_s": start_s, "end_s": end_s, "clip_id": clip, "score": 1.0}
        for clip, spans in enumerate([airings, dict(others)])
        for name, (start_s, end_s) in spans.items()
    ]
    airings = airings | dict(others)
    videos = {
        name: {
            "duration_s": {"ad": 30, "short": 80}.get(name.partition("-")[0], 600),
            "sponsors_review_key": name in reviewed,
            "sponsor_evidence": "pictures",
        }
        for name in airings
    }
    own = {name: ads.get(name, []) for name in airings}
    found = airings_of_known(repeats, own, videos)
    return {
        name: [
            (ad.start_s, ad.end_s, ad.brand, ad.code, *ad.evidence)
            for ad in with_airings(own[name], found.get(name, []), videos[name]["duration_s"])
        ]
        for name in airings
    }


def test_a_known_ad_names_its_airings_and_mends_their_edges():
    airings = {"ad": (0, 30), "missed": (100, 130), "rough": (50, 80), "cut": (9, 19)}
    ads = {"ad": [spot(0, 30, "Acme", code="TV")], "rough": [spot(53, 84, "Akme", code="MON")]}
    assert linked(airings, ads) == {
        "ad": [(0, 30, "Acme", "TV", "picture")],
        "missed": [(100, 130, "Acme", "TV", "repeat")],
        "rough": [(50, 80, "Acme", "MON", "picture", "repeat")],
        "cut": [(9, 19, "Acme", None, "repeat")],
    }


def test_one_false_alarm_does_not_spread_to_every_opening():
    airings = {f"episode-{n}": (0, 20) for n in range(3)}
    assert linked(airings, {"episode-0": [spot(0, 20)]})["episode-1"] == []
    two = {name: [spot(0, 20)] for name in ("episode-0", "episode-2")}
    assert linked(airings, two)["episode-1"] == [(0, 20, None, None, "repeat")]


def test_a_reviewer_outweighs_the_model():
    airings = {"ad": (0, 30), "checked": (100, 130), "other": (50, 80)}
    ads = {"ad": [spot(0, 30, "Akme")]}
    assert linked(airings, ads, ["checked"])["other"] == []
    ads["checked"] = [spot(100, 130, "Acme")]
    assert linked(airings, ads, ["checked"])["ad"] == [(0, 30, "Acme", None, "picture", "repeat")]


def test_a_borrowed_shot_carries_no_brand():
    ads = {"ad": [spot(0, 30, "Acme")], "ad-2": [spot(0, 30, "Zest")]}
    assert linked({"ad": (4, 10), "ad-2": (11, 17), "film": (50, 53)}, ads) == {
        "ad": [(0, 30, "Acme", None, "picture")],
        "ad-2": [(0, 30, "Zest", None, "picture")],
        "film": [],
    }


def test_a_short_break_that_was_taken_for_one_ad_is_parted_and_names_nothing():
    ads = {"ad": [spot(0, 30, "Acme")], "ad-2": [spot(0, 30)], "short": [spot(0, 80, "Zest")]}
    first, second = {"ad": (0, 30), "short": (5, 35)}, {"ad-2": (0, 30), "short": (45, 75)}
    rows = linked(first, ads, others=second)
    assert (rows["ad"], rows["ad-2"]) == (
        [(0, 30, "Acme", None, "picture")],
        [(0, 30, None, None, "picture")],
    )
    assert [row[:3] for row in rows["short"] if "repeat" in row] == [
        (5, 35, "Acme"),
        (45, 75, None),
    ]


def test_an_ad_stays_whole_beside_its_cut_down_and_names_that():
    ads = {"short": [spot(0, 80, "Acme")], "ad": [spot(0, 30, "Acme")]}
    assert [row[:3] for row in linked({"short": (0, 30), "ad": (0, 30)}, ads)["short"]] == [
        (0, 80, "Acme")
    ]
    assert linked({"short": (0, 20), "show": (50, 70)}, ads)["show"] == [
        (50, 70, "Acme", None, "repeat")
    ]


def test_a_break_that_was_reviewed_as_one_span_says_nothing_of_its_ads():
    ads = {"ad": [spot(0, 30, "Acme")], "checked": [spot(100, 220, "Zest")]}
    rows = linked({"ad": (0, 30), "checked": (100, 130), "show": (50, 80)}, ads, ["checked"])
    assert rows["show"] == [(50, 80, "Acme", None, "repeat")]


def test_an_airing_keeps_what_only_it_knows():
    read = Promotion(100, 130, brand="Acme", code="SAVE", evidence=["speech"])
    rows = linked({"ad": (0, 30), "show": (100, 130)}, {"ad": [spot(0, 30)], "show": [read]})
    assert rows["show"] == [(100, 130, "Acme", "SAVE", "speech", "repeat")]


def test_what_is_left_of_two_ads_taken_for_one_loses_the_known_ones_name():
    ads = {"ad": [spot(0, 30, "Acme")], "show": [spot(70, 130, "Acme", code="OTHER")]}
    assert linked({"ad": (0, 30), "show": (100, 130)}, ads)["show"] == [
        (70, 100, None, None, "picture"),
        (100, 130, "Acme", None, "repeat"),
    ]
