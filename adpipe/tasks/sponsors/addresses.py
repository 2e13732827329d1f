"""An ad's address, as one would type it."""

import re
from collections.abc import Iterator, Sequence

from adpipe.tasks.sponsors.offers import MOST_WORDS, agreed, creator_at, is_latin, typed_run
from adpipe.tasks.sponsors.wording import (
    BEFORE,
    WORDS,
    Token,
    cue_before,
    is_punctuated,
    likeness,
    tokenise,
)

_ENDINGS = re.compile(
    "com|org|net|io|co|gg|tv|ai|app|sh|ly|me|fm|us|uk|ca|au|nz|de|at|ch|es|mx|ar|cl|pe|br|pt|fr|it"
    "|nl|eu|in|jp|cn|tw|hk|kr|ru|gov|edu|dev|shop|store|life|tech|xyz|info|link|club|health|games?"
    "|site|online|cloud|audio|video|host|work|coffee|studio|live|energy|so|fit|run|bike"
)
_HEARD_ENDINGS = dict.fromkeys(("comm", "calm", "coms", "कॉम"), "com")
_HEARD_ENDINGS |= {"dotcom": "com", "dotnet": "net", "इन": "in", "コム": "com", "ネット": "net"}
_HEARD_ENDINGS |= {"beerre": "br", "pete": "pt", "emeequis": "mx", "gigi": "gg", "ジェーピー": "jp"}
_PLAIN_ENDINGS = {"com", "org", "comm", "calm", "dotcom", "dotnet"}
_SHORT_ENDINGS = {"net", "io", "gg", "sh", "ly", "co"}


def address_in(
    tokens: Sequence[Token], brand: str | None, aliases: Sequence[str] = ()
) -> str | None:
    """Of several, the brand's own; then the one with a path; then the one that is said most."""
    tokens = list(_unglued(tokens))
    lows = [token.low for token in tokens]
    name = _host_name(brand or "")
    # An alias is either a mishearing, or another name with an address of its own.
    spellings = [name, *(a for a in map(_host_name, aliases) if likeness(a, name) > 0.55)]
    found: dict[str, list[list[str]]] = {}
    for host_stop, ending, stop in endings(tokens):
        if site := _site(tokens, host_stop, ending, name, aliases):
            found.setdefault(site, []).append(_path(tokens, lows, stop))
        elif host := _host(tokens, lows, host_stop, spellings):
            found.setdefault(f"{host}.{ending}", []).append(_path(tokens, lows, stop))
    if not found:
        return None
    own = {host for host in found if name in host.replace("-", "") or host in aliases}
    host = max(found, key=lambda h: (h in own, any(found[h]), len(found[h])))
    return f"{host}/{agreed(found[host])}".rstrip("/")


def endings(tokens: Sequence[Token]) -> Iterator[tuple[int, str, int]]:
    """Where each "dot com" starts, how it is typed, and where it stops."""
    at = 1
    while at < len(tokens):
        ending, stop = _dotted(tokens, at)
        low = tokens[at].low
        # With no dot it takes a slash, or captions without punctuation: "com" is also "with".
        sure = low in _PLAIN_ENDINGS | _SHORT_ENDINGS and _is_slash(tokens, at + 1)
        if not ending and (sure or (low in _PLAIN_ENDINGS and _is_bare(tokens, at))):
            ending, stop = _HEARD_ENDINGS.get(low, low), at + 1
        if ending:
            while (more := _dotted(tokens, stop))[0]:
                ending, stop = f"{ending}.{more[0]}", more[1]
            yield at, ending, stop
        at = max(stop, at + 1)


def _unglued(tokens: Sequence[Token]) -> Iterator[Token]:
    """Captions run "com" into its neighbours: "acmecom slash", "comport slash", ".combikes"."""
    for at, token in enumerate(tokens):
        parts = [token.low]
        if _is_slash(tokens, at + 1):
            glued = re.fullmatch(r"(\w{3,})(?<!dot)(?:comb?|calm)|com(?:\d|port|for)", token.low)
            parts = [*filter(None, [glued[1]]), "com"] if glued else parts
        elif at and tokens[at - 1].low == "." and re.fullmatch(r"com\w{4,}", token.text):
            parts = parts if is_punctuated(tokens) else ["com", "/", token.low[3:]]
        yield from [token] if len(parts) == 1 and parts[0] == token.low else tokenise(parts)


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


def _site(
    tokens: Sequence[Token], stop: int, ending: str, name: str, aliases: Sequence[str]
) -> str:
    """The alias that is the address which was heard here, if any."""
    said = ["".join(t.letters for t in tokens[at:stop]) for at in range(max(stop - 5, 0), stop)]
    sites = [(alias, alias.removesuffix(f".{ending}")) for alias in aliases if alias.islower()]
    rated = [(likeness(s, host), site) for site, host in sites if host != site for s in said]
    like, site = max([*rated, *((likeness(s, name) - 0.01, "") for s in said)])
    return site if like >= 0.8 else ""


def _host(tokens: Sequence[Token], lows: list[str], stop: int, spellings: list[str]) -> str:
    """What stands before the ending: as it is written, with the brand's spelling, or as heard."""
    name, start = spellings[0], stop - 1
    while start > 0 and " " not in tokens[start].gap and is_latin(tokens[start - 1]):
        start -= 1
    if not is_latin(tokens[start]):
        return ""
    written = "".join("-" * (token.gap == "-") + token.low for token in tokens[start:stop])
    written = written.removeprefix("www.")
    typed, dotted = lows[stop] == ".", lows[stop] in WORDS["dot"]
    if lows[stop - 1] in ("not", "star") and lows[stop - 1] not in name and start > 1:
        stop -= 1  # "dot", misheard
    like, first, heard = max(
        (likeness(heard, spelling) + (heard == name), first, heard)
        for first in range(max(stop - 8, 0), stop + (stop == 0))
        for lead in ("", tokens[first].unwritten)
        for heard in [lead + "".join(token.letters for token in tokens[first:stop])]
        for spelling in spellings
    )
    prefix = next((heard[:n] for n in range(2, 6) if _prefix(heard[:n])), "")
    if prefix and max(likeness(heard[len(prefix) :], one) for one in spellings) > max(like, 0.8):
        return _prefix(prefix) + name
    if typed and first >= start and (name in written or "-" in written):
        first, host = start, written
    elif (
        name
        and like >= (0.55 if _is_spoken_slash(tokens, stop + 1 + dotted) else 0.68)
        and len(heard) < len(name) + 8
    ):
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
        opens = lows[first - 1] != "by" and (first == 1 or tokens[first - 1].after_pause)
        repeats = first > 1 and lows[first - 2] in ("thats", "its")
        if opens or repeats or cue_before(lows, first - 1) in ("go", "weak"):
            return _prefix(lows[first - 1]) + host
    return host


def _prefix(heard: str) -> str:
    return "buy" if heard == "by" else heard if heard in WORDS["host_prefix"] else ""


def _ends_host(tokens: Sequence[Token], lows: list[str], first: int) -> bool:
    before = tokens[first - 1]
    cued = any(cue.ending(lows, first) for cue in BEFORE.values())
    return cued or tokens[first].after_pause or before.low in WORDS["stop"] or not is_latin(before)


def _path(tokens: Sequence[Token], lows: list[str], at: int) -> list[str]:
    path: list[str] = []
    bare = _is_bare(tokens, at)
    if bare:  # "forward" comes out as "up or", "for word" and the like
        at = next((to for to in range(at, at + 3) if _is_slash(tokens, to)), at)
    while (length := WORDS["slash"].starting(lows, at)) and at + length < len(tokens):
        at += length
        nested = WORDS["slash"].starting(lows, at + 1) and lows[at + 1] != "forward"
        path += [lows[at], "/"] if nested else typed_run(tokens, at, forced=True)
        at += 1
        if not nested:
            return path
    # Some automatic captions drop the slash, and all punctuation.
    cues = {cue_before(lows, max(at - back, 0)) for back in (2, 3)}
    if path or not bare:
        return path
    return typed_run(tokens, at) if cues & {"go", "weak"} else creator_at(tokens, at)


def _is_slash(tokens: Sequence[Token], at: int) -> bool:
    return at < len(tokens) and tokens[at].low in ("/", "slash", "barra")


def _is_spoken_slash(tokens: Sequence[Token], at: int) -> bool:
    """Then the host too was heard, and not typed."""
    return _is_slash(tokens, at) and " " in tokens[at].gap


def _is_bare(tokens: Sequence[Token], at: int) -> bool:
    return not any(token.after_pause for token in tokens[max(at - 25, 0) : at + 25])
