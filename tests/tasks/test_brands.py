import pytest
from hypothesis import given
from hypothesis import strategies as st

from adpipe.tasks.sponsors.brands import BrandMatcher

NAMES = """NordVPN, Squarespace, Skillshare, Honey, Shopify, Discord, Goat, HP, 1Password, AT&T,
Stamps.com, Harry's, Raycon, Dollar Shave Club, Apple, Apple Music, Nestlé, 云盾, Яндекс"""
BRANDS = {name.strip(): [] for name in NAMES.split(",")} | {"AG1": ["Athletic Greens"]}


@pytest.mark.parametrize(
    ("text", "brand"),
    [
        ("thanks to nord v p n for this", "NordVPN"),
        ("go to north VPN today", "NordVPN"),
        ("go to NordVPN.com/stone", "NordVPN"),
        ("build it with square space", "Squarespace"),
        ("Squarespace's templates", "Squarespace"),
        ("classes on skills share", "Skillshare"),
        ("ray con earbuds", "Raycon"),
        ("dollar shave clubs razors", "Dollar Shave Club"),
        ("I drink athletic greens", "AG1"),
        ("I drink a g one", "AG1"),
        ("one password remembers", "1Password"),
        ("switch to AT and T", "AT&T"),
        ("visit stamps dot com", "Stamps.com"),
        ("sponsored by harrys", "Harry's"),
        ("a new h p laptop", "HP"),
        ("made by NESTLE", "Nestlé"),
        ("listen on Apple Music", "Apple Music"),
        ("本期视频由云盾赞助", "云盾"),
        ("спонсор выпуска Яндекс", "Яндекс"),
        ("brought to you by honey", "Honey"),
        ("Shopify beats Squarespace, and Squarespace knows that Squarespace", "Squarespace"),
        ("stir in some honey", None),
        ("honey on toast, and honey in tea", None),
        ("this cord is long", None),
        ("listen on Spotify", None),
        ("discard the rest and have a go at it", None),
        ("pineapple stamps in a square", None),
        ("", None),
    ],
)
def test_brand_in(text, brand):
    assert BrandMatcher(BRANDS)(text) == brand


@given(st.lists(st.text(max_size=12), max_size=5), st.text())
def test_any_names_and_text_give_a_listed_brand_or_none(names, text):
    assert BrandMatcher({name: [] for name in names})(text) in (*names, None)
