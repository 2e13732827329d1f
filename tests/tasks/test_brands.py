import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adpipe.tasks.sponsors.brands import Brands, Offer
from adpipe.tasks.sponsors.gazetteer import bare_letters, shipped_advertisers

NAMES = """NordVPN, Squarespace, Skillshare, Honey, Shopify, Discord, Goat, HP, 1Password, AT&T,
Stamps.com, Harry's, Raycon, Dollar Shave Club, Apple, Apple Music, Nestlé, 云盾, Яндекс"""
BRANDS = {name.strip(): [] for name in NAMES.split(",")} | {"AG1": ["Athletic Greens"]}
LISTED, SHIPPED, NO_NAMES = Brands(BRANDS), Brands(), Brands(advertisers=[])
BIKES = "This video is sponsored by Velorra. Velorra makes bikes that fold. Go to velorra.com/ride."
TEA = "Thanks to Brewhollow for sponsoring us. Brewhollow sends tea, so visit brewhollow.com today."


def offer(text, brands=SHIPPED, screen=()):
    return brands.video(text.split()).offer(slice(None), screen)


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
        ("discard the rest and have a go at it", None),
        ("pineapple stamps in a square", None),
        ("", None),
    ],
)
def test_listed_brands_are_found_however_they_were_heard(text, brand):
    assert offer(text, LISTED).brand == brand


def test_a_listed_brand_is_not_one_that_is_spelled_nearly_alike():
    assert offer("listen on Spotify", LISTED).brand != "Shopify"


def test_the_users_spelling_wins_and_keeps_what_the_gazetteer_knows():
    found = offer("sponsored by north vpn", Brands({"Nord VPN": []}))
    assert (found.brand, found.industry) == ("Nord VPN", "software and online services")


def test_a_listed_brand_in_passing_does_not_take_anothers_ad():
    assert offer(f"{BIKES} The app runs on Apple phones.", LISTED).brand == "Velorra"


@pytest.mark.parametrize(
    ("text", "brand"),
    [
        (BIKES, "Velorra"),
        (
            "this video is sponsored by quillnest quillnest is a notebook that you talk to",
            "Quillnest",
        ),
        ("thanks to copper finch for sponsoring this video", "Copper Finch"),
        ("Este video está patrocinado por Lunavia. Con Lunavia viajas por menos.", "Lunavia"),
        ("Este vídeo é patrocinado pela Tucanix. A Tucanix entrega em casa.", "Tucanix"),
        ("Diese Folge wird präsentiert von Waldfunk. Waldfunk ist ein Tarif für alle.", "Waldfunk"),
        ("本期视频由蓝鹿咖啡赞助播出。", "蓝鹿咖啡"),
        ("最近我一直在用Quillnest记笔记，Quillnest还能同步。", "Quillnest"),
        (
            "天冷了就想喝点热的 我最近常喝蓝鹿咖啡 蓝鹿咖啡的豆子很新鲜 快去试试蓝鹿咖啡吧",
            "蓝鹿咖啡",
        ),
        (
            "肩こりがつらい方には「モミラク」がおすすめです。モミラクなら自宅で使えます。",
            "モミラク",
        ),
        ("Mit Waldfunk habt ihr die Kosten im Griff, und der Vertrag ist kurz.", "Waldfunk"),
        ("この番組は、ソラマメルの提供でお送りします。", "ソラマメル"),
        ("आज के वीडियो का स्पॉन्सर है Padhavo। Padhavo एक ऐप है।", "Padhavo"),
        ("so check it out at the link below and tell them that we sent you", None),
    ],
)
def test_a_new_name_is_found_in_the_read(text, brand):
    assert offer(text, NO_NAMES).brand == brand


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("use code b i k e s twenty at checkout", "BIKES20"),
        ("enter the promo code long ride twenty five for a discount", "LONGRIDE25"),
        ("Code RIDE10 saves you money.", "RIDE10"),
        ("use code ride 20% off", "RIDE"),
        ("Use RIDE10 at checkout.", "RIDE10"),
        ("con el código rueda veinte te ahorras mucho", "RUEDA20"),
        ("输入优惠码LULU88立减十元", "LULU88"),
        ("and uh code ride 15", "RIDE15"),
        ("use code fun house ten for a discount", "FUNHAUS10"),
        ("Use code FUNHOUSE at checkout.", "FUNHOUSE"),
        ("go to acme dot com slash ride which is the promo code as well", "RIDE"),
        ("they ship fast code ride twenty five percent off", "RIDE"),
        ("sign up with code ride must be eighteen", "RIDE"),
        ("that's acme dot com code ride and enjoy", "RIDE"),
        ("or text long ride to 500 500", "LONGRIDE"),
        ("text me when you get to the top", None),
        ("learn to write code quickly", None),
        ("enter your zip code online", None),
        ("use the code in the description", None),
    ],
)
def test_codes_come_out_as_typed(text, code):
    assert offer(text).code == code


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("go to acme dot com slash bikes", "acme.com/bikes"),
        ("Visit https://www.acme.co.uk/bikes today.", "acme.co.uk/bikes"),
        (
            "sponsored by nord vpn go to north vpn comm slash long ride to save",
            "nordvpn.com/longride",
        ),
        ("sponsored by honey get it at join honey calm / ride for free", "joinhoney.com/ride"),
        ("entra en acme punto es barra bicis y ahorra", "acme.es/bicis"),
        ("官网是acme点cn，快去看看", "acme.cn"),
        ("sponsored by honey get it at join honeycomb slash ride", "joinhoney.com/ride"),
        ("go to acme comport slash bikes", "acme.com/bikes"),
        ("go to acme calm up or slash bikes", "acme.com/bikes"),
        ("go to acme calm bikes and save", "acme.com/bikes"),
        ("that's acme.combikes and more", "acme.com/bikes"),
        ("go to acm sh slash bikes", "acm.sh/bikes"),
        ("sponsored by - lane go to - lane comm slash ride", "dashlane.com/ride"),
        ("go to acme comm slash lindsey ellis and save", "acme.com/lindsayellis"),
        ("Go to acme.com/lindseyellis and save.", "acme.com/lindseyellis"),
        ("go to acme comm slash steve to save", "acme.com/steve"),
        ("sponsored by weights and biases go to w and be calm slash ride", "wandb.com/ride"),
        ("sponsored by squarespace go to spare place comm slash ride", "squarespace.com/ride"),
        ("it helps you stay calm all day", None),
        ("Eu falei com ela, e ela gostou.", None),
    ],
)
def test_addresses_come_out_as_typed(text, url):
    assert offer(text).url == url


def test_the_screen_alone_can_give_an_offer():
    found = offer("", screen=["SQUARESPACE", "USE CODE RIDE10", "www.squarespace.com/ride"])
    assert found == Offer("Squarespace", found.industry, "RIDE10", "squarespace.com/ride")
    assert offer("", screen=["BRILLIANT", "Terms apply"]) == Offer()


def test_an_offer_just_past_the_edge_is_read():
    words = f"{BIKES} Use code RIDE10.".split()
    found = SHIPPED.video(words).offer(slice(0, words.index("Go")))
    assert (found.code, found.url) == ("RIDE10", "velorra.com/ride")


def test_the_next_ads_code_is_not_this_ones():
    words = f"{BIKES} Brought to you by Brewhollow. Use code TEA10.".split()
    assert SHIPPED.video(words).offer(slice(0, len(BIKES.split()))).code is None


def test_an_address_alone_names_a_known_brand_but_not_a_platform():
    assert offer("audible.com slash ride or").brand == "Audible"
    assert offer("watch it this week on twitch.tv slash ride").brand is None
    assert offer("this video is sponsored by twitch").brand == "Twitch"


def test_only_the_span_is_read():
    words = f"{BIKES} {TEA}".split()
    assert SHIPPED.video(words).offer(slice(len(BIKES.split()), None)).url == "brewhollow.com"


def test_mentions_score_everyday_words_low_unless_they_are_marked():
    said = "i put honey on my square space toast by nord vpn and velorra sponsored by honey"
    words = said.split()
    found = SHIPPED.video(words).mentions(["Velorra"])
    likely = [(one.brand, words[one.first : one.stop]) for one in found if one.score >= 0.5]
    assert likely[-2:] == [("Velorra", ["velorra"]), ("Honey", ["honey"])]
    assert ("NordVPN", ["nord", "vpn"]) in likely
    assert (found[0].brand, found[0].score < 0.5) == ("Honey", True)


def test_a_break_is_parted_by_advertiser():
    words, seam = f"{BIKES} {TEA}".split(), len(BIKES.split())
    assert SHIPPED.video(words).advertisers(slice(None)) == [
        slice(0, seam),
        slice(seam, len(words)),
    ]


def test_an_ad_that_names_other_companies_stays_whole():
    words = f"{BIKES} It pairs with Garmin and Samsung watches. Thanks, Velorra.".split()
    assert SHIPPED.video(words).advertisers(slice(None)) == [slice(0, len(words))]


def test_a_lead_in_to_a_known_sponsor_is_not_another_ad():
    lead_in = "sponsor time everybody you ever feel that your shop looks old and tired"
    words = f"{lead_in} well squarespace makes websites so go to squarespace.com today".split()
    assert SHIPPED.video(words).advertisers(slice(None)) == [slice(0, len(words))]


def test_a_story_that_leads_into_an_ad_is_not_another_ad():
    words = f"Marta lives in Lyon, and her Victorian house has steep stairs. {BIKES}".split()
    assert SHIPPED.video(words).advertisers(slice(None)) == [slice(0, len(words))]


def test_spellings_of_one_brand_share_a_key():
    for spellings in (
        ["Copper Finch", "copperfinch.com", "The Copper Finch"],
        ["AG1", "athletic greens"],
    ):
        assert len(set(map(SHIPPED.brand_key, spellings))) == 1
    assert SHIPPED.brand_key("Shopify") != SHIPPED.brand_key("Spotify")
    assert SHIPPED.industry_of("Copper Finch") is None


def test_each_shipped_name_has_letters_and_an_industry():
    assert all(bare_letters(one.name) and one.industry for one in shipped_advertisers())


SAID = (
    "sponsored by code use dot com . / slash calm not 点 口令 カ の & Acme a 20 twenty acme.com , -"
)
PIECES = [*SAID.split(), "acmecom", "acme.combikes"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.text(max_size=12), max_size=3),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=6), max_size=14),
)
def test_any_names_and_words_give_parts_and_mentions_inside_the_video(names, words):
    video = Brands({name: [] for name in names}, advertisers=[]).video(words)
    assert "" not in video.offer(slice(None), words[:2])
    assert [w for part in video.advertisers(slice(None)) for w in words[part]] == words
    assert all(0 <= one.first < one.stop <= len(words) for one in video.mentions(names))
