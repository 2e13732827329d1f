"""The cues of a caption file, with their markup still in them."""

import html
import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast
from xml.etree import ElementTree

from pysubs2 import SSAFile
from pysubs2.formats.subrip import SubripFormat

from adpipe.errors import BadFile

Cue = tuple[float, float, str]

MAX_CUES = 250_000  # twelve hours of quick talk, with a cue for each word, are 180,000
_MOST_PARTS = 6 * MAX_CUES  # lines, or XML tags
_NO_CAPTION = "no caption found; expected WebVTT, SRT, ASS, SSA, TTML or a JSON transcript"

_VTT_LANGUAGE = re.compile(r"\nLanguage: *(\S+)", re.IGNORECASE)
_VTT_COMMENT = re.compile(r"\n\n(?:NOTE|STYLE|REGION)(?=\s)[^\n]*(?:\n[^\n]+)*")
_CUE_NAME = re.compile(r"\n(?:[ \t]*\n.+\n|[ \t]*\d+[ \t]*\n)?(?=[\d:., \t-]+->)")
_ASS_COLUMNS = re.compile(r"^Format:.*\bText *$", re.MULTILINE)
_ASS_DIALOGUE = re.compile(r"^[ \t]*Dialogue:.*", re.MULTILINE)
_ASS_NOTE = re.compile(r"\{[^{}\\]*\}")
_TTML_ROOT = re.compile(r"<(?:\w+:)?tt[\s>]")
_TTML_OFFSET = re.compile(r"([\d.]+)(h|ms|m|s|f|t)")


class Captions(NamedTuple):
    cues: list[Cue]  # in the file's order
    language: str | None = None  # as the file itself spells it


def clock_seconds(clock: str) -> float:
    seconds = 0.0
    for part in clock.replace(",", ".").split(":"):
        seconds = seconds * 60 + float(part)
    return seconds


def check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise BadFile(f"over the limit of {limit:,} {things}")


def text_captions(text: str) -> Captions:
    """WebVTT, SRT, ASS, SSA or TTML, told apart by content."""
    if text.startswith("<") and _TTML_ROOT.search(text):
        return _ttml(text)
    check_count(max(text.count("\n"), text.count("\r") // 2), _MOST_PARTS, "lines")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    check_count(text.count("->") + text.count("Dialogue:"), MAX_CUES, "cues")
    is_ass = re.search(r"^\[(?:Script Info|Events)\]", text, re.MULTILINE | re.IGNORECASE)
    return _substation(text) if is_ass else _subrip(text)


class _SubripOrVtt(SubripFormat):
    """pysubs2's own pattern reads hour 100 as 0, and takes two word times for a cue's."""

    TIMESTAMP = re.compile(r"(?:^[ \t]*|->[ \t]*)(-?\d{1,9}:[\d:.,]{0,20}\d)")

    @staticmethod
    def timestamp_to_ms(groups: Sequence[str]) -> int:
        clock = cast(str, groups)  # as `findall` gives a pattern's only group
        if clock.count(":") == 3:  # 00:00:01:500
            clock = ".".join(clock.rsplit(":", 1))
        try:
            return 0 if clock.startswith("-") else round(1000 * clock_seconds(clock))
        except ValueError:
            raise BadFile(f"{clock!r} is not a time") from None


def _subrip(text: str) -> Captions:
    is_vtt = text.startswith("WEBVTT")
    declared = _VTT_LANGUAGE.search(text[:1000].partition("-->")[0])
    text = re.sub(r"\n\n\n+", "\n\n", _VTT_COMMENT.sub("", text) if is_vtt else text)
    # pysubs2 knows no cue names, and drops a cue's last line if it is a number: give it one.
    numbered = io.StringIO(_CUE_NAME.sub("\n0\n", text) + "\n0")
    _SubripOrVtt.from_file(events := SSAFile(), numbered, "srt", keep_html_tags=True)
    if not events and (not is_vtt or "-->" in text):
        raise BadFile(_NO_CAPTION)
    cues = [(event.start / 1000, event.end / 1000, event.text) for event in events]
    return Captions(cues, declared[1] if declared else None)


def _substation(text: str) -> Captions:
    """Styles and fonts are left out, so that a fault in them costs nothing."""
    if (columns := _ASS_COLUMNS.search(text)) and columns[0].count(",") != 9:
        raise BadFile(f"expected the ten columns of ASS or SSA, not {columns[0][:200]!r}")
    dialogue = "\n".join(_ASS_DIALOGUE.findall(text))
    dialogue = re.sub(r",\d{3,}(?=:\d\d:\d\d\.)", ",99", dialogue)  # the last hour that it reads
    try:
        events = SSAFile.from_string(dialogue, "ssa")  # ASS differs only in the first column
    except ValueError as error:
        raise BadFile(f"not valid ASS or SSA ({error})") from None
    return Captions([(e.start / 1000, e.end / 1000, _ASS_NOTE.sub("", e.text)) for e in events])


def _ttml(text: str) -> Captions:
    """pysubs2 reads none of `dur`, frames, ticks, nested `div`s and DFXP's namespace."""
    check_count(text.count("<"), _MOST_PARTS, "tags")
    if "<!ENTITY" in text:
        raise BadFile("TTML may not declare entities")
    try:
        root = ElementTree.fromstring(text)
        stated = {_local(name): value for name, value in root.attrib.items()}
        times, over = map(float, stated.get("frameRateMultiplier", "1 1").split())
        frame_s = over / times / float(stated.get("frameRate", 30))
        tick_s = 1 / float(stated["tickRate"]) if "tickRate" in stated else None
        units_s = {"h": 3600, "m": 60, "s": 1, "ms": 0.001, "f": frame_s}
        units_s["t"] = tick_s or (frame_s if "frameRate" in stated else 1)
        return Captions(list(_ttml_cues(root, 0, 0, units_s)), stated.get("lang"))
    except (ElementTree.ParseError, ValueError, ZeroDivisionError, RecursionError) as error:
        raise BadFile(f"not valid TTML ({error})") from None


def _ttml_cues(
    parent: ElementTree.Element, from_s: float, until_s: float, units_s: dict[str, float]
) -> Iterator[Cue]:
    """Times count from the parent's start. A paragraph with none may hold timed spans."""
    origin_s = from_s
    for node in parent:
        kind = _local(node.tag)
        if kind not in ("body", "div", "p", "span"):
            continue
        times_s = {
            name: _ttml_seconds(node.attrib[name].strip(), units_s)
            for name in ("begin", "end", "dur")
            if name in node.attrib
        }
        start_s = origin_s + times_s.get("begin", 0)
        end_s = origin_s + times_s["end"] if "end" in times_s else until_s
        end_s = start_s + times_s["dur"] if "dur" in times_s else end_s
        if kind in ("body", "div") or (not times_s and node.find(".//*[@begin]") is not None):
            yield from _ttml_cues(node, start_s, end_s, units_s)
        else:
            yield start_s, end_s, _ttml_text(node)
        if parent.get("timeContainer") == "seq":
            origin_s = end_s


def _ttml_seconds(time: str, units_s: dict[str, float]) -> float:
    if offset := _TTML_OFFSET.fullmatch(time):
        return float(offset[1]) * units_s[offset[2]]
    clock, _, frames = time.rpartition(":") if time.count(":") == 3 else (time, "", "0")
    return clock_seconds(clock) + float(frames) * units_s["f"]


def _ttml_text(node: ElementTree.Element) -> str:
    def escaped(text: str | None) -> str:
        return html.escape((text or "").replace("\n", " "), quote=False)

    if (kind := _local(node.tag)) not in ("p", "span"):
        return "\n" if kind == "br" else ""
    return escaped(node.text) + "".join(_ttml_text(one) + escaped(one.tail) for one in node)


def _local(name: str) -> str:
    return name.rpartition("}")[2]
