"""Searching in the report."""

import random

from adpipe.outputs.report import files, words
from adpipe.tasks.sponsors.rows import Brand, Promotion
from tests.outputs.browsing import expect, open_report, report_of
from tests.outputs.tables import Labelled

FIND = """async (queries) => {
    const found = await Promise.all(queries.map(search));
    return found.map(({isFound}) => catalog.entries.filter(isFound).map(({id}) => id).sort());
}"""


def test_words_are_whole_and_results_open_where_they_are_met(page, tmp_path):
    scenes = [(0.0, 4.0, 0.9, {"indoor": 0.9}), (4.0, 12.0, 0.9, {"cartoon": 0.9})]
    lines = [
        (0.0, 2.0, "We start outdoors, at the Café"),
        (2.0, 4.0, "don’t slam"),
        (4.0, 6.0, "the door of my car"),
        (6.0, 8.0, "it's art: 聊聊火 山 and glaciers"),
    ]
    ad = Promotion(9.0, 11.0, brand="NordVPN", code="TEN", url="nord.test/bikes")
    videos = [
        Labelled("tagged", scenes=scenes, promotions=[ad]),
        Labelled("spoken", lines=lines, brands=[Brand(7.0, 8.0, "Globex", "logo", 0.9, True)]),
    ]
    open_report(page, report_of(videos, tmp_path))
    expect(page.locator(".card")).to_have_count(2)
    page.keyboard.press("/")
    page.keyboard.type("door")
    expect(page.locator(".card mark")).to_have_text("door")
    page.locator(".card").click()
    expect(page.locator(".readout")).to_contain_text("0:04.0")

    moments = {
        "car": {"spoken": 4},
        "car*": {"spoken": 4, "tagged": 4},
        "carto": {},
        "Cartoon": {"tagged": 4},
        "art": {"spoken": 6},
        "don't": {"spoken": 2},
        "it’s": {"spoken": 6},
        "cafe": {"spoken": 0},
        "火山 glacier": {"spoken": 6},
        "“slam the door”": {"spoken": 2},
        '"door the"': {},
        "slam car my": {"spoken": 4},
        "nordv": {"tagged": 9},
        "nord.test/bikes ten": {"tagged": 9},
        "globex": {"spoken": 7},
        "constructor": {},
    }
    opened = """async (q) => {
        const {terms, isFound} = await search(q);
        const videos = await Promise.all(catalog.entries.filter(isFound).map(loadVideo));
        return Object.fromEntries(videos.map((v) => [v.id, openingOf(v, {}, terms).time]));
    }"""
    assert {query: page.evaluate(opened, query) for query in moments} == moments


def test_the_page_and_the_index_part_text_alike(page, report):
    texts = ["İstanbul ΟΔΟΣ. Straße", "ＡＢＣ１２ ｶﾞｷ が½", "नमस्ते दुनिया", "안녕 하세요", "สวัสดี"]
    texts += ["e\u0301te\u0301 Việt l’été", "a_b-c 😀d 𠮷野家・5G手机", "مَرحبا، ЙОД", "Acme™ №1"]
    open_report(page, report)
    assert page.evaluate("(texts) => texts.map(wordsOf)", texts) == [*map(words.words_of, texts)]


def test_an_index_in_many_parts_finds_what_a_scan_does(page, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_PART_BYTES", 20_000)
    monkeypatch.setattr(words, "VOLUME_WORDS", 30_000)
    rng = random.Random(0)
    known = [f"{start}{n}x" for n in range(1500) for start in "a𐐨"[: 1 + n % 2]]
    weights = [1 / rank for rank in range(1, len(known) + 1)]
    said = {f"v{n:02}": rng.choices(known, weights, k=rng.randrange(4000)) for n in range(30)}
    videos = [Labelled(name, lines=[(0.0, 9.0, " ".join(text))]) for name, text in said.items()]
    open_report(page, report_of(videos, tmp_path), q="v07")
    expect(page.locator(".card h3")).to_have_text(["v07"])

    phrases = [[word] for word in rng.sample(known, 60)]
    phrases += [text[-length:] for text in said.values() for length in (2, 3)]
    queries = {f'"{" ".join(phrase)}"': f" {' '.join(phrase)} " for phrase in phrases}
    queries |= {"a149*": " a149", '"a0x 𐐨13*"': " a0x 𐐨13"}
    texts = {name: f" {' '.join(text)} " for name, text in said.items()}
    expected = [[name for name in texts if part in texts[name]] for part in queries.values()]
    assert page.evaluate(FIND, list(queries)) == expected
    assert page.evaluate("catalog.volumes.filter((v) => v.first_keys.length > 1).length") > 1
