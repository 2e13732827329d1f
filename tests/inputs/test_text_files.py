import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from adpipe.inputs.text_files import decode_text

PLAIN_ROWS = "".join(f"ads/spring_{number}.mp4,0,1,indoor\r\n" for number in range(10_000))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.booleans())
@example("é", True)
@example("~{ab~} +AGE-", False)
@example('<?xml version="1.0" encoding="windows-1252"?>é', False)
@example("Nestlé\n" + "\0" * 500, True)
def test_utf8_is_never_misread(text, late):
    text = PLAIN_ROWS * late + text
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize("before", ["", PLAIN_ROWS], ids=["short", "late"])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Nestlé"),
        ("cp1252", "Citroën\r\n"),
        ("cp1252", "Nestlé\r\nCitroën\r\n"),
        ("cp1252", "McDonald’s\r\nMüller\r\n"),
        ("cp1250", "Škoda\r\nŻywiec\r\n"),
        ("cp1251", "Сбербанк\r\nЯндекс\r\n"),
        ("gbk", "室内\r\n天空\r\n特写\r\n"),
        ("shift_jis", "トヨタ\r\n任天堂\r\n"),
        ("cp949", "삼성\r\n현대\r\n"),
        *((name, "Nestlé\r\n室内\r\n") for name in ("utf-8-sig", "utf-16", "utf-32")),
        *((name, "Nestlé\r\nCitroën\r\n") for name in ("utf-16-le", "utf-16-be")),
    ],
)
def test_what_windows_saves(before, encoding, text):
    assert decode_text((before + text).encode(encoding)).removeprefix(before) == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_joined_files_lose_every_mark(encoding):
    assert decode_text("é\n".encode(encoding) * 2) == "é\né\n"
