"""An ad's discount code, and other words that are said so that they may be typed."""

import re
from collections import Counter
from collections.abc import Sequence

from adpipe.tasks.sponsors.wording import (
    DIGITS,
    WORDS,
    Token,
)

MOST_WORDS = 3  # in a spoken code or path; letters and numbers do not count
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
        offered = offered and lows[cue] != "coupon" and lows[at - 1] not in ("the", "a", "an")
        if tokens[at].unspaced:
            said.append(_password(tokens, lows, at) if lows[cue] != "コ" else [])
        elif offered or lows[cue] not in ("code", "coupon") or _is_typed(tokens[at]):
            said.append(typed_run(tokens, at))
        elif len(run := typed_run(tokens, at)) == 2 and re.fullmatch(r"\D{3,}\d[05]", "".join(run)):
            said.append(run)
    if not any(said):
        for at in range(1, len(tokens)):
            bare = _is_typed(tokens[at]) and len(lows[at]) > 3 and WORDS["typing"].ending(lows, at)
            if bare and {"off", "checkout", "percent", "%", "领", "割"} & set(lows[at : at + 9]):
                said.append(typed_run(tokens, at))
    return agreed(said).upper() or None


def typed_run(tokens: Sequence[Token], first: int, forced: bool = False) -> list[str]:
    """The parts of the code or path that starts here."""
    parts: list[str] = []
    words = 0
    for at in range(first, min(first + 24, len(tokens))):
        token, following = tokens[at], tokens[at + 1 : at + 2]
        joined = " " not in token.gap
        if not is_latin(token) or token.low in ".&+" or (parts and token.after_pause):
            break
        number = token.low.isdigit() or token.low in _NUMBERS
        if parts and number and following and following[0].low in ("%", "percent", "off"):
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
            if token.low in WORDS["stop"] and not spelled:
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
