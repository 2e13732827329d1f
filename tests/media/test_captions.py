import json
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adpipe.errors import BadFile
from adpipe.inputs.catalogs import entry_for_file, list_catalog
from adpipe.media.captions import (
    MAX_CAPTION_BYTES,
    MAX_LETTERS,
    MAX_WORDS,
    read_captions,
    words_from_cues,
)
from adpipe.media.captions.cues import MAX_CUES
from adpipe.stages.read import fetch_captions
from adpipe.store.location import Location

ROLLING = (
    "WEBVTT\nKind: captions\nLanguage: en-GB\n\n"
    "00:00:01.000 --> 00:00:03.000 align:start position:0%\n \n"
    "buy<00:00:01.500><c> my</c><00:00:02.000><c> socks</c>\n\n"
    "00:00:03.000 --> 00:00:03.010 align:start position:0%\nbuy my socks\n \n\n"
    "00:00:03.010 --> 00:00:04.000 align:start position:0%\nbuy my socks\nnow\n\n"
    "00:00:04.000 --> 00:00:04.010 align:start position:0%\nnow\n \n\n"
    "00:00:04.010 --> 00:00:05.000 align:start position:0%\nnow\nnow\n\n"
    "00:00:05.000 --> 00:00:05.010 align:start position:0%\nnow\n \n\n"
    "00:00:05.010 --> 00:00:30.000 align:start position:0%\nnow\n"
    "[&nbsp;__&nbsp;]<00:00:06.000><c> please</c>\n"
)
ASS = (
    "[Script Info]\n[V4+ Styles]\nStyle: Default,Arial,big\n[Events]\n"
    "Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,not said\n"
    "Dialogue: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,{\\p1}m 0 0 l 9 9{\\p0}\n"
    "Dialogue: 0,0:00:01.00,0:00:03.00,Default,Ann,0,0,0,,{\\k9}a{\\k9}b\\Ncd{check this}\n"
    "Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,42\n"
)
TTML = (
    '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:p="http://www.w3.org/ns/ttml#parameter" '
    'p:tickRate="100" p:frameRate="25"><head><metadata>not said</metadata></head><body><div>'
    '<p begin="100t" dur="2s"><span>ab<br/></span>cd</p>'
    '<div begin="00:00:02:05"><p begin="20f" end="1800ms">42</p></div></div></body></tt>'
)
SPANS = [(1, 3, "ab cd"), (3, 4, "42")]
TRANSCRIPTS = [
    {"segments": [{"start": s, "end": e, "text": text} for s, e, text in SPANS]},
    {"segments": [{"startTime": s, "endTime": str(e), "body": text} for s, e, text in SPANS]},
    {"chunks": [{"timestamp": [s, e], "text": text} for s, e, text in SPANS]},
    {
        "transcription": [
            {"offsets": {"from": s * 1e3, "to": e * 1e3}, "text": t} for s, e, t in SPANS
        ]
    },
    {"words": [{"start": s, "end": e, "word": text} for s, e, text in SPANS]},
    {
        "audio_duration": 4,
        "words": [{"start": s * 1000, "end": e * 1000, "text": text} for s, e, text in SPANS],
    },
    [{"start": 1, "end": 3, "text": "ab cd"}, {"start": None, "end": 4, "text": "42"}],
    [{"start": s, "duration": e - s, "text": text} for s, e, text in SPANS],
]
SRT = "1\n00:00:01,000 --> 00:00:03,000\nab cd\n\n2\n00:00:03,000 --> 00:00:04,000\n42\n"


def read(text, name="talk.vtt"):
    return read_captions(text.encode(), name)


def said(*texts):
    cues = [(number, number + 1, text) for number, text in enumerate(texts)]
    return " ".join(words_from_cues(cues, None, "subtitles").words)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_rolling_captions_give_each_word_once_with_its_own_time(line_end):
    chunk = read(ROLLING.replace("\n", line_end))
    assert chunk.words == ["buy", "my", "socks", "now", "now", "please"]
    assert chunk.start_s.tolist() == [1, 1.5, 2, 3.01, 4.01, 6]
    assert chunk.end_s.tolist() == [1.5, 2, 3, 4, 5, 8]
    assert (chunk.language, chunk.source, chunk.warning) == ("en", "captions", None)


def test_rolling_captions_converted_to_srt_still_give_each_word_once():
    cues = re.sub(r"<.*?>| align.*", "", ROLLING).replace("\n \n", "\n").split("\n\n")[1:]
    srt = "\n\n".join(f"{number}\n{cue}" for number, cue in enumerate(cues, 1))
    assert read(srt, "talk.srt").words == ["buy", "my", "socks", "now", "now", "please"]


@pytest.mark.parametrize(
    "text",
    [
        SRT,
        "\ufeff\n" + SRT.replace("\n", "\r\n"),
        SRT.replace("\n", "\r\r\n"),
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n\n", "\n \n").rstrip(),
        SRT.replace("03,000\n", "03,000 X1:40 X2:600\n"),
        "WEBVTT\n\nSTYLE\n::cue {color: red}\n\nintro\n00:01.000 --> 00:03.000\nab cd\n\n"
        "NOTE not said\nat all\n\nthe end\n00:03.000 --> 00:04.000\n42\n\nNOTE nor this",
        SRT.replace(",", ":"),
        SRT.replace(",000", ""),
        ASS,
        ASS.replace("V4+", "V4").replace(": 0,", ": Marked=0,"),
        TTML,
        TTML.replace("ns/ttml", "2006/10/ttaf1"),
        *map(json.dumps, TRANSCRIPTS),
    ],
)
def test_cue_times_are_spread_over_the_words(text):
    chunk = read(text)
    assert chunk.words == ["ab", "cd", "42"]
    assert (chunk.start_s.tolist(), chunk.end_s.tolist()) == ([1, 2, 3], [2, 3, 4])


def test_a_number_on_a_cues_last_line_is_said():
    text = "WEBVTT\n\n00:01.000 --> 00:02.000\ncode\n20\n\n00:02.000 --> 00:03.000\nin\n2024\n"
    assert read(text).words == ["code", "20", "in", "2024"]


@pytest.mark.parametrize("apart", [False, True])
def test_a_transcripts_word_times(apart):
    timed = [(" Try", 1, 1.5), (" acme", 4, 4.5), (".com", 4.5, 5), (" now", 7, 8)]
    words = {"words": [{"word": word, "start": s, "end": e} for word, s, e in timed]}
    segment = {"start": 0, "end": 9, "text": " Try acme.com now!"} | ({} if apart else words)
    chunk = read(json.dumps({"language": "english", "segments": [segment]} | words), "a.json")
    assert (chunk.words, chunk.language) == (["Try", "acme.com", "now!"], "en")
    assert (chunk.start_s.tolist(), chunk.end_s.tolist()) == ([1, 4, 7], [1.5, 5, 9])


def test_json3():
    events = [
        {"tStartMs": 0, "dDurationMs": 9000, "id": 1},
        {
            "tStartMs": 1000,
            "dDurationMs": 4000,
            "segs": [{"utf8": "R&amp"}, {"utf8": " <b", "tOffsetMs": 500}],
        },
        {"tStartMs": 1900, "aAppend": 1, "segs": [{"utf8": "\n"}]},
        {"tStartMs": 2000, "dDurationMs": 1000, "segs": [{"utf8": "[Music] bye"}]},
    ]
    chunk = read(json.dumps({"events": events}), "Talk [abcdefghijk].pt-BR.json3")
    assert (chunk.words, chunk.language) == (["R&amp", "<b", "bye"], "pt")
    assert (chunk.start_s.tolist(), chunk.end_s.tolist()) == ([1, 1.5, 2], [1.5, 2, 3])


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["<v Ann Lee><i>Tom &amp; Jerry</i></v>"], "Tom & Jerry"),
        ([r'{\an8}<font color="red">one\Ntwo</font>'], "one two"),
        (["1 < 2 and 3 > 2, -5 outside"], "1 < 2 and 3 > 2, -5 outside"),
        (["[Music]", "♪ la ♪", "(audience\nlaughs) so"], "la so"),
        (
            ["- Yes.\n- No.", "&gt;&gt; Ann: Hi", "DR. WHO: Run", "Speaker 2: Go"],
            "Yes. No. Hi Run Go",
        ),
        (
            ["Ann Lee: one", "Sockly: socks at 10:30", "Ann Lee: two"],
            "one Sockly: socks at 10:30 two",
        ),
        (["JOHN: one", "MARY: two", "JOHN: three", "MARY: four"], "one two three four"),
        (["[door slams] so (SIGHS) then [Musique]", "[Ann] go [inaudible 00:12]"], "so then go"),
        (["cafe\u0301"], "caf\u00e9"),
        (["No.", "No.", "No."], "No. No. No."),
        (["（笑）本期视频由iPhone15赞助，谢谢。"], "本期视频由iPhone15赞助， 谢谢。"),
        (["本期由NordVPN赞助：谢谢"], "本期由NordVPN赞助：谢谢"),
    ],
)
def test_only_speech_is_kept(texts, expected):
    assert said(*texts) == expected


@pytest.mark.parametrize(
    "copy",
    [
        "ACME: go to acme.com/bikes (use code BIKES)",
        "ACME: the best|ACME: for you|sponsored by Acme",
        "SALE: today|SALE: tomorrow",
        "[code SAVE20]|[$9.99]|(12 High Street)|[acme.com]|<acme.com/bikes>",
        "(restrictions apply)|(Acme)|with [Acme Bikes] today|[free music]",
        "[Acme]|brought to you by Acme",
        "（优惠码八折）|【京东】",
    ],
)
def test_ad_copy_is_kept(copy):
    assert said(*copy.split("|")) == copy.replace("|", " ")


CUES = [(4.0 * n, 4.0 * n + 4, f"word{n}") for n in range(6)]


@pytest.mark.parametrize("hours", [1, 10, 100])
@pytest.mark.parametrize("mistyped", [(1, 0), (0, 1), (1, 1)])
@pytest.mark.parametrize("at", range(len(CUES)))
def test_a_mistyped_hour_is_mended_and_named(at, mistyped, hours):
    cues = CUES.copy()
    cues[at] = (*(np.array(CUES[at][:2]) + np.array(mistyped) * hours * 3600), CUES[at][2])
    chunk = words_from_cues(cues, None, "captions")
    assert list(zip(chunk.start_s, chunk.end_s, chunk.words, strict=True)) == CUES
    assert f"cue {at + 1} (" in chunk.warning and chunk.warning.count("-->") == 1
    in_a_stream = words_from_cues(sorted(cues), None, "subtitles")
    assert in_a_stream.words == chunk.words and in_a_stream.end_s[-1] == 24


def test_a_mistyped_hour_of_three_digits():
    for text in (SRT.replace("00:00:04", "100:00:04"), ASS.replace("0:00:04", "100:00:04")):
        chunk = read(text)
        assert chunk.end_s[-1] == 4 and chunk.warning.startswith("talk.vtt: mended")


@pytest.mark.parametrize(
    "cues",
    [
        [*CUES, (10_000, 10_002, "goodbye")],
        [(3600 * n, 3600 * n + 2, "hourly") for n in range(11)],
        [(0, 5002, "title"), *CUES, (5000, 5001, "the"), (5001, 5002, "end")],
    ],
)
def test_long_pauses_are_no_mistake(cues):
    chunk = words_from_cues(cues, None, "captions")
    assert (chunk.warning, chunk.end_s[-1]) == (None, cues[-1][1])


def test_unordered_overlapping_and_doubled_cues():
    cues = [(2, 6, "cc dd"), (0, 4, "aa"), (0, 4, "bb"), (0, 4, "aa")]
    chunk = words_from_cues(cues, "eng", "subtitles")
    assert (chunk.words, chunk.start_s.tolist()) == (["aa", "bb", "cc", "dd"], [0, 1, 2, 4])
    assert chunk.language == "en"


@pytest.mark.parametrize(
    ("name", "language"),
    [
        *[("a.zh-Hans.srt", "zh"), ("a.GER.forced.srt", "de"), ("a.English.srt", "en")],
        *[("a.nob.srt", "nb"), ("a.slv.srt", "sl"), ("a.lit.srt", "lt"), ("a.Deutsch.srt", "de")],
        *[(f"a.{word}.srt", None) for word in ("new", "old", "bak", "may", "polished", "und")],
    ],
)
def test_language_from_the_name(name, language):
    assert read(SRT, name).language == language


def test_a_header_alone_has_no_words():
    assert read("WEBVTT\n").words == []


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1251"])
def test_other_encodings(encoding):
    words = "Сегодня мы будем чинить старый велосипед и начнём с заднего колеса"
    chunk = read_captions(SRT.replace("ab cd", words).encode(encoding), "a.srt")
    assert (chunk.words[:-1], chunk.warning) == (words.split(), None)


def paired(folder, *names):
    for name in names:
        (folder / name).touch()
    entries = list_catalog(Location.of(folder)).entries
    for entry in entries:
        assert entry_for_file(Location.of(entry.uri)).captions == entry.captions
    return {entry.video_id: entry.captions and entry.captions.location.name for entry in entries}


@pytest.mark.parametrize("tag", ["nob", "slv", "lit", "ast", "nob-NO.sdh", "English", "Slovenian"])
def test_every_language_pairs(tmp_path, tag):
    assert paired(tmp_path, "a.mp4", f"a.{tag}.srt", "a.json") == {"a.mp4": f"a.{tag}.srt"}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a.new.srt a.old.srt", {"a.new": "a.new.srt", "a.old": "a.old.srt"}),
        ("a.ger.srt b.nob.srt", {"a": "a.ger.srt", "b.nob": "b.nob.srt"}),
        ("a.mp4 a.one.mp4 a.one.srt", {"a.mp4": None, "a.one.mp4": "a.one.srt"}),
        ("a.mp4 a.srt a.old.srt", {"a.mp4": "a.srt"}),
        ("a.mp4 a.chapters.vtt a.info.json b.chapters.vtt c.json", {"a.mp4": None}),
        ("a.mp4 a.mp4.json a.en.json a.de.ass", {"a.mp4": "a.de.ass"}),
        ("a.mp4 a.json a.de.json", {"a.mp4": "a.de.json"}),
    ],
)
def test_what_is_a_caption_file_and_whose(tmp_path, names, expected):
    assert paired(tmp_path, *names.split()) == expected


@pytest.mark.parametrize(
    "text", ["", "3", "{broken", '{"title": "a"}', '{"segments": [{"start": 1, "end": 2}]}']
)
def test_other_json_is_a_fault_only_alone(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    file = Location.of(tmp_path / "a.json").stat()
    assert fetch_captions(file, beside_media=True)[0].error == ""
    assert fetch_captions(file, beside_media=False)[0].error.startswith("a.json: not ")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>403</html>", "no caption found"),
        (b"WEBVTT\n\nsoon --> later\nhello", "no caption found"),
        (TTML[:-5].encode(), "not valid TTML"),
        (ASS.replace("0:00:04.00", "soon").encode(), "not valid ASS"),
        (b'{"events": [', "not valid JSON"),
        (b'{"events": [{"segs": [1]}]}', "json3"),
    ],
)
def test_bad_files_name_the_cause(data, cause):
    with pytest.raises(BadFile, match=f"a.vtt: .*{cause}"):
        read_captions(data, "a.vtt")


def test_size_limit():
    with pytest.raises(BadFile, match="limit"):
        read_captions(bytes(MAX_CAPTION_BYTES + 1), "a.vtt")


@pytest.mark.parametrize(
    ("cues", "limit"),
    [
        ([(0, 1, "a")] * (MAX_CUES + 1), "cues"),
        ([(0, 1, "a " * (MAX_WORDS + 1))], "words"),
        ([(0, 1, "a" * (MAX_LETTERS + 1))], "letters"),
        ([(600 * n, 600 * n + 2, "on") for n in range(74)], "12 hours"),
        ([(3600 * n, 3600 * n + 2, "on") for n in range(14)], "12 hours"),
    ],
    ids=range(5),
)
def test_limits(cues, limit):
    with pytest.raises(BadFile, match=f"limit of .*{limit}"):
        words_from_cues(cues, None, "captions")


PIECES = [
    "00:01.000 --> 00:02.000\n",
    "00:09.000 --> 00:00.500\n",
    "<00:01.500>",
    "\n",
    "好",
    *"a [<&",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40))
def test_any_text_gives_ordered_words_or_a_cause(pieces):
    with suppress(BadFile):
        chunk = read("WEBVTT\n\n" + "".join(pieces))
        times = np.column_stack([chunk.start_s, chunk.end_s]).ravel()
        assert len(times) == 2 * len(chunk.words)
        assert (np.diff(times) >= 0).all()
        assert all(word.split() == [word] for word in chunk.words)
