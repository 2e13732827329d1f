"""An ad's discount code and address, as one would type them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz

from adpipe.tasks.sponsors.wording import (
    BEFORE,
    DIGITS,
    WORDS,
    Token,
    consonants_of,
    cue_before,
    sound_of,
    tokenise,
)

MOST_WORDS = 3  # in a spoken code or path; letters and numbers do not count
_ENDINGS = re.compile(
    "com|org|net|io|co|gg|tv|ai|app|sh|ly|me|fm|us|uk|ca|au|nz|de|at|ch|es|mx|ar|cl|pe|br|pt|fr|it"
    "|nl|eu|in|jp|cn|tw|hk|kr|ru|gov|edu|dev|shop|store|life|tech|xyz|info|link|club|health|games?"
    "|site|online|cloud|audio|video|host|work|coffee|studio|live|energy|so|fit|run|bike"
)
_HEARD_ENDINGS = dict.fromkeys(("comm", "calm", "coms", "कॉम"), "com")
_HEARD_ENDINGS |= {"dotcom": "com", "dotnet": "net", "इन": "in", "コム": "com", "ネット": "net"}
_HEARD_ENDINGS |= {"beerre": "br", "pete": "pt", "emeequis": "mx", "gigi": "gg", "ジェーピー": "jp"}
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
            said.append(_run(tokens, at))
    if not any(said):
        for at in range(1, len(tokens)):
            bare = _is_typed(tokens[at]) and len(lows[at]) > 3 and WORDS["typing"].ending(lows, at)
            if bare and {"off", "checkout", "percent", "%", "领", "割"} & set(lows[at : at + 9]):
                said.append(_run(tokens, at))
    return _agreed(said).upper() or None


def address_in(
    tokens: Sequence[Token], brand: str | None, aliases: Sequence[str] = ()
) -> str | None:
    """Of several, the brand's own; then the one with a path; then the one that is said most."""
    lows = [token.low for token in tokens]
    name = _host_name(brand or "")
    # An alias is either a mishearing, or another name with an address of its own.
    spellings = [name, *(a for a in map(_host_name, aliases) if _likeness(a, name) > 0.55)]
    found: dict[str, list[list[str]]] = {}
    for host_stop, ending, stop in endings(tokens):
        if host := _host(tokens, lows, host_stop, spellings):
            found.setdefault(f"{host}.{ending}", []).append(_path(tokens, lows, stop))
    if not found:
        return None
    host = max(found, key=lambda h: (name in h.replace("-", ""), any(found[h]), len(found[h])))
    return f"{host}/{_agreed(found[host])}".rstrip("/")


def endings(tokens: Sequence[Token]) -> Iterator[tuple[int, str, int]]:
    """Where each "dot com" starts, how it is typed, and where it stops."""
    at = 1
    while at < len(tokens):
        ending, stop = _dotted(tokens, at)
        if not ending and tokens[at].low in ("com", "org", "comm", "calm", "dotcom", "dotnet"):
            slash = at + 1 < len(tokens) and tokens[at + 1].low in WORDS["slash"]
            # With no dot it takes captions without punctuation: "com" is Portuguese for "with".
            if slash or not any(token.after_pause for token in tokens[max(at - 25, 0) : at + 25]):
                ending, stop = _HEARD_ENDINGS.get(tokens[at].low, tokens[at].low), at + 1
        if ending:
            while (more := _dotted(tokens, stop))[0]:
                ending, stop = f"{ending}.{more[0]}", more[1]
            yield at, ending, stop
        at = max(stop, at + 1)


def _dotted(tokens: Sequence[Token], at: int) -> tuple[str, int]:
    lows = [token.low for token in tokens[at : at + 8]]
    if not (dot := WORDS["dot"].starting(lows, 0)) or dot == len(lows):
        return "", at
    first = tokens[at + dot]
    for stop in range(min(dot + 3, len(lows)), dot, -1):
        said = "".join(lows[dot:stop])
        said = "com" if first.text == "com's" else _HEARD_ENDINGS.get(said, said)
        # "The end.It was" lacks a space, and "dot co m" is three words only if it is spelled.
        if stop > dot + 1 and said == "".join(lows[dot:stop]) and len(lows[dot]) > 1:
            continue
        if _ENDINGS.fullmatch(said) and not (first.text.istitle() and len(said) == 2):
            return said, at + stop
    return "", at


def _host_name(brand: str) -> str:
    parts = [token.low for token in tokenise(brand.replace("&", " and ").split())]
    return "".join(filter(str.isalnum, parts[: parts.index(".")] if "." in parts else parts))


def _host(tokens: Sequence[Token], lows: list[str], stop: int, spellings: list[str]) -> str:
    """What stands before the ending: as it is written, with the brand's spelling, or as heard."""
    name, start = spellings[0], stop - 1
    while start > 0 and " " not in tokens[start].gap and _is_latin(tokens[start - 1]):
        start -= 1
    if not _is_latin(tokens[start]):
        return ""
    written = "".join("-" * (token.gap == "-") + token.low for token in tokens[start:stop])
    written = written.removeprefix("www.")
    typed, dotted = lows[stop] == ".", lows[stop] in WORDS["dot"]
    stop -= (
        lows[stop - 1] in ("not", "star") and lows[stop - 1] not in name and start > 1
    )  # "dot", misheard
    like, first, heard = max(
        (_likeness(heard, spelling) + (heard == name), first, heard)
        for first in range(max(stop - 8, 0), stop + (stop == 0))
        for heard in ["".join(token.letters for token in tokens[first:stop])]
        for spelling in spellings
    )
    prefix = next((heard[:n] for n in range(2, 6) if _prefix(heard[:n])), "")
    if prefix and max(_likeness(heard[len(prefix) :], one) for one in spellings) > max(like, 0.8):
        return _prefix(prefix) + name
    if typed and first >= start and (name in written or "-" in written):
        first, host = start, written
    elif name and like >= 0.68 and len(heard) < len(name) + 8:
        shorter = name.startswith(heard) and len(name) - len(heard) > 2
        longer = heard.startswith(name) and len(heard) - len(name) > 2
        host = written[: written.rfind(".") + 1] + (heard if shorter or longer else name)
    elif typed:
        first, host = start, written
    else:
        first = start
        while first > 0 and not _ends_host(tokens, lows, first):
            if sum(len(low) > 1 for low in lows[first:stop]) == MOST_WORDS:
                break
            first -= 1
        host = "".join("-" if low in WORDS["dash"] else low for low in lows[first:stop])
        sure = dotted or WORDS["slash"].starting(lows, stop + 1)
        return host if sure or (name and name in host) else ""
    if first > 0 and host == name and not tokens[first].after_pause:
        led = first == 1 or tokens[first - 1].after_pause or lows[first - 2] in ("thats", "its")
        if (led and lows[first - 1] != "by") or cue_before(lows, first - 1) in ("go", "weak"):
            return _prefix(lows[first - 1]) + host
    return host


def _prefix(heard: str) -> str:
    return "buy" if heard == "by" else heard if heard in WORDS["host_prefix"] else ""


def _ends_host(tokens: Sequence[Token], lows: list[str], first: int) -> bool:
    before = tokens[first - 1]
    cued = any(cue.ending(lows, first) for cue in BEFORE.values())
    return cued or tokens[first].after_pause or before.low in WORDS["stop"] or not _is_latin(before)


def _likeness(heard: str, name: str) -> float:
    one, other = sound_of(heard), sound_of(name)
    return (fuzz.ratio(one, other) + fuzz.ratio(consonants_of(one), consonants_of(other))) / 200


def _path(tokens: Sequence[Token], lows: list[str], at: int) -> list[str]:
    path: list[str] = []
    while (length := WORDS["slash"].starting(lows, at)) and at + length < len(tokens):
        at += length
        nested = WORDS["slash"].starting(lows, at + 1) and lows[at + 1] != "forward"
        path += [lows[at], "/"] if nested else _run(tokens, at, forced=True)
        at += 1
        if not nested:
            return path
    # Some automatic captions drop the slash, and all punctuation.
    bare = not any(token.after_pause for token in tokens[max(at - 25, 0) : at + 25])
    if bare and not path and cue_before(lows, max(at - 3, 0)) in ("go", "weak"):
        return _run(tokens, at)
    return path


def _run(tokens: Sequence[Token], first: int, forced: bool = False) -> list[str]:
    """The parts of the code or path that starts here."""
    parts: list[str] = []
    words = 0
    for at in range(first, min(first + 24, len(tokens))):
        token, following = tokens[at], tokens[at + 1 : at + 2]
        joined = " " not in token.gap
        if not _is_latin(token) or token.low in ".&+" or (parts and token.after_pause):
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


def _agreed(runs: Sequence[list[str]]) -> str:
    """The run that is said most often. One that only goes on after another is that other."""
    said = ["".join(run) for run in runs if run]
    votes = Counter(
        {one: sum(other.startswith(one) for other in said) * (len(one) > 2) for one in said}
    )
    return votes.most_common(1)[0][0] if votes else ""


def _leads_on(tokens: Sequence[Token], at: int) -> bool:
    token = tokens[at]
    spelled = (
        len(token.low) == 1 and _is_latin(token) and _spells_on(tokens[at + 1 : at + 2], token)
    )
    return token.low in WORDS["filler"] and not spelled and not _is_typed(token)


def _is_typed(token: Token) -> bool:
    """As codes are written: in capitals, or letters and then a number."""
    return bool(re.fullmatch(r"[^\W\d]{2,}\d+", token.text)) or (
        token.text.isupper() and len(token.text) > 2
    )


def _is_latin(token: Token) -> bool:
    return token.low.isascii() and token.low not in ("/", "%")
