"""From a model's spans to promotions, breaks and brands; and one spelling across a catalog."""

import json
import time
from dataclasses import asdict, replace

import numpy as np
import pytest

from adpipe.models.model import SponsorPrediction
from adpipe.runtimes.network import Device
from adpipe.store.models import starter_model
from adpipe.tasks.sponsors.advertising import Advertising
from adpipe.tasks.sponsors.brands import Brands
from adpipe.tasks.sponsors.labelling import SponsorLabeller
from adpipe.tasks.sponsors.logos import Logos
from adpipe.tasks.sponsors.overlaps import reconciled
from adpipe.tasks.sponsors.rows import Promotion
from tests.catalogs import read_table
from tests.passages import READ, TALK

SECOND_READ = (
    "This episode is also brought to you by Squarespace. With Squarespace you can build a website "
    "in an afternoon. Go to squarespace dot com slash stone and use code STONE for ten percent off."
)
MERCH = "Our mugs and shirts are in the shop below."


def labelled(spoken, passages, spans, knows_promotions=True):
    """`spans` are the model's: the first passage, the one after the last, and the category."""
    features, times_s = spoken(passages)
    model = starter_model("sponsors")
    labeller = SponsorLabeller(model, None, Device())
    firsts, stops, categories = map(np.array, zip(*spans, strict=True))
    ones = np.ones(len(spans))
    found = SponsorPrediction(times_s[firsts], times_s[stops], 0.9 * ones, ones > 0)
    labeller._predict = lambda _: replace(found, category=categories)
    labeller._parts_breaks = knows_promotions
    return labeller(features), times_s


def test_a_break_is_parted_by_advertiser_and_names_neither(spoken):
    passages = [TALK[0], READ, SECOND_READ, TALK[1], MERCH]
    rows, times_s = labelled(spoken, passages, [(1, 3, "sponsor"), (4, 5, "selfpromo")])
    first, second, own = rows.promotions
    assert (first.brand, first.url, first.form) == ("NordVPN", "nordvpn.com/stone", "read")
    assert (second.brand, second.code) == ("Squarespace", "STONE")
    assert (second.url, second.industry) == (
        "squarespace.com/stone",
        "software and online services",
    )
    assert first.end_s == second.start_s == pytest.approx(times_s[2], abs=1)
    assert (own.category, own.form, own.brand, own.text) == ("selfpromo", "mention", None, MERCH)
    [paid] = rows.sponsors
    assert (paid.start_s, paid.end_s, paid.brand) == (first.start_s, second.end_s, None)
    assert paid.text == f"{READ} {SECOND_READ}"
    assert rows.sponsor_evidence == "words"


def test_a_brief_mention_is_doubted_in_hours_of_talk(spoken):
    def score(from_s):
        passages = [TALK[0], "Thanks to Audible for supporting the show.", TALK[1]]
        rows, _ = labelled(lambda said: spoken(said, from_s=from_s), passages, [(1, 2, "sponsor")])
        json.dumps(asdict(rows))  # as the store keeps them
        return rows.promotions[0].score

    assert score(0) == score(600) > score(7200)


def test_an_older_model_gives_one_read_for_each_span(spoken):
    passages = [READ, SECOND_READ, "Thanks, Audible.", TALK[0]]
    rows, _ = labelled(spoken, passages, [(0, 2, "sponsor"), (2, 3, "sponsor")], False)
    assert [(ad.category, ad.form) for ad in rows.promotions] == [("sponsor", "read")] * 2
    assert [s.start_s for s in rows.sponsors] == [ad.start_s for ad in rows.promotions]


def test_brands_are_listed_outside_ads_too(spoken):
    aside = "I carried the stones down in my old Toyota, and had an apple."
    rows, times_s = labelled(spoken, [aside, READ], [(1, 2, "sponsor")])
    said = [row for row in rows.brands if row.selected]
    assert [row.brand for row in said] == ["Toyota", *["NordVPN"] * 4]
    assert said[0].end_s < times_s[1] < said[1].start_s


def test_a_name_that_is_misheard_once_is_that_of_the_videos_other_read(spoken):
    passages = [READ.replace("Nord VPN", "Velorra"), TALK[0], "so give valora a go if you can"]
    rows, _ = labelled(spoken, passages, [(0, 1, "sponsor"), (2, 3, "sponsor")])
    assert [ad.brand for ad in rows.promotions] == ["Velorra"] * 2


def write_read(file, name):
    read = READ.replace("Nord VPN", name).replace("nordvpn", name.lower())
    cues = [
        f"00:{n // 4:02}:{n % 4 * 15:02}.000 --> 00:{n // 4:02}:{n % 4 * 15 + 14:02}.900\n{text}"
        for n, text in enumerate([*TALK, read, *TALK])
    ]
    file.write_text("\n\n".join(["WEBVTT", *cues]))


def test_one_spelling_holds_until_its_cause_is_pruned(run_json, tmp_path):
    catalog, tables = tmp_path / "captions", tmp_path / "tables"
    catalog.mkdir()

    def night(*flags):
        run_json("label", catalog, "--out", tables, "--tasks", "sponsors", *flags)
        rows = [
            row for name in ("promotions", "sponsors", "brands") for row in read_table(tables, name)
        ]
        return {row["brand"] for row in rows if row["selected"]}

    write_read(catalog / "a.en.vtt", "Korbiphex")
    assert night() == {"Korbiphex"}
    for name in "bc":
        write_read(catalog / f"{name}.en.vtt", "Corbifex")
    assert night() == night() == {"Corbifex"}
    for name in "bc":
        (catalog / f"{name}.en.vtt").unlink()
    assert night("--prune") == {"Korbiphex"}

    write_read(catalog / "b.en.vtt", "Corbifex")
    (tmp_path / "brands.txt").write_text("CorbiFex")
    assert night("--brands", tmp_path / "brands.txt") == {"CorbiFex"}


def commercial(start_s, end_s, **others):
    return Promotion(start_s, end_s, form="commercial", **others)


@pytest.mark.parametrize(
    ("heard", "seen", "expected"),
    [
        ([commercial(98, 163)], [(100, 130), (130, 160)], [(100, 130), (130, 160)]),
        ([commercial(100, 160)], [(100, 130)], [(100, 130), (130, 160)]),
        ([Promotion(100, 160)], [(120, 135)], [(100, 160)]),
        ([Promotion(102, 128)], [(100, 130)], [(100, 130)]),
        ([commercial(20, 590)], [], [(0, 600)]),
        ([Promotion(20, 590)], [], [(20, 590)]),
        ([Promotion(9, 20, "selfpromo"), Promotion(1, 9, selected=False)], [(0, 599)], [(0, 600)]),
    ],
)
def test_pictures_give_the_edges_but_never_split_a_read(heard, seen, expected):
    ads = reconciled(heard, [commercial(*span) for span in seen], 600)
    assert [(ad.start_s, ad.end_s) for ad in ads] == expected


@pytest.mark.parametrize(
    ("heard", "seen", "duration_s", "expected"),
    [
        ([], [(1, 31)], 32, [(0, 32)]),
        ([], [(0, 12), (12, 30)], 30, [(0, 30)]),
        ([(0, 30)], [(18, 30)], 30, [(0, 30)]),
        ([], [(0, 20)], 30, [(0, 20)]),
        ([], [(0, 30), (30, 90)], 90, [(0, 30), (30, 90)]),
        ([(0, 30), (30, 60)], [], 60, [(0, 30), (30, 60)]),
    ],
)
def test_a_video_that_is_an_ad_is_one_row(heard, seen, duration_s, expected):
    sides = ([commercial(*span) for span in side] for side in (heard, seen))
    assert [(ad.start_s, ad.end_s) for ad in reconciled(*sides, duration_s)] == expected


def test_thousands_of_candidates_are_not_compared_in_pairs():
    starts_s, brands = range(0, 400_000, 100), Brands()
    heard = [
        Promotion(at_s, at_s + 20, brand="Corbifex", score=0.4 if at_s else 0.9, selected=not at_s)
        for at_s in starts_s
    ]
    seen = [commercial(at_s + 50, at_s + 80, evidence=["picture"]) for at_s in starts_s]
    advertising, began_s = Advertising(brands, Logos(brands), {}), time.process_time()
    ads = advertising.weighed(reconciled(heard, seen, 400_000), 0.5)
    assert sum(ad.selected for ad in ads) == 8000
    assert time.process_time() - began_s < 1


def test_selected_promotions_never_overlap():
    random = np.random.default_rng(0)
    for _ in range(300):
        heard, seen = (np.sort(random.uniform(0, 200, 8)).reshape(-1, 2).tolist() for _ in "ab")
        said = [Promotion(*span, form=random.choice(["read", "commercial"])) for span in heard]
        ads = reconciled(said, [commercial(*span) for span in seen], 200)
        edges_s = [at_s for ad in ads for at_s in (ad.start_s, ad.end_s)]
        assert ads and edges_s == sorted(edges_s)


def test_names_tip_a_doubtful_ad_but_never_onto_a_selected_one():
    brands = Brands()
    ads = [
        Promotion(0, 5, brand="Corbifex", score=0.3, selected=False),
        Promotion(10, 40, score=0.6),
        Promotion(50, 80, brand="Corbifex", score=0.6),
        Promotion(70, 90, brand="Corbifex", score=0.4, selected=False),
        Promotion(100, 130, brand="NordVPN", score=0.4, selected=False),
        Promotion(180, 200, "selfpromo", score=0.45),
    ]
    weighed = Advertising(brands, Logos(brands), {}).weighed(ads, 0.5)
    assert [ad.start_s for ad in weighed if ad.selected] == [0, 50, 180]
