"""Reduces cues to what is said, once: no markup, sounds, speaker names or rolled-up lines."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from adpipe.media.captions.cues import Cue

INLINE_TIME = re.compile(r"<((?:\d{1,6}:)?\d{1,9}:\d{1,9}(?:[.,]\d{1,9})?)>")

_LINE_BREAK = re.compile(r"\\[Nn]|<br ?/?>", re.IGNORECASE)
# Known tags only, since <acme.com> is an address. An ASS drawing goes with its points.
_MARKUP = re.compile(
    r"<rt>[^<]*|</?(?:[abcipsuv]|font|span|div|lang|ruby|r[bpt]|em|strong)(?:[ \t.][^<>]*)?>"
    r"|\{(?=[^{}]*\\p[1-9])[^{}]*\}[^{]*|\{\\[^{}]*\}",
    re.IGNORECASE,
)
_INVISIBLE = re.compile(r"[\x00-\x08\u200b\u200e\u200f\u202a-\u202e\ufeff\ud800-\udfff♪♫♬♩]")
_BRACKETED = re.compile(r"\[[^\[\]]{0,200}\]|【[^【】]{0,30}】|\([^()]{0,80}\)|（[^（）]{0,30}）")
_LONGEST_SOUND = 6  # words
_SOUND = re.compile(
    r"\b(?:m[uú][sz]i[cqk]|muzyk|muziek|müzik|ap+lau[sd]|laugh|chuckl|giggl|sigh(?:s|ing)?\b|gasp"
    r"|cough|groan|grunt|moan|scream|shout|yell(?:s|ing)|whisper|murmur|mutter|mumbl|chatter|cheer"
    r"|sob(?:s|bing)|cr(?:ies|ying)|sniff|scoff|snor[eit]|yawn|exhal|inhal|panting|breath|throat"
    r"|sing(?:s|ing)|hum(?:s|ming)|whistl|clap|bark|growl|meow|chirp|roar|beep|bleep|buzz|honk"
    r"|ring(?:s|ing)|chim(?:es|ing)|ding|knock|slam|creak|squeak|thud|thunder|bang|crash|clatter"
    r"|rustl|rumbl|whir|whoosh|rev(?:s|ving)|siren|gunshot|gunfire|explosion|footsteps|door|static"
    r"|silence|pause|nois|audience|crowd|jingle|speak(?:s|ing)|stammer|sneez|playing|indistinct"
    r"|ris[ao]|r[ií]e\b|rire|rit\b|lach|gelächter|seufz|suspir|soupir|музык|смех|сме[её]тся|аплодис)"
    r"|笑|掌声|掌聲|音乐|音樂|音楽|拍手|咳|음악|웃음|박수|संगीत|موسيقى",
    re.IGNORECASE,
)
_UNHEARD = re.compile(r"inaudible|unintelligible|crosstalk|blank_audio", re.IGNORECASE)
# A number, a price, an address, or the words of an offer.
_AD_COPY = re.compile(
    r"[\d$€£¥₹₽%@#™®]|\w[./]\w\w|码|碼|折|赞助|贊助|コード|код|скидк|\b(?:c[oó]d(?:e|igo|ice)|coupon"
    r"|promo|discount|rabatt|gutschein|offer|sale|deal|save|free|price|buy|order|shop|visit|try"
    r"|download|subscri|sponsor|ads?\b|advert|link|website|dot com|terms|shipping|percent|dollar)",
    re.IGNORECASE,
)
_ADVERTISED = re.compile(
    r"(?:sponsored by|to you by|sponsor(?: is|,)?|code) (\w+)|\b(\w+)(?:\.[a-z]{2,4}\b| dot com)",
    re.IGNORECASE,
)
_TURN = re.compile(r"^ ?(?:>>+|[-–—](?!\d)) ?:? ?|>>+", re.MULTILINE)
_SPEAKER = re.compile(r"^ ?(?:[-–—] ?|>>+ ?)?([^\W\d][\w.' -]{0,29})(?::(?=\s|<|$)|：)", re.M)
_ROLE = re.compile(
    r"(?:speaker|narrator|host|guest|announcer|interviewer|reporter|(?:wo)?man|voice ?over)[ _#\d]*"
    r"|(?:dr|mr|mrs|ms)\.? [\w.' -]+",
    re.IGNORECASE,
)
_MOST_SLOGANS = 5  # a name that opens more lines than this is a speaker's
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
    shown = [_lines(*cue) for cue in sorted(dict.fromkeys(cues), key=lambda cue: cue[0])]
    repeats = _rolled_lines(shown)
    texts = ["\n".join(cue.timed[count:]) for cue, count in zip(shown, repeats, strict=True)]
    spoken = zip(shown, _without_labels(texts), strict=True)
    return [(cue.start_s, cue.end_s, text) for cue, text in spoken if text.strip()]


def _lines(start_s: float, end_s: float, text: str) -> _Lines:
    text = _MARKUP.sub("", _LINE_BREAK.sub("\n", text)).replace("\\h", " ")
    text = _INVISIBLE.sub("", unicodedata.normalize("NFC", html.unescape(text)))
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


def _without_labels(texts: list[str]) -> list[str]:
    """Drops what can be told to be a sound or a speaker's name. In doubt the words stay."""

    @cache
    def advertised() -> set[str]:
        said = INLINE_TIME.sub("", " ".join(texts))
        return {(after or before).lower() for after, before in _ADVERTISED.findall(said)}

    def is_brand(name: str) -> bool:
        words = name.lower().split()
        return not advertised().isdisjoint([words[0], "".join(words)])

    def drop_sound(found: re.Match[str]) -> str:
        inside = INLINE_TIME.sub("", found[0][1:-1]).strip()
        if not any(map(str.isalnum, inside)) or _UNHEARD.match(inside) or _ROLE.fullmatch(inside):
            return " "
        if _AD_COPY.search(inside) or len(inside.split()) > _LONGEST_SOUND:
            return found[0]
        # Square brackets are for sounds and speakers by custom; the others hold asides too.
        opens_line = found.string[found.start() - 1 : found.start()] in "\n"
        by_custom = found[0][0] == "[" and (opens_line or inside.islower() or " " not in inside)
        return " " if _SOUND.search(inside) or (by_custom and not is_brand(inside)) else found[0]

    unsounded = [_BRACKETED.sub(drop_sound, text) for text in texts]
    uses = Counter(name for text in unsounded for name in _SPEAKER.findall(text))

    def drop_speaker(label: re.Match[str]) -> str:
        """A lone "ACME: build it" is speech. A role, a turn's mark or a second use show a name."""
        name = label[1].strip()
        if _ROLE.fullmatch(name):
            return ""
        recurs = uses[label[1]] > 1 and name in (name.title(), name.upper())
        if name.count(" ") > 2 or not (recurs or label[0].startswith(">>")):
            return label[0]
        is_copy = uses[label[1]] <= _MOST_SLOGANS and (_AD_COPY.search(name) or is_brand(name))
        return label[0] if is_copy else ""

    return [_TURN.sub(" ", _SPEAKER.sub(drop_speaker, text)) for text in unsounded]
