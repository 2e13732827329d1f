"""The cues of a JSON transcript: YouTube's json3, the podcast namespace's, Whisper's and its kin's.

Words' own times become inline times, as WebVTT writes them.
"""

import html
import json
import math
from bisect import bisect_left
from typing import Any

from adpipe.errors import BadFile
from adpipe.media.captions.cues import MAX_CUES, Captions, Cue, check_count, clock_seconds

Item = dict[str, Any]  # a segment or a word

# Whisper and podcasts; whisper.cpp; transformers; and a transcript of words alone.
_LISTS = ("segments", "transcription", "chunks", "words")
_TEXTS = ("text", "body", "word")
_MOST_OBJECTS, _MOST_VALUES = 4 * MAX_CUES, 16 * MAX_CUES
_WORD_REACH = 40  # characters of a segment's text that its list of words may leave out


class NotATranscript(BadFile):
    """JSON of another kind."""


def json_captions(text: str) -> Captions:
    document = _parsed(text)
    if isinstance(document, list):
        document = {"segments": document}
    items = (
        (document.get(name) for name in ("events", *_LISTS)) if isinstance(document, dict) else ()
    )
    found = next((one for one in items if isinstance(one, list) and any(map(_is_cue, one))), None)
    if found is None:
        raise NotATranscript("not a transcript: expected json3's `events`, or timed `segments`")
    check_count(len(found), MAX_CUES, "cues")
    try:
        if found is document.get("events"):
            return Captions([_json3_cue(event) for event in found if "segs" in event])
        if found is not document.get("words"):
            _hand_out(document.get("words") or [], found)
        result = document.get("result")
        language = (result if isinstance(result, dict) else document).get("language")
        cues: list[Cue] = []
        for segment in found:
            cues.append(_cue(segment, cues[-1][1] if cues else 0.0))
        if "audio_duration" in document and found is document.get("words"):  # AssemblyAI's, in ms
            cues = [(start / 1000, end / 1000, text) for start, end, text in cues]
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise BadFile(f"a damaged json3 file or transcript ({error})") from None
    return Captions(cues, language if isinstance(language, str) else None)


def _parsed(text: str) -> Any:
    try:
        check_count(text.count("{") + text.count("["), _MOST_OBJECTS, "JSON objects")
        check_count(text.count(","), _MOST_VALUES, "JSON values")
        return json.loads(text)
    except (BadFile, ValueError, RecursionError) as error:
        cause = str(error) if isinstance(error, BadFile) else f"not valid JSON ({error})"
        is_transcript = '"segments"' in text and any(f'"{n}"' in text for n in ("text", "body"))
        raise (BadFile if is_transcript else NotATranscript)(cause) from None


def _is_cue(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    timed = any(name in item for name in ("start", "startTime", "offsets"))
    timed |= isinstance(item.get("timestamp"), list)
    return "segs" in item or (timed and any(isinstance(item.get(name), str) for name in _TEXTS))


def _json3_cue(event: Item) -> Cue:
    start_s = event.get("tStartMs", 0) / 1000
    parts = []
    for segment in event["segs"]:
        if "tOffsetMs" in segment:
            parts.append(_inline(start_s + segment["tOffsetMs"] / 1000))
        parts.append(html.escape(segment.get("utf8", ""), quote=False))
    return start_s, start_s + event.get("dDurationMs", 0) / 1000, "".join(parts)


def _hand_out(words: list[Item], segments: list[Item]) -> None:
    """OpenAI's service lists the words apart from their segments."""
    starts_s = [_start_s(word) or 0 for word in words]
    firsts = [bisect_left(starts_s, _start_s(segment) or 0) for segment in segments]
    for segment, first, stop in zip(segments, firsts, [*firsts[1:], len(words)], strict=True):
        segment.setdefault("words", words[first:stop])


def _cue(segment: Item, after_s: float) -> Cue:
    """The text is the segment's: its list of words may lack punctuation, or split "acme.com"."""
    words = [word for word in segment.get("words") or () if _start_s(word) is not None]
    text = _text(segment) or " ".join(map(_text, words))
    if (start_s := _start_s(segment)) is None:
        start_s = after_s
    parts, written, seen = [], 0, 0
    for word in words:
        said = _text(word)
        if (at := text.find(said, seen, seen + len(said) + _WORD_REACH)) < 0:
            continue
        seen = at + len(said)
        if at == 0:
            start_s = _start_s(word) or 0.0
        starts, ends = text[at - 1 : at].isspace(), not text[seen : seen + 1].strip()
        for place, time_s, is_edge in ((at, _start_s(word), starts), (seen, _end_s(word), ends)):
            if is_edge and time_s is not None:
                parts += [html.escape(text[written:place], quote=False), _inline(time_s)]
                written = place
    parts.append(html.escape(text[written:], quote=False))
    return start_s, _end_s(segment) or start_s, "".join(parts)


def _text(item: Item) -> str:
    return next((item[name].strip() for name in _TEXTS if item.get(name)), "")


def _start_s(item: Item) -> float | None:
    if "offsets" in item:
        return item["offsets"]["from"] / 1000
    return _seconds(item.get("start", item.get("startTime", item.get("timestamp", [None])[0])))


def _end_s(item: Item) -> float | None:
    if "offsets" in item:
        return item["offsets"]["to"] / 1000
    if item.get("duration"):
        return (_start_s(item) or 0) + float(item["duration"])
    return _seconds(item.get("end", item.get("endTime", item.get("timestamp", [None])[-1])))


def _seconds(time: Any) -> float | None:
    seconds = math.nan if time is None else clock_seconds(str(time))
    return seconds if math.isfinite(seconds) else None


def _inline(time_s: float) -> str:
    return f"<00:{min(max(0, time_s), 1e8):.3f}>"
