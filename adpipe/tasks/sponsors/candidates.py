"""The names that an ad may be for, each with the cues that speak for and against it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from adpipe.tasks.sponsors.gazetteer import Advertiser, Gazetteer, Match
from adpipe.tasks.sponsors.name_model import PAID, Candidate, Place, Speech, grams_of, units_of
from adpipe.tasks.sponsors.offers import endings
from adpipe.tasks.sponsors.wording import (
    WORDS,
    Token,
    cue_after,
    cue_before,
    is_punctuated,
    letters_of,
)

MOST_WORDS, MOST_CHARACTERS = 4, 9  # in a new name
_STRESSED = {"after-thanks", "opens", "said2", "said3", "said4"}
_GERMAN = {"und", "der", "die", "das", "ist", "mit", "fur", "von", "ein", "nicht"}
_JOINING = {"and", "of", "de", "del", "do", "da", "und", "y", "e"}


class Ad:
    def __init__(self, speech: Speech, inside: range, screen: Sequence[str] = ()) -> None:
        self.tokens = tokens = speech.tokens[inside.start : inside.stop]
        self._speech, self._inside = speech, inside
        self._lows = lows = [token.low for token in tokens]
        # An ad's edge may have been put just after its cue.
        lead = min(inside.start, 4)
        near = speech.lows[inside.start - lead : inside.stop + 4]
        self._before = [cue_before(near, lead + at) for at in range(len(lows))]
        self._after = [cue_after(near, lead + at) for at in range(len(lows) + 1)]
        self._common = [speech.lexicon.commonness.get(low, 0) for low in lows]
        self._english = sum(band == 4 for band in self._common) > 0.4 * len(lows)
        self._host_stops: set[int] = set()
        self._endings: set[int] = set()
        for first, _, stop in endings(tokens):
            self._host_stops.add(first)
            self._endings.update(range(first, stop))
        self._hosts = [lows[stop - 1] for stop in self._host_stops]
        self._codes = {at + n for at in range(len(lows)) if (n := WORDS["code"].starting(lows, at))}
        self._capital = [token.text != token.text.lower() for token in tokens]
        self._style = "plain"
        if is_punctuated(tokens):
            self._style = "cased" if sum(self._capital) < 0.8 * len(tokens) else "plain"
        if self._style == "cased" and len(_GERMAN.intersection(lows)) > 1:
            self._style = "german"  # every noun has a capital
        if sum(token.unspaced for token in tokens) > len(tokens) / 2:
            self._style = "unspaced"
        self._grams = grams_of(lows)
        self._introduces = "sponsor" in self._before or "sponsor" in self._after
        self._screen = [letters_of(line) for line in screen]

    def candidates(self, gazetteer: Gazetteer) -> list[Candidate]:
        matches = [
            match
            for match in gazetteer.matches(self.tokens)
            # "Channel" is not Chanel.
            if match.exact or match.stop - match.first > 1 or self._common[match.first] < 2
        ]
        known: dict[str, list[Match]] = defaultdict(list)
        for match in matches:
            if not any(_is_inside(match, other) for other in matches):
                known[match.advertiser.name].append(match)
        found = [self._known(same) for same in known.values()]
        _rank(found)
        introduced = any(one.cues.keys() & {"after-sponsor", "before-sponsor"} for one in found)
        taken = {(m.first, m.stop) for m in matches if m.exact}
        starts = {first for first, _ in taken}
        covered = {at for m in matches if m.exact and self._is_rare(m) for at in range(*m[1:3])}
        for letters, places in self._runs().items():
            if taken.intersection(places) or not self._stands_out(letters, places):
                continue
            cues = self._cues(places, letters)
            new = {"new": 1.0} | cues | {f"new {cue}": 1.0 for cue in cues if " " not in cue}
            new["overlaps a known name"] = float(bool(covered.intersection(range(*places[0]))))
            new["holds a known name"] = float(any(p[0] in starts for p in places))
            new["new beside a known advertiser"] = float(introduced)
            found.append(Candidate(self._spelled(places), places, new))
            odd = min(self._common[slice(*places[0])]) < 2 or places[0][1] - places[0][0] > 1
            if cues.keys() & (PAID | _STRESSED if odd else PAID) and (
                near := gazetteer.likest(letters)
            ):
                found.append(_misheard(places, cues, near, near[0].name in known))
        return found

    def _is_rare(self, match: Match) -> bool:
        return not match.advertiser.everyday and min(self._common[match.first : match.stop]) < 3

    def _known(self, matches: list[Match]) -> Candidate:
        advertiser = matches[0].advertiser
        places = [(match.first, match.stop) for match in matches]
        cues = self._cues(places, letters_of(advertiser.name))
        kind = "rare" if any(map(self._is_rare, matches)) else "everyday"
        exact = "exact" if any(match.exact for match in matches) else "sounded"
        more = ["known", f"known {kind}", f"known {exact}", f"known {kind} {exact}"]
        more += [f"known {kind} {cue}" for cue in cues if " " not in cue]
        cues["known letters"] = math.log(len("".join(self._lows[slice(*places[0])])) / 6)
        return Candidate(advertiser.name, places, cues | dict.fromkeys(more, 1.0))

    def _runs(self) -> dict[str, list[Place]]:
        """Each short run of words, by its letters."""
        runs = defaultdict(list)
        for first, token in enumerate(self.tokens):
            letters, size = "", 0.0
            for stop, last in enumerate(self.tokens[first : first + MOST_CHARACTERS], first + 1):
                size += MOST_WORDS / MOST_CHARACTERS if len(last.low) == 1 else 1
                parted = stop > first + 1 and last.after_pause
                if parted or size > MOST_WORDS + 0.01 or stop - 1 in self._endings:
                    break
                if last.low in "./%" or token.low == "&":
                    break
                letters += last.letters
                if len(letters) > 1 and not letters.isdigit():
                    owns = last.text.endswith("'s")
                    runs[letters[:-1] if owns else letters].append((first, stop))
        return runs

    def _stands_out(self, letters: str, places: list[Place]) -> bool:
        first, stop = places[0]
        edges = self._lows[first], self._lows[stop - 1]
        middle = (first + stop) // 2
        doubled = len(letters) > 7 and self._lows[first:middle] == self._lows[middle:stop]
        if doubled or "sponsor" in self._after[first + 1 : stop]:
            return False
        if any(low in WORDS["stop"] and len(low) > 1 for low in edges):
            return stop - first > 1 and all(self._capital[first:stop])
        if self.tokens[first].unspaced and len(places) == 1:
            ends = self._after[stop] or not self._adjoins(stop, "right")
            whole = not (self._is_katakana(first - 1) or self._is_katakana(stop))
            if whole and stop - first > 2 and self._is_katakana(first):
                return True
            begins = self._before[first] or not self._adjoins(first - 1, "left")
            return bool(begins and ends and (self._before[first] or self._after[stop]))
        return len(places) > 1 or bool(
            self._before[first] not in ("", "weak")
            or self._after[stop] == "sponsor"
            or stop in self._host_stops
            or first == 0
            or (self._capital[first] and self._capital[stop - 1])
            or (stop - first <= 2 and self._english and min(self._common[first:stop]) == 0)
            or any(letters in line for line in self._screen)
        )

    def _is_katakana(self, at: int) -> bool:
        return 0 <= at < len(self.tokens) and _script(self.tokens[at]) == "katakana"

    def _generic(self, first: int, stop: int) -> float:
        """The share of these words that any ad might say."""
        units = units_of(self.tokens[max(first, 0) : stop])
        return sum(unit in self._speech.lexicon.generic for unit in units) / max(len(units), 1)

    def _cues(self, places: list[Place], letters: str) -> dict[str, float]:
        """Those with no space in their name also count apart for known and for new names."""
        cues: dict[str, float] = defaultdict(float)
        for place in places:
            for cue in self._cues_at(*place):
                cues[cue] = 1.0 if " " not in cue else cues[cue] + 1 / len(places)
        first, stop = places[0]
        run = self._lows[first:stop]
        flags = [f"said{min(len(places), 4)}", f"{self._style} length {min(len(run), 6)}"]
        if self._english:
            bands = self._common[first:stop]
            flags += [f"rarest {min(bands)} of {min(len(run), 2)}", f"last word {bands[-1]}"]
            flags += [f"first word {bands[0]}"]
        verbs = [low in self._speech.lexicon.seldom_nouns for low in run]
        if self._english and any(verbs):
            flags.append(f"no noun {verbs[0]} {verbs[-1]} of {min(len(run), 2)}")
        cues[f"{self._style} generic"] = self._generic(first, stop)
        if len(run) > 1:
            width = 1 + self.tokens[first].unspaced
            cues[f"{self._style} generic start"] = self._generic(first, first + width)
            cues[f"{self._style} generic end"] = self._generic(stop - width, stop)
        if self._style == "unspaced":
            flags += [f"starts with {run[0]}", f"ends with {run[-1]}"]
        if self._introduces and not cues.keys() & {"after-sponsor", "before-sponsor"}:
            flags.append("unintroduced")
        if any(at not in self._inside for at in self._speech.introduced.get(letters, ())):
            flags.append("introduced elsewhere")
        if self._host_stops and "host" not in cues:
            flags.append("unaddressed")
        if len(places) > 1:
            for side, ats in (
                ("left", [a - 1 for a, _ in places]),
                ("right", [b for _, b in places]),
            ):
                beside = Counter(self._lows[at] for at in ats if self._adjoins(at, side))
                if (most := max(beside.values(), default=0)) > 1:
                    cues[f"goes on {side}"] = most / len(places)
                    cues[f"always goes on {side}"] = float(most == len(places))
        if any(letters in host and letters != host for host in self._hosts) and len(letters) > 3:
            flags.append("inhost")
        # Nothing here was fitted on screens, so a name that is shown counts as one in an address.
        if len(letters) > 3 and any(letters in line for line in self._screen):
            flags.append("host" if letters in self._screen else "inhost")
        if stops := [low for low in run if low in WORDS["stop"]]:
            flags.append("has a joining word" if set(stops) <= _JOINING else "has a stop word")
        if run[0] in WORDS["stop"] or run[-1] in WORDS["stop"]:
            flags.append("has a stop word at its edge")
        grams: list[tuple[str, ...]] = [*pairwise(run)] or [tuple(run)]
        elsewhere = min(self._speech.grams[gram] - self._grams[gram] for gram in grams)
        cues["nowhere else"] = float(elsewhere == 0) * math.log1p(len(places))
        cues["log elsewhere"] = math.log1p(elsewhere)
        cues["log said"] = math.log(len(places))
        cues["log place"] = math.log1p(first) / 3
        cues["once in a long ad"] = math.log1p(len(self._lows) / 50) * (len(places) == 1)
        return cues | dict.fromkeys(flags, 1.0)

    def _adjoins(self, at: int, side: str) -> bool:
        if not 0 <= at < len(self._lows) or at in self._endings or self._lows[at] in WORDS["stop"]:
            return False
        return not self.tokens[at + (side == "left")].after_pause

    def _cues_at(self, first: int, stop: int) -> Iterator[str]:
        tokens, style = self.tokens, self._style
        before, after = self._before[first], self._after[stop]
        if before:
            yield f"after-{before}"
        if after:
            yield f"before-{after}"
        if stop in self._host_stops:
            yield "host"
        if first == 0:
            yield "opens"
        if first in self._codes or (first and self._lows[first - 1] in ("/", "slash")):
            yield "is a code or path"
        if any(
            self._before[at] == "sponsor" for at in range(first + 1, min(stop + 1, len(tokens)))
        ):
            yield "holds a cue"
        if any(self._after[at] == "sponsor" for at in range(first, stop)):
            yield "holds a later cue"
        opens = first == 0 or tokens[first].starts_sentence
        if self._capital[first] and self._capital[stop - 1]:
            yield f"{style} capitals {'open' if opens and stop - first == 1 else 'inside'}"
        elif not tokens[first].unspaced:
            yield f"{style} {'some' if any(self._capital[first:stop]) else 'no'} capitals"
        if any(
            t.text[1:] != t.text[1:].lower() and not t.text.isupper() for t in tokens[first:stop]
        ):
            yield "camel case"
        if style == "unspaced":
            scripts = {_script(token) for token in tokens[first:stop]}
            yield f"script {scripts.pop() if len(scripts) == 1 else 'mixed'}"
        closed = []
        for side, at, edge in (("left", first - 1, first), ("right", stop, stop - 1)):
            if not self._adjoins(at, side):
                closed.append(side)
                yield f"{style} closed {side}"
            elif _script(tokens[at]) != _script(tokens[edge]):
                yield f"script changes {side}"
            elif self._capital[at] and self._capital[edge]:
                yield f"{style} capital on the {side}"
            elif _script(tokens[at]) == "katakana" or (tokens[at].gap == "-" and side == "right"):
                yield f"cut on the {side}"
            elif self._english:
                noun = self._lows[at] not in self._speech.lexicon.seldom_nouns
                generic = self._lows[at] in self._speech.lexicon.generic
                yield f"word on the {side} {self._common[at]}"
                yield f"noun on the {side} {noun} {generic}"
            elif tokens[at].unspaced and self._generic(min(at, edge), max(at, edge) + 1):
                yield f"cuts a word on the {side}"
            touches = 0 <= at < len(tokens) and not tokens[max(at, edge)].after_pause
            if touches and (self._common[at] == 4 or self._lows[at] in WORDS["stop"]):
                yield f"{self._lows[at]} on the {side}"
        if before in ("sponsor", "thanks") and (after or "right" in closed):
            yield "framed"
        if style == "unspaced" and (before or "left" in closed) and (after or "right" in closed):
            yield f"from {before} to {after}"
        if before in ("sponsor", "thanks") and self._english:
            yield f"introduced {min(stop - first, 3)} ending in {self._common[stop - 1]}"
            yield f"introduced with next {self._common[stop] if 'right' not in closed else 'none'}"
        if self._lows[first:stop] == self._lows[stop : 2 * stop - first]:
            yield "echoed"
        if self._capital[first] and self._capital[stop - 1] and style == "cased":
            apart = [
                not (self._adjoins(at, side) and self._capital[at])
                for at, side in ((first - 1, "left"), (stop, "right"))
            ]
            if all(apart) and not (opens and stop - first == 1):
                yield "titled"
            if (
                opens
                and stop - first > 1
                and (self._common[first] > 2 or not all(self._capital[first:stop]))
            ):
                yield "opens a sentence"
        if stop < len(tokens) and self._lows[stop] in ("and", "of", "&") and stop + 1 < len(tokens):
            yield f"goes on with and {self._capital[stop + 1]}"
        if first > 1 and self._lows[first - 1] in ("and", "of", "&"):
            yield f"comes after and {self._capital[first - 2]}"
        if self._english and self._lows[stop - 1].endswith(("ing", "ly", "ed")):
            yield "ends like a verb"
        if self._lows[stop - 1] in WORDS["trade"]:
            yield f"ends in a trade {min(stop - first, 2)}"
        if "right" not in closed and self._lows[stop] in WORDS["trade"]:
            yield "a trade follows"

    def _spelled(self, places: Iterable[Place]) -> str:
        """As it is written most often, with capitals if it ever has them."""
        forms = Counter(_written(self.tokens[first:stop]) for first, stop in places)
        form = max(forms, key=lambda form: (form != form.lower(), forms[form]))
        if form.endswith("'s") and (self._style == "plain" or len(set(map(str.lower, forms))) > 1):
            form = form[:-2]
        if self._style in ("cased", "german") and form != form.lower():
            return form
        words = form.replace(" and ", " & ").split()
        if all(len(word) == 1 for word in words):
            return "".join(words).upper()
        return " ".join(_capitalised(word, at == 0) for at, word in enumerate(words))


def _rank(known: list[Candidate]) -> None:
    """Other companies are named too, but later and less often than the advertiser."""
    clear = [one for one in known if one.cues.keys() & {"known rare", "after-sponsor", "host"}]
    for one in clear:
        rivals = [other for other in clear if other is not one]
        one.cues["known alone"] = float(not rivals)
        one.cues["known first"] = float(all(one.places[0] < r.places[0] for r in rivals))
        one.cues["known most"] = float(all(len(one.places) > len(r.places) for r in rivals))


def _misheard(
    places: list[Place], cues: dict[str, float], near: tuple[Advertiser, float, bool], said: bool
) -> Candidate:
    advertiser, like, same_consonants = near
    more = {
        "misheard": 1.0,
        "misheard likeness": 10 * (like - 0.8),
        "misheard consonants": float(same_consonants),
        "misheard letters": math.log(len(letters_of(advertiser.name)) / 6 + 0.01),
        "misheard everyday": float(advertiser.everyday),
        "misheard and also said": float(said),
    }
    more |= {f"misheard {cue}": 1.0 for cue in cues if cue.startswith(("rarest", "cased"))}
    return Candidate(advertiser.name, places, cues | more)


def _is_inside(match: Match, other: Match) -> bool:
    """The longest name wins, but one that is spelled out beats one that only sounds alike."""
    if match is other or match.stop <= other.first or other.stop <= match.first:
        return False
    if match.advertiser is other.advertiser and match.exact != other.exact:
        return other.exact
    longer = other.stop - other.first > match.stop - match.first
    return longer and other.first <= match.first and match.stop <= other.stop


def _script(token: Token) -> str:
    if not token.unspaced:
        return "latin" if token.low < "\u0370" else "other"
    return (
        "hiragana"
        if "ぁ" <= token.low < "゠"
        else "katakana"
        if "゠" <= token.low <= "ヿ"
        else "han"
    )


def _written(run: Sequence[Token]) -> str:
    return run[0].text + "".join(
        ("" if token.unspaced else token.gap[-1:]) + token.text for token in run[1:]
    )


def _capitalised(word: str, first: bool) -> str:
    if word != word.lower() or (word in WORDS["stop"] and not first):
        return word
    initials = word.isascii() and not set(word) & set("aeiouy")
    return word.upper() if initials else word[0].upper() + word[1:]
