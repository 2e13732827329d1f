"""The starter model, through the stage that labels with it."""

from dataclasses import replace

import numpy as np
import pytest

from adpipe.metrics.timeline import Span, iou
from adpipe.models.model import SponsorPrediction
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.models import starter_model
from adpipe.tasks.sponsors.labelling import SponsorLabeller, _spans
from tests.passages import COMMERCIAL, READ, SPANISH_READ, SPANISH_TALK, SWAHILI, TALK


@pytest.fixture(scope="module")
def label():
    return SponsorLabeller(starter_model("sponsors"), {"NordVPN": []}, Device())


def selected(rows):
    return [row for row in rows.sponsors if row.selected]


def overlap(row, start_s, end_s):
    return iou(Span(row.start_s, row.end_s), Span(start_s, end_s))


def test_a_read_in_a_one_minute_video(label, spoken):
    features, times_s = spoken([TALK[0], READ, *TALK[1:]])
    rows = label(features)
    [read] = selected(rows)
    assert overlap(read, *times_s[1:3]) > 0.8
    assert (rows.sponsor_status, read.brand) == ("checked", "NordVPN")
    assert "seventy percent off" in read.text
    assert " ".join(line.text for line in rows.transcripts) == " ".join([TALK[0], READ, *TALK[1:]])
    assert (
        rows.transcripts[0].text == "Today we are rebuilding the wall at the bottom of the garden."
    )
    assert (rows.transcripts[0].language, rows.transcripts[0].source) == ("en", "captions")


def test_talk_alone_is_checked_and_clean(label, spoken):
    rows = label(spoken(TALK)[0])
    assert (rows.sponsor_status, selected(rows)) == ("checked", [])


def test_ads_back_to_back_are_one_break_and_a_later_one_is_another(label, spoken):
    features, times_s = spoken([*TALK, READ, COMMERCIAL, *TALK * 3, READ, *TALK])
    first, second = selected(label(features))
    assert overlap(first, times_s[3], times_s[5]) > 0.75
    assert overlap(second, *times_s[14:16]) > 0.75


def test_a_read_is_found_alike_at_any_time(label, spoken):
    early, late = (label(spoken([*TALK, READ, *TALK], from_s=s)[0]) for s in (300, 30_300))
    [early], [late] = selected(early), selected(late)
    assert late.score == pytest.approx(early.score, abs=0.02)
    assert late.start_s - early.start_s == pytest.approx(30_000, abs=0.1)


def test_a_spanish_read(label, spoken):
    features, times_s = spoken([SPANISH_TALK, SPANISH_READ, SPANISH_TALK], "es")
    [read] = selected(label(features))
    assert overlap(read, *times_s[1:3]) > 0.7


@pytest.mark.parametrize(
    ("passage", "language", "status"),
    [
        (SWAHILI, "en", "unsupported_language"),
        (SWAHILI, None, "unsupported_language"),
        (TALK[0], "yo", "unsupported_language"),
        ("இன்று நாம் தோட்டத்தின் சுவரை மீண்டும் கட்டப் போகிறோம்", None, "unsupported_language"),
        (SPANISH_TALK, None, "checked"),
        ("Thank you.", "cy", "no_text"),
        ("", None, "no_text"),
    ],
)
def test_status(label, spoken, passage, language, status):
    rows = label(spoken([passage], language)[0])
    assert (rows.sponsor_status, selected(rows)) == (status, [])
    assert bool(rows.transcripts) == bool(passage)


def heard(spoken, passages, guesses):
    """As Whisper's, with a window for each passage."""
    features, times_s = spoken(passages, None)
    windows = [[at_s, *guess] for at_s, guess in zip(times_s, guesses, strict=False)]
    notes = {"source": "speech", "language_guesses": windows}
    return features | {"transcript": replace(features["transcript"], notes=notes)}, times_s


EN, ES, SW = (("en", 0.99, 60), ("es", 0.99, 60), ("sw", 0.8, 60))


@pytest.mark.parametrize(
    ("guesses", "expected"),
    [
        ([EN, ES, EN], ["en", "es", "en"]),
        ([EN, ("cy", 0.6, 12), EN], ["en"] * 3),
        ([("nn", 0.95, 3), ES, EN], ["es", "es", "en"]),
        ([EN, ("es", 0.4, 5), ES], ["en", "es", "es"]),
        ([("en", 0.7, 9), ("cy", 0.4, 9), ("en", 0.3, 2)], ["en"] * 3),
    ],
)
def test_each_row_of_speech_has_its_own_language(label, spoken, guesses, expected):
    rows = label(heard(spoken, ["one two", "three four", "five six"], guesses)[0]).transcripts
    assert [row.language for row in rows for _ in row.text.split()[::2]] == expected


def test_closing_words_in_another_language_change_nothing(label, spoken):
    rows = label(heard(spoken, [*TALK, SWAHILI], [EN, EN, EN, SW])[0])
    assert (rows.sponsor_status, rows.transcripts[-1].language) == ("checked", "sw")
    rows = label(heard(spoken, [SWAHILI] * 5 + [TALK[0]], [SW] * 5 + [EN])[0])
    assert (rows.sponsor_status, rows.sponsors) == ("unsupported_language", [])


def test_a_read_is_found_among_talk_that_cannot_be_read(label, spoken):
    passages = [*[SWAHILI] * 8, READ, *[SWAHILI] * 8]
    for features, times_s in (
        heard(spoken, passages, [*[SW] * 8, EN, *[SW] * 8]),
        spoken(passages, None),
    ):
        rows = label(features)
        [read] = selected(rows)
        assert rows.sponsor_status == "checked" and overlap(read, *times_s[8:10]) > 0.6


def test_a_long_stored_transcript_is_not_judged_by_its_one_language(label, spoken):
    features, _ = spoken(TALK * 2, from_s=600)
    stored = replace(features["transcript"], notes={"source": "speech", "language": "cy"})
    assert label(features | {"transcript": stored}).sponsor_status == "checked"


def test_a_few_words_in_an_hour_are_not_enough_to_call_it_clean(label, spoken):
    hour = {"probe": FeatureRows(notes={"duration_s": 3600.0})}
    assert label(spoken(TALK[:1])[0] | hour).sponsor_status == "no_text"
    assert label(spoken([READ])[0] | hour).sponsor_status == "checked"


def test_any_recipes_spans_end_up_inside_the_file_and_apart():
    found = SponsorPrediction(
        start_s=np.array([8, -1, 2, 30, 3.0]),
        end_s=np.array([25, 10, 4, 40, 5.0]),
        score=np.array([0.9, 0.8, 0.01, 0.9, 0.009]),
        selected=np.array([True, True, False, True, False]),
    )
    assert [(row.start_s, row.end_s) for row in _spans(found, 20.0)] == [(0, 10), (2, 4), (10, 20)]
