"""Times and numbers as people type them. What cannot be read raises ValueError, with the cause."""

import math
import re
import unicodedata

from adpipe.inputs.text_files import quoted
from adpipe.metrics.timeline import Span

LATEST_S = 1e6  # over eleven days: a larger time is in another unit

_NUMBER = r"\d+(?:[.,]\d+)?"
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)(?: ?([ap]m))?")
_UNITS = re.compile(
    rf"(?:(\d+) ?h ?)?(?:(\d+) ?m(?:in)? ?)?(?:({_NUMBER}) ?(?:s|sec|secs|seconds|秒))?"
)
_EITHER_WAY = re.compile(r"[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"(\d{1,3}([,. '’])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")


def parse_number(value: object, *, decimal_comma: bool = False) -> float:
    """`decimal_comma` settles "1,234", which could be either."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"{quoted(value)} is not a number")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    except ValueError:
        number = _spelled_number(_plain(str(value)), decimal_comma)
    if not math.isfinite(number):
        raise ValueError(f"{quoted(value)} is not a number")
    return number


def parse_seconds(value: object, *, decimal_comma: bool = False) -> float:
    """Reads 75.5, "75,5", "1:15.5", "00:01:15,500" and "1m 15.5s"."""
    text = _plain(value) if isinstance(value, str) else ""
    if text and (found := _CLOCK.fullmatch(text) or _UNITS.fullmatch(text)):
        hours, minutes, rest = (float((found[i] or "0").replace(",", ".")) for i in (1, 2, 3))
        if text.endswith(("am", "pm")):  # a spreadsheet shows 0:01:15 as 12:01:15 AM
            if found[1] is None:
                raise ValueError(f"{quoted(value)} is a time of day; write seconds or h:mm:ss")
            hours = hours % 12 + 12 * text.endswith("pm")
        seconds = hours * 3600 + minutes * 60 + rest
    elif ":" in text:
        advice = "write seconds, m:ss or h:mm:ss, with no frames"
        raise ValueError(f"{quoted(value)} is not a time; {advice}")
    else:
        seconds = parse_number(value, decimal_comma=decimal_comma)
    if not 0 <= seconds < LATEST_S:
        raise ValueError(f"{quoted(value)} is not a time in a video, in seconds from its start")
    return seconds


def parse_span(start: object, end: object, *, decimal_comma: bool = False) -> Span:
    if start == "" or end == "":
        raise ValueError("has only one of a start and an end")
    span = Span(*(parse_seconds(time, decimal_comma=decimal_comma) for time in (start, end)))
    if span.end_s < span.start_s:
        raise ValueError(f"the end ({end}) is before the start ({start})")
    return span


def parse_guessed_span(start: object, end: object) -> Span:
    """A model may well start a little before 0."""
    span = Span(parse_number(start), parse_number(end))
    if not -LATEST_S < span.start_s <= span.end_s < LATEST_S:
        raise ValueError(f"{start} to {end} is not a span of a video, in seconds")
    return span


def parse_yes_or_no(text: str) -> bool:
    """An empty cell is no."""
    if text.lower() in ("true", "t", "yes", "y", "1", "1.0", "x"):
        return True
    if text.lower() in ("false", "f", "no", "n", "0", "0.0", ""):
        return False
    raise ValueError(f"{quoted(text)} is neither true nor false")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower().replace("\u2212", "-")


def _spelled_number(text: str, decimal_comma: bool) -> float:
    if _EITHER_WAY.fullmatch(text) and not decimal_comma:
        either = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise ValueError(f"{text!r} could be {either}; write it as one of those")
    if re.fullmatch(rf"-?{_NUMBER}(e[-+]?\d+)?", text):
        return float(text.replace(",", "."))
    if grouped := _GROUPED.fullmatch(text):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    raise ValueError(f"{quoted(text)} is not a number")
