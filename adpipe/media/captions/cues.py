"""The cues of a WebVTT, SRT or json3 file, with their markup still in them."""

import html
import json
import re
from typing import Any

from adpipe.errors import BadFile

Cue = tuple[float, float, str]

CLOCK = r"(?:\d{1,6}:)?\d{1,9}:\d{1,9}(?:[.,]\d{1,9})?"
_TIMING = re.compile(rf"^[ \t\ufeff]*({CLOCK})[ \t]*-->[ \t]*({CLOCK}).*\n?", re.MULTILINE)
_UNREAD_TIMING = re.compile(r"^[ \t]*-?\d[\d:.,]{0,30}[ \t]*-->.*", re.MULTILINE)
_COMMENT = re.compile(r"\n\n(?:NOTE|STYLE|REGION)(?=\s)[^\n]*(?:\n[^\n]+)*")


def clock_seconds(clock: str) -> float:
    seconds = 0.0
    for part in clock.replace(",", ".").split(":"):
        seconds = seconds * 60 + float(part)
    return seconds


def text_cues(text: str) -> list[Cue]:
    """WebVTT and SRT differ only in details that do not matter here."""
    is_vtt = text.startswith("WEBVTT")
    text = re.sub(r"\r{1,2}\n|\r", "\n", text)
    parts = _TIMING.split(_COMMENT.sub("", text) if is_vtt else text)
    if len(parts) == 1 and (not is_vtt or "-->" in text):
        raise BadFile("no caption found; expected WebVTT, SRT or json3, saved as UTF-8")
    return [
        (clock_seconds(start), clock_seconds(end), _payload(body))
        for start, end, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    ]


def json3_cues(text: str) -> list[Cue]:
    try:
        return [_json3_cue(event) for event in json.loads(text)["events"] if "segs" in event]
    except json.JSONDecodeError as error:
        raise BadFile(f"not valid JSON ({error.msg}, line {error.lineno})") from None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise BadFile("not YouTube's json3: expected `events` with times and `segs`") from None


def _payload(body: str) -> str:
    """The text up to the next cue, less that cue's number or name."""
    if "-->" in body and (damaged := _UNREAD_TIMING.search(body)):
        body = body[: damaged.start()]  # a cue with no usable times is skipped, as players do
    *lines, last = body.removesuffix("\n").split("\n")
    names_next_cue = len(lines) > 1 and not lines[-1].strip() and any(map(str.strip, lines))
    if names_next_cue or (lines and last.strip().isdigit()):
        return "\n".join(lines)
    return body


def _json3_cue(event: dict[str, Any]) -> Cue:
    """Word offsets become inline times, as WebVTT writes them."""
    start_s = event.get("tStartMs", 0) / 1000
    parts = []
    for segment in event["segs"]:
        if "tOffsetMs" in segment:
            parts.append(f"<00:{max(0, start_s + segment['tOffsetMs'] / 1000):.3f}>")
        parts.append(html.escape(segment.get("utf8", ""), quote=False))
    return start_s, start_s + event.get("dDurationMs", 0) / 1000, "".join(parts)
