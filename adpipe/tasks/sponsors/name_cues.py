"""What speaks for and against some words of an ad being its advertiser's name."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from adpipe.tasks.sponsors.addresses import endings
from adpipe.tasks.sponsors.characters import Characters
from adpipe.tasks.sponsors.name_model import Place, Speech, grams_of, units_of
from adpipe.tasks.sponsors.wording import WORDS, cue_after, cue_before, is_punctuated, letters_of

_GERMAN = {"und", "der", "die", "das", "ist", "mit", "fur", "von", "ein", "nicht"}
_JOINING = {"and", "of", "de", "del", "do", "da", "und", "y", "e"}
_OPENING_QUOTES, _CLOSING_QUOTES = set('「『《【“„«"'), set('」』》】”“»"')


class AdText:
    """Places count the ad's own tokens."""

    def __init__(self, speech: Speech, inside: range, screen: Sequence[str] = ()) -> None:
        self.tokens = tokens = speech.tokens[inside.start : inside.stop]
        self._speech, self._inside = speech, inside
        self.lows = lows = [token.low for token in tokens]
        # An ad's edge may have been put just after its cue.
        lead = min(inside.start, 4)
        near = speech.lows[inside.start - lead : inside.stop + 4]
        self.before = [cue_before(near, lead + at) for at in range(len(lows))]
        self.after = [cue_after(near, lead + at) for at in range(len(lows) + 1)]
        self.common = [speech.lexicon.commonness.get(low, 0) for low in lows]
        self.english = sum(band == 4 for band in self.common) > 0.4 * len(lows)
        addresses = list(endings(tokens))
        self.host_stops = {first for first, _, _ in addresses}
        self.endings = {at for first, _, stop in addresses for at in range(first, stop)}
        self.capital = [token.text != token.text.lower() for token in tokens]
        self.style = self._style()
        self.characters = Characters(tokens, speech.lexicon.costs)
        self.screen = [letters_of(line) for line in screen]
        self._grams = grams_of(lows)
        self._introduces = "sponsor" in self.before or "sponsor" in self.after

    def cues(self, places: list[Place], letters: str) -> dict[str, float]:
        """Those with no space in their name also count apart for known and for new names."""
        cues: dict[str, float] = defaultdict(float)
        for place in places:
            for cue in (*self._wording(*place), *self._capitals(*place), *self._sides(*place)):
                cues[cue] = 1.0 if " " not in cue else cues[cue] + 1 / len(places)
        (first, stop), style = places[0], self.style
        flags = [f"said{min(len(places), 4)}", f"style {style} {self.english}"]
        flags += [*self._kind_of_words(first, stop), *self._elsewhere(letters)]
        if self._introduces and not cues.keys() & {"after-sponsor", "before-sponsor"}:
            flags.append("unintroduced")
        if self.host_stops and "host" not in cues:
            flags.append("unaddressed")
        cues[f"{style} generic"] = self.generic(first, stop)
        if stop - first > 1:
            width = 1 + self.tokens[first].unspaced
            cues[f"{style} generic start"] = self.generic(first, first + width)
            cues[f"{style} generic end"] = self.generic(stop - width, stop)
        if style == "unspaced":
            cues["unspaced place"] = first / len(self.lows)
            cues["unspaced log said"] = math.log(len(places))
        else:
            cues["log letters"] = math.log(len(letters) / 8 + 0.01)
        cues["log place"] = math.log1p(first) / 3
        cues["log tokens"] = math.log(len(self.lows) / 60)
        return cues | self._repetition(places) | dict.fromkeys(flags, 1.0)

    def generic(self, first: int, stop: int) -> float:
        """The share of these words that any ad might say."""
        units = units_of(self.tokens[max(first, 0) : stop])
        return sum(unit in self._speech.lexicon.generic for unit in units) / max(len(units), 1)

    def adjoins(self, at: int, side: str) -> bool:
        """Whether a name might go on with the token on that side of it."""
        if not 0 <= at < len(self.lows) or at in self.endings or self.lows[at] in WORDS["stop"]:
            return False
        return not self.tokens[at + (side == "left")].after_pause

    def is_quoted(self, first: int, stop: int) -> bool:
        closes = stop == len(self.tokens) or _CLOSING_QUOTES.intersection(self.tokens[stop].gap)
        return bool(closes and _OPENING_QUOTES.intersection(self.tokens[first].gap))

    def _style(self) -> str:
        """What a capital means: in German, every noun has one."""
        if sum(token.unspaced for token in self.tokens) > len(self.tokens) / 2:
            return "unspaced"
        if not is_punctuated(self.tokens) or sum(self.capital) >= 0.8 * len(self.tokens):
            return "plain"
        return "german" if len(_GERMAN.intersection(self.lows)) > 1 else "cased"

    def _repetition(self, places: list[Place]) -> dict[str, float]:
        run = self.lows[slice(*places[0])]
        grams: list[tuple[str, ...]] = [*pairwise(run)] or [tuple(run)]
        elsewhere = min(self._speech.grams[gram] - self._grams[gram] for gram in grams)
        cues = {
            "nowhere else": float(elsewhere == 0) * math.log1p(len(places)),
            "log elsewhere": math.log1p(elsewhere),
            "log said": math.log(len(places)),
            "spread out": (places[-1][0] - places[0][0]) / len(self.lows),
        }
        sides = {"left": [a - 1 for a, _ in places], "right": [b for _, b in places]}
        for side, ats in sides.items() if len(places) > 1 else ():
            beside = Counter(self.lows[at] for at in ats if self.adjoins(at, side))
            if (most := max(beside.values(), default=0)) > 1:
                cues[f"goes on {side}"] = most / len(places)
                cues[f"always goes on {side}"] = float(most == len(places))
        return cues

    def _elsewhere(self, letters: str) -> Iterator[str]:
        if any(at not in self._inside for at in self._speech.introduced.get(letters, ())):
            yield "introduced elsewhere"
        if len(letters) > 3:
            hosts = (self.lows[stop - 1] for stop in self.host_stops)
            if any(letters in host and letters != host for host in hosts):
                yield "inhost"
            # Nothing was fitted on screens, so a name that is shown counts as one in an address.
            if any(letters in line for line in self.screen):
                yield "host" if letters in self.screen else "inhost"

    def _kind_of_words(self, first: int, stop: int) -> Iterator[str]:
        run, bands = self.lows[first:stop], self.common[first:stop]
        yield f"{self.style} length {min(len(run), 6)}"
        if self.english:
            yield f"rarest {min(bands)} of {min(len(run), 2)}"
            yield f"first word {bands[0]}"
            yield f"last word {bands[-1]}"
            if any(verbs := [low in self._speech.lexicon.seldom_nouns for low in run]):
                yield f"no noun {verbs[0]} {verbs[-1]} of {min(len(run), 2)}"
        if self.style == "unspaced":
            yield from self.characters.cues(first, stop)
        if stops := [low for low in run if low in WORDS["stop"]]:
            yield "has a joining word" if set(stops) <= _JOINING else "has a stop word"
        for kind in ("stop", "date", "determiner"):
            if run[0] in WORDS[kind] or run[-1] in WORDS[kind]:
                yield f"has a {kind} word at its edge"
        if trade := WORDS["trade"].ending(self.lows, stop):
            yield f"ends in a trade {len(run) > trade} {self.style == 'unspaced'}"

    def _wording(self, first: int, stop: int) -> Iterator[str]:
        lows, before, after = self.lows, self.before[first], self.after[stop]
        opened, closed = not self.adjoins(first - 1, "left"), not self.adjoins(stop, "right")
        within = self.before[first + 1 : stop]
        holds = {
            f"after-{before}": before,
            f"before-{after}": after,
            "host": stop in self.host_stops,
            "opens": first == 0,
            "framed": before in ("sponsor", "thanks") and (after or closed),
            "in quotes": self.is_quoted(first, stop),
            "is a code or path": any(WORDS[k].ending(lows, first) for k in ("code", "slash")),
            "holds a slash": WORDS["slash"].starting(lows, first),
            "holds a cue": "sponsor" in self.before[first + 1 : stop + 1],
            "holds a later cue": "sponsor" in self.after[first:stop],
            "holds a call": "go" in within or "thanks" in within,
            "holds a verb": "does" in self.after[first + 1 : stop],
            "a trade follows": not closed and WORDS["trade"].starting(lows, stop),
        }
        yield from (cue for cue, true in holds.items() if true)
        bounded = (before or opened) and (after or closed)
        if self.style == "german" or (self.style == "unspaced" and bounded):
            yield f"{self.style} from {before} to {after}"
        if first and lows[first - 1] in WORDS["determiner"] and not self.tokens[first].after_pause:
            yield f"{self.style} determined"
        elif first > 1 and lows[first - 2] in WORDS["determiner"]:
            yield f"{self.style} determined before {self.capital[first - 1]}"

    def _capitals(self, first: int, stop: int) -> Iterator[str]:
        style, capitals = self.style, self.capital[first:stop]
        opens = first == 0 or self.tokens[first].starts_sentence
        if capitals[0] and capitals[-1]:
            alone = opens and len(capitals) == 1
            yield f"{style} capitals {'open' if alone else 'inside'}"
            sides = ((first - 1, "left"), (stop, "right"))
            goes_on = any(self.adjoins(at, side) and self.capital[at] for at, side in sides)
            if style == "cased" and not goes_on and not alone:
                yield "titled"
            if opens and not alone and (self.common[first] > 2 or not all(capitals)):
                yield f"{style} opens a sentence"
        elif not self.tokens[first].unspaced:
            yield f"{style} {'some' if any(capitals) else 'no'} capitals"
        if style == "german":
            yield f"german capitals {capitals[0]} {capitals[-1]} {all(capitals)}"
            if self.lows[stop - 1].endswith(("ung", "keit", "heit", "e", "n")):
                yield "german noun ending"
            if self.adjoins(first - 1, "left") and not self.capital[first - 1]:
                yield f"german adjective {self.lows[first - 1].endswith(('e', 'en', 'er', 'es'))}"

    def _sides(self, first: int, stop: int) -> Iterator[str]:
        tokens, scripts = self.tokens, self.characters.scripts
        for side, at, edge in (("left", first - 1, first), ("right", stop, stop - 1)):
            seam = max(at, edge)
            touches = 0 <= at < len(tokens) and not tokens[seam].after_pause
            if touches and (self.common[at] == 4 or self.lows[at] in WORDS["stop"]):
                yield f"{self.lows[at]} on the {side}"
            if not self.adjoins(at, side):
                yield f"{self.style} closed {side}"
                continue
            if self.style == "unspaced":
                yield from self.characters.cues_beside(edge, at, side)
            if tokens[at].unspaced and tokens[edge].unspaced and tokens[seam].gap:
                yield f"space on the {side}"
            elif scripts[at] != scripts[edge]:
                yield f"script changes {side}"
            elif self.capital[at] and self.capital[edge]:
                yield f"{self.style} capital on the {side}"
            elif tokens[seam].gap == "-":
                yield f"cut on the {side}"
            elif self.english:
                yield f"word on the {side} {self.common[at]}"
            elif tokens[at].unspaced and self.generic(seam - 1, seam + 1):
                yield f"cuts a word on the {side}"
