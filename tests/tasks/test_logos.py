import cv2
import numpy as np
import pytest

from adpipe.encoders import siglip
from adpipe.runtimes import load_network
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows
from adpipe.tasks.sponsors import logos as module
from adpipe.tasks.sponsors.brands import Brands, Offer
from adpipe.tasks.sponsors.gazetteer import shipped_advertisers
from adpipe.tasks.sponsors.logos import Logos, Sighting, shipped_embeddings
from tests.videos import shot_picture

SIDE = 224


def card(name):
    picture = np.full((SIDE, SIDE, 3), 255, np.uint8)
    scale = 190 / cv2.getTextSize(name, cv2.FONT_HERSHEY_DUPLEX, 1, 2)[0][0]
    cv2.putText(picture, name, (17, 122), cv2.FONT_HERSHEY_DUPLEX, scale, (20, 20, 90), 2, 16)
    return picture


def plain(index):
    return shot_picture(0, index, (SIDE, SIDE))


def timed(count, step_s=2.0, **columns):
    starts_s = step_s * np.arange(count)
    return FeatureRows(starts_s, starts_s + step_s, **columns)


def screens(*texts, said=""):
    words = said.split()
    return {"ocr": timed(len(texts), text=texts), "transcript": timed(len(words), 0.3, text=words)}


def selected(sightings):
    return [sighting[:4] for sighting in sightings if sighting.selected]


def logo(brand, start_s, end_s, score=0.95):
    return Sighting(brand, start_s, end_s, "logo", score, score >= module.SURELY_SEEN)


@pytest.fixture(scope="module")
def shots():
    run = load_network(siglip.SIGLIP, Device())

    def features(*pictures):
        values = run(pictures)
        values /= np.linalg.norm(values, axis=1, keepdims=True)
        return {"siglip": timed(len(pictures), values=values.astype(np.float16))}

    return features


@pytest.fixture(scope="module")
def logos():
    return Logos(Brands())


@pytest.fixture
def no_tower(monkeypatch):
    monkeypatch.setattr(module, "embed_phrases", lambda phrases: pytest.fail(f"asked: {phrases}"))


def test_embeddings_ship_for_the_gazetteer():
    """`python -m benchmarks.logos --embed` mends this."""
    assert dict(shipped_embeddings()).keys() == {known.name for known in shipped_advertisers()}


def test_consecutive_shots_of_a_name_are_one_sighting(shots, no_tower):
    cards = card("Lufthansa"), card("Lufthansa"), plain(1), card("Panasonic"), card("Lufthansa")
    assert selected(Logos(Brands()).seen(shots(plain(0), *cards))) == [
        ("Lufthansa", 2, 6, "logo"),
        ("Panasonic", 8, 10, "logo"),
        ("Lufthansa", 10, 12, "logo"),
    ]


def test_a_lookalike_is_not_selected_as_well(logos, shots):
    assert selected(logos.seen(shots(card("eToro")))) == [("eToro", 0, 2, "logo")]


def test_plain_pictures_and_ordinary_words_are_no_brand(logos, shots):
    flat = [np.full((SIDE, SIDE, 3), level, np.uint8) for level in (0, 128, 255)]
    words = map(card, ["Chapter 3", "The End", "Thank you", "Zorblatt"])
    seen = logos.seen(shots(*flat, *map(plain, range(4)), *words))
    assert selected(seen) == []
    for start_s in range(0, 22, 2):
        assert logos.advertiser(start_s, start_s + 2, seen, [], Offer(), by_words=False) == (
            None,
            [],
        )


def test_a_listed_brand_that_the_gazetteer_lacks_is_seen(shots):
    listed = {"Zorblatt": []}
    seen = Logos(Brands(listed), listed).seen(shots(plain(0), card("Zorblatt")))
    assert selected(seen) == [("Zorblatt", 2, 4, "logo")]


def test_a_listed_spelling_wins_and_needs_no_tower(shots, no_tower):
    listed = {"LH Group": ["Lufthansa"]}
    seen = Logos(Brands(listed), listed).seen(shots(card("Lufthansa")))
    assert selected(seen) == [("LH Group", 0, 2, "logo")]


def test_captions_need_no_embeddings(no_tower):
    listed = {"Zorblatt": []}
    assert Logos(Brands(listed), listed).seen({"transcript": timed(1, text=["Zorblatt"])}) == []


@pytest.mark.parametrize(
    ("text", "brands"),
    [
        ("LUFTHANSA\nSay yes to the world", ["Lufthansa"]),
        ("BURGER\nKING", ["Burger King"]),
        ("Order at QuillAndFern.com/tea", ["Quill And Fern"]),
        ("ZORB LATT\nwww.zorblatt.com", ["Zorb Latt"]),
        ("PAID FOR BY FRIENDS OF THE PARK, INC.", ["Friends Of The Park"]),
        ("Hit the target with an apple\nChapter 3.1", []),
        ("", []),
    ],
)
def test_names_in_text_on_screen(logos, text, brands):
    assert selected(logos.seen(screens(text))) == [(brand, 0, 2, "screen") for brand in brands]


def test_an_unknown_name_that_is_shown_and_said_is_spelled_as_shown(logos):
    seen = logos.seen(screens("", "ZORBLATT\nWork well", said="Try Zorblat. Work well."))
    named = logos.advertiser(0, 4, seen, [], Offer("Zorblat"), by_words=False)
    assert named == ("Zorblatt", ["speech", "screen"])


def test_each_commercial_of_a_break_has_its_own_closing_card(logos):
    seen = [logo("Duolingo", 4, 6), logo("Lufthansa", 27, 30.1), logo("Lego", 58, 60)]
    named = [logos.advertiser(at, at + 30, seen, [], Offer(), by_words=False) for at in (0, 30, 60)]
    assert named == [("Lufthansa", ["logo"]), ("Lego", ["logo"]), (None, [])]


def test_a_doubtful_logo_and_a_doubtful_name_count_only_together(logos):
    seen, said = [logo("Lego", 27, 30, 0.2)], [("Lego", 20.0, 0.7)]
    assert logos.advertiser(0, 30, seen, [], Offer(), by_words=False) == (None, [])
    assert logos.advertiser(0, 30, [], [], Offer("Grandma"), by_words=False) == (None, [])
    both = logos.advertiser(0, 30, seen, said, Offer("Lego"), by_words=False)
    assert both == ("Lego", ["speech", "logo"])


def test_in_a_read_the_words_win_and_a_logo_alone_names_nobody(logos):
    chair = [logo("Secretlab", 0, 30)]
    named = logos.advertiser(0, 30, chair, [], Offer("Zorblatt"), by_words=True)
    assert named == ("Zorblatt", ["speech"])
    assert logos.advertiser(0, 30, chair, [], Offer(), by_words=True) == (None, [])


def test_a_logo_that_comes_only_in_the_last_frame_names_the_ad(logos, shots):
    features = shots(plain(0), plain(1))
    last = shots(card("Lufthansa"))["siglip"].values
    features["closing"] = FeatureRows(np.array([3.0]), np.array([4.0]), last)
    seen = logos.seen(features)
    assert selected(seen) == [("Lufthansa", 3, 4, "logo")]
    assert logos.advertiser(0, 4, seen, [], Offer(), by_words=False) == ("Lufthansa", ["logo"])


def test_a_last_frame_inside_a_broadcast_joins_its_own_shot(logos, shots):
    features = shots(card("Lufthansa"), plain(0), card("Lufthansa"))
    features["closing"] = FeatureRows(np.ones(1), np.array([2.0]), features["siglip"].values[:1])
    assert [row[1:3] for row in selected(logos.seen(features))] == [(0, 2), (4, 6)]


def test_a_logo_in_the_last_shot_and_its_last_frame_is_counted_once(logos, shots):
    features = shots(plain(0), card("Lufthansa"))
    last = features["siglip"].values[1:]
    features["closing"] = FeatureRows(np.array([3.0]), np.array([4.0]), last)
    assert selected(logos.seen(features)) == [("Lufthansa", 2, 4, "logo")]
