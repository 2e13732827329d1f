"""What a clip's airings learn from each other."""

from adpipe.tasks.sponsors.airings import airings_of_known, with_airings
from adpipe.tasks.sponsors.rows import Promotion


def spot(start_s, end_s, brand=None, **facts):
    return Promotion(start_s, end_s, form="commercial", brand=brand, evidence=["picture"], **facts)


def linked(airings, ads, reviewed=()):
    """The selected rows by video. A video whose name begins with `ad` lasts 30 s."""
    repeats = [
        {"video_id": name, "start_s": start_s, "end_s": end_s, "clip_id": "c", "score": 1.0}
        for name, (start_s, end_s) in airings.items()
    ]
    videos = {
        name: {
            "duration_s": 30 if name.startswith("ad") else 600,
            "sponsors_review_key": name in reviewed,
            "adpipe_version": "0.2.0",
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
