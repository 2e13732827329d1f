"""The names that an ad may be for: known ones, new ones, and known ones misheard."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from adpipe.tasks.sponsors.gazetteer import Advertiser, Gazetteer, Match
from adpipe.tasks.sponsors.name_cues import AdText
from adpipe.tasks.sponsors.name_model import PAID, Candidate, Place
from adpipe.tasks.sponsors.wording import WORDS, Token, letters_of

MOST_WORDS, MOST_CHARACTERS = 4, 9  # in a new name
_STRESSED = {"after-thanks", "opens", "said2", "said3", "said4"}


class Ad(AdText):
    def candidates(self, gazetteer: Gazetteer) -> list[Candidate]:
        matches = [
            match
            for match in gazetteer.matches(self.tokens)
            # "Channel" is not Chanel.
            if match.exact or match.stop - match.first > 1 or self.common[match.first] < 2
        ]
        known: dict[str, list[Match]] = defaultdict(list)
        for match in matches:
            if not any(_is_inside(match, other) for other in matches):
                known[match.advertiser.name].append(match)
        found = [self._known(same) for same in known.values() if not all(map(self._is_word, same))]
        _rank(found)
        introduced = any(one.cues.keys() & {"after-sponsor", "before-sponsor"} for one in found)
        taken = {(m.first, m.stop) for m in matches if m.exact}
        starts = {first for first, _ in taken}
        covered = {at for m in matches if m.exact and self._is_rare(m) for at in range(*m[1:3])}
        for letters, places in self.runs.items():
            if taken.intersection(places) or not self._stands_out(letters, places):
                continue
            cues = self.cues(places, letters)
            new = {"new": 1.0} | cues | {f"new {cue}": 1.0 for cue in cues if " " not in cue}
            new["overlaps a known name"] = float(bool(covered.intersection(range(*places[0]))))
            new["holds a known name"] = float(any(p[0] in starts for p in places))
            new["new beside a known advertiser"] = float(introduced)
            found.append(Candidate(self._spelled(places), places, new))
            odd = min(self.common[slice(*places[0])]) < 2 or places[0][1] - places[0][0] > 1
            if cues.keys() & (PAID | _STRESSED if odd else PAID) and (
                near := gazetteer.likest(letters)
            ):
                found.append(_misheard(places, cues, near, near[0].name in known))
        return found

    def _is_word(self, match: Match) -> bool:
        """Captions with punctuation would give a brand its capital."""
        first, stop = match.first, match.stop
        cued = self.before[first] or self.after[stop] or stop in self.host_stops
        lower = self.style == "cased" and not self.capital[first]
        return match.advertiser.everyday and lower and not cued

    def _is_rare(self, match: Match) -> bool:
        return not match.advertiser.everyday and min(self.common[match.first : match.stop]) < 3

    def _known(self, matches: list[Match]) -> Candidate:
        advertiser = matches[0].advertiser
        places = [(match.first, match.stop) for match in matches]
        cues = self.cues(places, letters_of(advertiser.name))
        kind = "rare" if any(map(self._is_rare, matches)) else "everyday"
        exact = "exact" if any(match.exact for match in matches) else "sounded"
        more = ["known", f"known {kind}", f"known {exact}", f"known {kind} {exact}"]
        more += [f"known {kind} {cue}" for cue in cues if " " not in cue]
        cues[f"known band {min(self.common[slice(*places[0])])} {self.english}"] = 1.0
        cues["known generic"] = self.generic(*places[0])
        cues[f"known as {advertiser.industry}"] = 1.0
        cues["known letters"] = math.log(len("".join(self.lows[slice(*places[0])])) / 6)
        return Candidate(advertiser.name, places, cues | dict.fromkeys(more, 1.0))

    @cached_property
    def runs(self) -> dict[str, list[Place]]:
        """Each short run of words, by its letters."""
        runs = defaultdict(list)
        for first, token in enumerate(self.tokens):
            letters, size = "", 0.0
            for stop, last in enumerate(self.tokens[first : first + MOST_CHARACTERS], first + 1):
                size += MOST_WORDS / MOST_CHARACTERS if len(last.low) == 1 else 1
                parted = stop > first + 1 and last.after_pause
                if parted or size > MOST_WORDS + 0.01 or stop - 1 in self.endings:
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
        edges = self.lows[first], self.lows[stop - 1]
        long = [low[:5] for low in self.lows[first:stop] if len(low) > 3]
        doubled = len(letters) > 7 and len(set(long)) < len(long)
        if doubled or "sponsor" in self.after[first + 1 : stop]:
            return False
        if any(low in WORDS["stop"] and len(low) > 1 for low in edges):
            return stop - first > 1 and all(self.capital[first:stop])
        if self.style == "unspaced" or self.tokens[first].unspaced:
            return self._stands_out_unspaced(first, stop, len(places) > 1)
        rarest = min(self.common[first:stop])
        return len(places) > 1 or bool(
            self.before[first] not in ("", "weak")
            or self.after[stop] == "sponsor"
            or stop in self.host_stops
            or first == 0
            or (stop - first <= 2 and self.after[stop] == "does" and rarest < 4)
            or (self.capital[first] and self.capital[stop - 1])
            or (stop - first <= 2 and self.english and rarest == 0)
            or (stop - first <= 2 and not self.english and self._is_foreign(first, stop))
            or any(letters in line for line in self.screen)
        )

    def _is_foreign(self, first: int, stop: int) -> bool:
        """Where nothing is known of how common words are, or these are in another script."""
        scripts = self.characters.scripts
        apart = scripts[first - 1] != scripts[first] == scripts[stop - 1] == "latin"
        return apart or bool(self.before[first] and not self.generic(first, stop))

    def _stands_out_unspaced(self, first: int, stop: int, repeated: bool) -> bool:
        characters = self.characters
        if characters.cuts_katakana(first) or characters.cuts_katakana(stop):
            return False
        opened = self.before[first] or not self.adjoins(first - 1, "left")
        if opened and (self.after[stop] == "sponsor" or self.is_quoted(first, stop)):
            return True
        inflected = characters.scripts[stop - 1] == "hiragana" and not self.after[stop]
        return (repeated or not inflected) and characters.may_name(first, stop, repeated)

    def _spelled(self, places: Iterable[Place]) -> str:
        """As it is written most often, with capitals if it ever has them."""
        forms = Counter(_written(self.tokens[first:stop]) for first, stop in places)
        form = max(forms, key=lambda form: (form != form.lower(), forms[form]))
        if form.endswith("'s") and (self.style == "plain" or len(set(map(str.lower, forms))) > 1):
            form = form[:-2]
        if self.style in ("cased", "german") and form != form.lower():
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


def _written(run: Sequence[Token]) -> str:
    return run[0].text + "".join(
        ("" if token.unspaced else token.gap[-1:]) + token.text for token in run[1:]
    )


def _capitalised(word: str, first: bool) -> str:
    if word != word.lower() or (word in WORDS["stop"] and not first):
        return word
    initials = word.isascii() and not set(word) & set("aeiouy")
    return word.upper() if initials else word[0].upper() + word[1:]
