import json
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adpipe.errors import BadFile
from adpipe.media.captions import MAX_CAPTION_BYTES, read_captions, words_from_cues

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
    ],
)
def test_cue_times_are_spread_over_the_words(text):
    chunk = read(text)
    assert chunk.words == ["ab", "cd", "42"]
    assert (chunk.start_s.tolist(), chunk.end_s.tolist()) == ([1, 2, 3], [2, 3, 4])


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
        (["No.", "No.", "No."], "No. No. No."),
        (["（笑）本期视频由iPhone15赞助，谢谢。"], "本期视频由iPhone15赞助， 谢谢。"),
        (["本期由NordVPN赞助：谢谢"], "本期由NordVPN赞助：谢谢"),
    ],
)
def test_only_speech_is_kept(texts, expected):
    assert said(*texts) == expected


def test_unordered_overlapping_and_doubled_cues():
    cues = [(2, 6, "cc dd"), (0, 4, "aa"), (0, 4, "bb"), (0, 4, "aa")]
    chunk = words_from_cues(cues, "eng", "subtitles")
    assert (chunk.words, chunk.start_s.tolist()) == (["aa", "bb", "cc", "dd"], [0, 1, 2, 4])
    assert chunk.language == "en"


@pytest.mark.parametrize(
    ("name", "language"),
    [("a.zh-Hans.srt", "zh"), ("a.GER.forced.srt", "de"), ("a.srt", None), ("my.new.srt", None)],
)
def test_language_from_the_name(name, language):
    assert read(SRT, name).language == language


def test_a_header_alone_has_no_words():
    assert read("WEBVTT\n").words == []


def test_letters_lost_to_another_encoding_are_a_warning():
    chunk = read_captions(SRT.replace("cd", "café").encode("cp1252"), "a.srt")
    assert chunk.words[0] == "ab"
    assert "UTF-8" in chunk.warning


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>403</html>", "no caption found"),
        (b"WEBVTT\n\nsoon --> later\nhello", "no caption found"),
        (SRT.encode("utf-16"), "UTF-8"),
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
