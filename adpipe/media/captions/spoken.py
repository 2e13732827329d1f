"""Reduces cues to what is said, once: no markup, sounds, speaker names or rolled-up lines."""

import html
import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from adpipe.media.captions.cues import CLOCK, Cue

INLINE_TIME = re.compile(rf"<({CLOCK})>")

_LINE_BREAK = re.compile(r"\\[Nn]|<br ?/?>", re.IGNORECASE)
_MARKUP = re.compile(r"<rt>[^<]*|</?[A-Za-z][^<>]*>|\{\\[^{}]*\}")
_INVISIBLE = re.compile(r"[\x00-\x08\u200b\u200e\u200f\u202a-\u202e\ufeff\ud800-\udfff♪♫♬♩]")
# Round brackets also hold spoken asides, so only short ones count as sounds.
_SOUND = re.compile(r"\[[^\[\]]*\]|【[^【】]*】|\([^()]{0,30}\)|（[^（）]{0,8}）")
_TURN = re.compile(r"^ ?(?:>>+|[-–—](?!\d)) ?:? ?|>>+", re.MULTILINE)
_SPEAKER = re.compile(r"^ ?(?:[-–—] ?|>>+ ?)?([^\W\d][\w.' -]{0,29})(?::(?=\s|<|$)|：)", re.M)
_ROLE = re.compile(r"(?:speaker|narrator|host|announcer|interviewer|man|woman)[ _\d]*", re.I)
_BLINK_S = 0.05
_ROLLING_SHARE = 0.25
_MOST_ROLLED_LINES = 4


class _Lines(NamedTuple):
    start_s: float
    end_s: float
    timed: list[str]  # with inline times
    bare: list[str]


def spoken_cues(cues: Iterable[Cue]) -> list[Cue]:
    """In order of time. Inline word times stay in the text."""
    usable = (cue for cue in dict.fromkeys(cues) if math.isfinite(cue[0] + cue[1]))
    shown = [_lines(*cue) for cue in sorted(usable, key=lambda cue: cue[0])]
    repeats = _rolled_lines(shown)
    texts = [_SOUND.sub(" ", "\n".join(c.timed[n:])) for c, n in zip(shown, repeats, strict=True)]
    spoken = zip(shown, _without_speakers(texts), strict=True)
    return [(cue.start_s, cue.end_s, text) for cue, text in spoken if text.strip()]


def _lines(start_s: float, end_s: float, text: str) -> _Lines:
    text = _MARKUP.sub("", _LINE_BREAK.sub("\n", text)).replace("\\h", " ")
    text = _INVISIBLE.sub("", html.unescape(text))
    timed = [line for raw in text.split("\n") if (line := " ".join(raw.split()))]
    return _Lines(start_s, end_s, timed, ["".join(INLINE_TIME.sub("", x).split()) for x in timed])


def _rolled_lines(shown: list[_Lines]) -> list[int]:
    """How many of each cue's first lines only repeat the cue before it.

    All 0 unless the file as a whole rolls: elsewhere, a repeated line was said twice.
    """
    if not shown:
        return []
    repeats = [0, *(_overlap(before, cue) for before, cue in pairwise(shown))]
    rolled = sum(
        count < len(cue.bare) or cue.end_s - cue.start_s < _BLINK_S
        for cue, count in zip(shown, repeats, strict=True)
        if count
    )
    return repeats if rolled >= _ROLLING_SHARE * len(shown) else [0] * len(shown)


def _overlap(before: _Lines, cue: _Lines) -> int:
    for count in range(min(len(before.bare), len(cue.bare), _MOST_ROLLED_LINES), 0, -1):
        # A line with word times is new, whatever it says.
        if cue.timed[count - 1].count("<") == 0 and before.bare[-count:] == cue.bare[:count]:
            return count
    return 0


def _without_speakers(texts: list[str]) -> list[str]:
    """A lone "Squarespace: build it" is speech. Capitals, a role or a second use mark a name."""
    uses = Counter(name for text in texts for name in _SPEAKER.findall(text))

    def drop(label: re.Match[str]) -> str:
        name = label[1]
        recurs = uses[name] > 1 and name == name.title()
        marked = name.isupper() or _ROLE.fullmatch(name) or label[0].startswith(">>")
        return "" if name.count(" ") < 3 and (marked or recurs) else label[0]

    return [_TURN.sub(" ", _SPEAKER.sub(drop, text)) for text in texts]
