"""An ad's discount code, and other words that are said so that they may be typed."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from rapidfuzz import fuzz, process

from adpipe.tasks.sponsors.wording import (
    DIGITS,
    WORDS,
    Token,
    likeness,
    sound_of,
)

MOST_WORDS = 3  # in a spoken code or path; letters and numbers do not count
MOST_CREATOR_WORDS, _LIKE_A_CREATOR = 6, 0.85
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: n for n, word in enumerate([*DIGITS, *_TEENS.split()])}
_NUMBERS |= {word: 20 + 10 * n for n, word in enumerate(_TENS.split())}
for _number, _words in {
    5: "cinco funf",
    12: "doce doze zwolf",
    10: "diez dez zehn",
    15: "quince quinze funfzehn",
    20: "veinte vinte zwanzig",
    25: "veinticinco funfundzwanzig",
    30: "treinta trinta dreissig",
    40: "cuarenta quarenta vierzig",
    50: "cincuenta cinquenta funfzig",
}.items():
    _NUMBERS |= dict.fromkeys(_words.split(), _number)


def code_in(tokens: Sequence[Token]) -> str | None:
    lows = [token.low for token in tokens]
    said: list[list[str]] = []
    for cue in range(len(tokens)):
        at = after = cue + WORDS["code"].starting(lows, cue)
        if at == cue or (cue and lows[cue - 1] in WORDS["other_code"]):
            continue
        while at < min(after + 4, len(tokens)) and _leads_on(tokens, at):
            at += 1
        if at == len(tokens) or any(token.starts_sentence for token in tokens[after : at + 1]):
            continue
        # In English a code may be a program's, and a coupon is seldom followed by its code.
        offered = any(low in WORDS["offering"] for low in lows[max(cue - 3, 0) : cue])
        offered = offered or any(low in WORDS["reward"] for low in lows[at + 1 : at + 7])
        offered = offered or lows[max(cue - 2, 0) : cue] == ["dot", "com"]
        offered = offered and lows[cue] != "coupon" and lows[at - 1] not in ("the", "a", "an")
        if tokens[at].unspaced:
            said.append(_password(tokens, lows, at) if lows[cue] != "コ" else [])
        elif offered or lows[cue] not in ("code", "coupon") or _is_typed(tokens[at]):
            said.append(typed_run(tokens, at))
        elif len(run := typed_run(tokens, at)) == 2 and re.fullmatch(r"\D{3,}\d[05]", "".join(run)):
            said.append(run)
    if not any(said):
        said = [_keyword(tokens, lows, at + 1) for at, low in enumerate(lows) if low == "text"]
    if not any(said):
        for at in range(1, len(tokens)):
            bare = _is_typed(tokens[at]) and len(lows[at]) > 3 and WORDS["typing"].ending(lows, at)
            if bare and {"off", "checkout", "percent", "%", "领", "割"} & set(lows[at : at + 9]):
                said.append(typed_run(tokens, at))
    return agreed(said).upper() or None


def offers_a_code(tokens: Sequence[Token]) -> bool:
    lows = [token.low for token in tokens]
    return any(WORDS["some_code"].starting(lows, at) for at in range(len(lows)))


def typed_run(tokens: Sequence[Token], first: int, forced: bool = False) -> list[str]:
    """The parts of the code or path that starts here."""
    return creator_at(tokens, first, _LIKE_A_CREATOR) or _as_heard(tokens, first, forced)


def creator_at(tokens: Sequence[Token], first: int, least: float = 1) -> list[str]:
    """Most codes and paths are a channel's name, which is seldom spelled as it is heard.

    `least` is how like the name the words must be. A short one must sound the same.
    """
    run = tokens[first : first + MOST_CREATOR_WORDS]
    if not run or _is_typed(run[0]) or " " not in run[0].gap:
        return []
    rated, heard = [], ""
    for token in run:
        if not is_latin(token) or (heard and token.after_pause):
            break
        heard += token.low
        sound = sound_of(heard)
        names = _creators().get(sound[0], {})
        for _, _, name in process.extract(sound, names, scorer=fuzz.ratio, score_cutoff=75):
            like = likeness(heard, name) + 0.01 * (heard == name)
            if like >= (least if len(name) > 5 else 1) and len(name) > 3:
                rated.append((like + 0.015 * len(name), name))
    if not rated:
        return []
    name, number = max(rated)[1], "".join(_as_heard(tokens, first, forced=True))
    return [name, *re.findall(r"(?<=\D)\d+$", number * (not name[-1].isdigit()))]


@cache
def _creators() -> dict[str, dict[str, str]]:
    """Each one's sound, by how that begins."""
    lines = Path(__file__).with_name("creators.txt").read_text("utf-8").splitlines()
    creators: dict[str, dict[str, str]] = {}
    for name in (name for line in lines if line[0] != "#" for name in line.split()):
        creators.setdefault(sound_of(name)[0], {})[name] = sound_of(name)
    return creators


def _keyword(tokens: Sequence[Token], lows: list[str], at: int) -> list[str]:
    """As in "text BIKES to 500 500"."""
    at += 2 * (lows[at : at + 2] == ["the", "word"])
    asked = re.match(r"(?:\w+ ){1,4}t(?:o|he) (?:\d{3}|five)", " ".join(lows[at : at + 6]))
    return typed_run(tokens, at) if asked else []


def _as_heard(tokens: Sequence[Token], first: int, forced: bool) -> list[str]:
    parts: list[str] = []
    words = 0
    for at in range(first, min(first + 24, len(tokens))):
        token, following = tokens[at], tokens[at + 1 : at + 2]
        joined = " " not in token.gap
        if not is_latin(token) or token.low in ".&+" or (parts and token.after_pause):
            break
        number = token.low.isdigit() or token.low in _NUMBERS
        if parts and number and _is_a_discount(tokens[at : at + 3]):
            break
        if parts and not joined:
            spelled = len(token.low) == 1 and len(parts[-1]) <= 2
            spelled &= token.low not in WORDS["stop"] or _spells_on(following, token)
            written = tokens[first - 1].low == "/" and " " not in tokens[first - 1].gap
            typed = _is_typed(tokens[at - 1]) and len(parts[-1]) > 3 and not _is_typed(token)
            done = parts[-1][-1].isdigit() and len(parts) > 1 and not number
            lower = token.text.islower() and not number
            done |= lower and _is_typed(tokens[first]) and len(parts[0]) > 2
            if written or done or ((typed or words >= MOST_WORDS) and not number):
                break
            if (token.low in WORDS["stop"] and not spelled) or token.low in WORDS["after_code"]:
                break
        elif not parts and not (forced or _may_open(token, following)):
            break
        value = _NUMBERS.get(token.low)
        if value is not None and parts and tokens[at - 1].low in _TENS.split() and value < 10:
            parts[-1] = str(int(parts[-1]) + value)
        elif value is not None and (parts or (following and following[0].low in _NUMBERS)):
            parts.append(str(value))
        else:
            hyphen = token.gap == "-" and len(token.low) > 1 and len(parts[-1] if parts else "") > 1
            parts.append("-" * hyphen + re.sub(r"(?<=\d)(?:th|st|nd|rd)$", "", token.low))
        words += len(token.low) > 1 and not number
    return parts


def _is_a_discount(number: Sequence[Token]) -> bool:
    """As "twenty percent" and "twenty five percent" are."""
    lows = [token.low for token in number] + ["", ""]
    compound = lows[0] in _TENS.split() and lows[1] in DIGITS
    return lows[1 + compound] in ("%", "percent", "off", "dollars", "bucks")


def _may_open(token: Token, following: Sequence[Token]) -> bool:
    spelled = len(token.low) == 1 and _spells_on(following, token)
    return token.low not in WORDS["stop"] or _is_typed(token) or spelled


def _spells_on(following: Sequence[Token], token: Token) -> bool:
    letter = bool(following) and (len(following[0].low) == 1 or following[0].low in _NUMBERS)
    return letter or (token.text.isupper() and token.low != "i")


def _password(tokens: Sequence[Token], lows: list[str], first: int) -> list[str]:
    """In a script without spaces it ends at a pause, or where what it earns is said."""
    for stop in range(first + 1, min(first + 7, len(tokens) + 1)):
        if stop == len(tokens) or tokens[stop].after_pause or WORDS["earns"].starting(lows, stop):
            return lows[first:stop] if stop > first + 1 else []
    return []


def agreed(runs: Sequence[list[str]]) -> str:
    """The run that is said most often. One that only goes on after another is that other."""
    said = ["".join(run) for run in runs if run]
    votes = Counter(
        {one: sum(other.startswith(one) for other in said) * (len(one) > 2) for one in said}
    )
    best = votes.most_common(1)[0][0] if votes else ""
    return next((one for one in said if re.fullmatch(re.escape(best) + r"\d\d", one)), best)


def _leads_on(tokens: Sequence[Token], at: int) -> bool:
    token = tokens[at]
    spelled = len(token.low) == 1 and is_latin(token) and _spells_on(tokens[at + 1 : at + 2], token)
    return token.low in WORDS["filler"] and not spelled and not _is_typed(token)


def _is_typed(token: Token) -> bool:
    """As codes are written: in capitals, or letters and then a number."""
    return bool(re.fullmatch(r"[^\W\d]{2,}\d+", token.text)) or (
        token.text.isupper() and len(token.text) > 2
    )


def is_latin(token: Token) -> bool:
    return token.low.isascii() and token.low not in ("/", "%")
