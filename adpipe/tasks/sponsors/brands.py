"""Says whose an ad is, from its words, and where brands are mentioned."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from adpipe.tasks.sponsors.addresses import address_in, endings
from adpipe.tasks.sponsors.breaks import cuts_in
from adpipe.tasks.sponsors.candidates import Ad
from adpipe.tasks.sponsors.gazetteer import (
    SHORT_NAME,
    Advertiser,
    Gazetteer,
    Match,
    bare_letters,
    shipped_advertisers,
    with_listed,
)
from adpipe.tasks.sponsors.name_model import PAID, Candidate, Speech, likeliest, shipped_model
from adpipe.tasks.sponsors.offers import code_in, offers_a_code
from adpipe.tasks.sponsors.wording import (
    BEFORE,
    WORDS,
    Token,
    cue_after,
    cue_before,
    letters_of,
    likeness,
    sound_of,
    tokenise,
)

# Chances that a name is the advertiser's: to be given when it is said, to be given on other
# evidence, and to pass over a brand of the user's.
LIKELY_SAID, LIKELY, SURE = 0.35, 0.45, 0.75
TRAILING_TOKENS = 30  # an offer ends an ad, and may lie just past the edge that was found


class Offer(NamedTuple):
    brand: str | None = None
    industry: str | None = None
    code: str | None = None
    url: str | None = None
    sure: bool = False  # of the brand
    introduced: bool = False  # it is said to have paid


class Mention(NamedTuple):
    brand: str
    first: int  # words
    stop: int
    score: float  # set by rule, not fitted; from 0.5 up it is probably the brand


class Brands:
    """Built once. `listed` maps each of the user's names to its aliases."""

    def __init__(
        self,
        listed: Mapping[str, Sequence[str]] | None = None,
        advertisers: Sequence[Advertiser] | None = None,
    ) -> None:
        others = shipped_advertisers() if advertisers is None else advertisers
        own, others = with_listed(listed, others) if listed else ([], others)
        self.listed = Gazetteer(own) if own else None
        self.known = Gazetteer([*own, *others])
        self.model = shipped_model()

    def video(self, words: Sequence[str]) -> "VideoBrands":
        return VideoBrands(self, words)

    def advertiser(self, name: str) -> Advertiser:
        listed = self.listed.get(name) if self.listed else None
        return listed or self.known.get(name) or Advertiser(name)

    def brand_key(self, name: str) -> str:
        """Equal for the spellings and aliases of one brand."""
        letters = bare_letters(self.advertiser(name).name) or name
        return sound_of(letters) if len(letters) >= SHORT_NAME else letters

    def industry_of(self, name: str) -> str | None:
        return self.advertiser(name).industry


class VideoBrands:
    """Spans are slices of the video's words."""

    def __init__(self, brands: Brands, words: Sequence[str]) -> None:
        self._brands = brands
        self._speech = Speech(words, brands.model.lexicon)

    def offer(self, span: slice, screen: Sequence[str] = (), others: Iterable[str] = ()) -> Offer:
        """`screen` has the lines of text that are shown meanwhile, and `others` the brands of the
        video's other ads."""
        inside = self._speech.within(span)
        ad = Ad(self._speech, inside, screen)
        shown = Speech([f"{line} ," for line in screen], self._speech.lexicon)
        best, chance = self._best(ad)
        introduced = bool(best and best.cues.keys() & {"after-sponsor", "before-sponsor"})
        if best and not introduced and letters_of(best.name) in WORDS["platform"]:
            chance = 0.0
        brand = self._listed(ad, best, chance)
        sure = bool(brand) or chance >= SURE
        best = best if chance >= LIKELY_SAID else None
        if not sure:
            brand = _heard_again(ad, best, others) or self._addressed(ad)
        brand = brand or (self._brands.advertiser(best.name).name if best else None)
        brand = brand or self._shown_brand(shown)
        known = self._brands.advertiser(brand or "")
        code, url = self._typed(known, shown.tokens, inside)
        return Offer(brand, known.industry, code, url, sure, introduced)

    def mentions(self, named: Iterable[str] = ()) -> list[Mention]:
        """In order, of known brands and of those in `named`, which this video's ads are for."""
        tokens, lows = self._speech.tokens, self._speech.lows
        advertised = {name: self._brands.advertiser(name) for name in named}
        matches = self._known
        if advertised:
            matches = [*Gazetteer(list(advertised.values())).matches(tokens), *matches]
        names = {advertiser.name for advertiser in advertised.values()}
        found = []
        for match in _apart(matches):
            name, first, stop = match.advertiser.name, match.first, match.stop
            paid = "sponsor" in (cue_before(lows, first), cue_after(lows, stop))
            paid = paid or stop in self._host_stops
            score = 0.95 if paid else self._mention_score(match, name in names)
            found.append(Mention(name, tokens[first].word, tokens[stop - 1].word + 1, score))
        return found

    def advertisers(self, span: slice) -> list[slice]:
        """The span, parted where the advertiser changes."""
        speech, brands = self._speech, self._brands
        cuts = cuts_in(speech, speech.within(span), brands.known, brands.model.weights)
        first, stop, _ = span.indices(speech.words)
        starts = sorted({first, *(speech.tokens[cut].word for cut in cuts)})
        return [slice(*edges) for edges in pairwise([*starts, stop])]

    @cached_property
    def _known(self) -> list[Match]:
        return list(self._brands.known.matches(self._speech.tokens))

    @cached_property
    def _host_stops(self) -> set[int]:
        return {first for first, _, _ in endings(self._speech.tokens)}

    def _typed(
        self, known: Advertiser, shown: Sequence[Token], inside: range
    ) -> tuple[str | None, str | None]:
        """The code and the address."""
        tokens, lows = self._speech.tokens, self._speech.lows
        stops = range(inside.stop, min(inside.stop + TRAILING_TOKENS * bool(inside), len(lows)) + 1)
        stop = next((at for at in stops if BEFORE["sponsor"].ending(lows, at)), stops[-1])
        said, longer = tokens[inside.start : inside.stop], tokens[inside.start : stop]
        # What is shown is spelled right, but small print has other people's addresses too.
        urls = [address_in(each, known.name, known.aliases) for each in (shown, said, longer)]
        own = [url for url in urls if url and _is_own(url, known)]
        url = max(own, key=lambda url: "/" in url, default=urls[1] or urls[0])
        code, later = code_in(said), code_in(longer)
        code = code_in(shown) or (later if later and later.startswith(code or "") else code)
        if not code and url and "/" in url and offers_a_code(said):
            code = url.rpartition("/")[2].upper()  # mostly the same word
        return code, url

    def _listed(self, ad: Ad, best: Candidate | None, chance: float) -> str | None:
        listed = self._most_said(ad.tokens)
        passed_over = listed and best and chance >= SURE and self._is_another(best, listed)
        return None if passed_over else listed

    def _addressed(self, ad: Ad) -> str | None:
        """The known brand whose address is given."""
        host = (address_in(ad.tokens, None) or "").partition("/")[0]
        label = host.partition(".")[0]
        known = self._brands.known.get(host) or self._brands.known.get(label)
        return known.name if known and label not in WORDS["platform"] else None

    def _is_another(self, best: Candidate, listed: str) -> bool:
        """An ad that says who paid for it may name one of the user's brands in passing."""
        own = self._brands.listed
        is_listed = own and (own.get(best.name) or any(own.slips(tokenise(best.name.split()))))
        alike = bare_letters(listed) in letters_of(best.name)
        return bool(best.cues.keys() & PAID) and not is_listed and not alike

    def _most_said(self, tokens: Sequence[Token]) -> str | None:
        """Of the user's brands; of equals, the first."""
        if not (listed := self._brands.listed):
            return None
        lows = [token.low for token in tokens]
        spelled = list(listed.matches(tokens))
        taken = {at for match in spelled for at in range(match.first, match.stop)}
        slips = [m for m in listed.slips(tokens) if taken.isdisjoint(range(m.first, m.stop))]
        votes: Counter[str] = Counter()
        for match in _apart(spelled + slips):
            word = tokens[match.first].text
            short = match.stop - match.first == 1 and len(word) <= SHORT_NAME
            everyday = short and word.isalpha() and word.islower()
            everyday = everyday and not (match.first and cue_before([lows[match.first - 1]], 1))
            votes[match.advertiser.name] += 1 if everyday else 4 if match.exact else 3
        return next((brand for brand, count in votes.most_common(1) if count >= 3), None)

    def _shown_brand(self, shown: Speech) -> str | None:
        """With no name in the speech: the known brand that is shown most, or else an address's."""
        hosts = {first for first, _, _ in endings(shown.tokens)}
        lengths = Counter(token.word for token in shown.tokens)
        votes: Counter[str] = Counter()
        for match in _apart(self._brands.known.matches(shown.tokens)):
            alone = match.stop - match.first == lengths[shown.tokens[match.first].word]
            weight = alone + 3 * (match.stop in hosts) + (not _is_ordinary(shown, match))
            # One everyday word on a line of its own may be a slogan.
            if match.exact and weight > match.advertiser.everyday:
                votes[match.advertiser.name] += weight
        ranked = [*votes.most_common(2), ("", 0)]
        if votes and ranked[0][1] > ranked[1][1]:
            return ranked[0][0]
        best, chance = self._best(Ad(shown, range(len(shown.tokens))))
        return best.name if best and chance >= LIKELY and best.cues.keys() & PAID else None

    def _best(self, ad: Ad) -> tuple[Candidate | None, float]:
        return likeliest(ad.candidates(self._brands.known), self._brands.model.weights)

    def _mention_score(self, match: Match, advertised: bool) -> float:
        first = self._speech.tokens[match.first]
        capital = match.first > 0 and not first.starts_sentence and first.text != first.text.lower()
        if not match.exact:
            return 0.7 if advertised else 0.2
        if _is_ordinary(self._speech, match):
            return round(0.15 + 0.3 * capital + 0.3 * advertised, 2)
        return 0.9 if capital or advertised else 0.7


def _is_own(url: str, known: Advertiser) -> bool:
    named = known.name and bare_letters(known.name) in letters_of(url)
    return bool(named) or url.partition("/")[0] in known.aliases


def _heard_again(ad: Ad, best: Candidate | None, names: Iterable[str]) -> str | None:
    """A sponsor is often thanked twice, and misheard once. But two may be thanked together."""
    paid = best.places if best and best.cues.keys() & PAID else []
    starts = {first for first, _ in paid}
    runs = [run for run, at in ad.runs.items() if not paid or any(p[0] in starts for p in at)]
    rated = [
        (likeness(run, letters) if len(letters) >= SHORT_NAME else run == letters, name)
        for name in names
        for letters in [bare_letters(name)]
        for run in runs
    ]
    like, name = max(rated, default=(0, ""))
    return name if like >= 0.8 else None


def _is_ordinary(speech: Speech, match: Match) -> bool:
    """Whether these words might well be said with no brand in mind."""
    run, name = speech.tokens[match.first : match.stop], match.advertiser.name
    short = sum(len(token.letters) for token in run) <= (2 if run[0].unspaced else 3)
    familiar = all(token.low in speech.lexicon.commonness for token in run)
    respelled = [token.letters for token in run] != [t.letters for t in tokenise(name.split())]
    abbreviation = short and name.isupper() and run[0].text == name
    joined = respelled and (familiar or len(letters_of(name)) < SHORT_NAME)
    lower = speech.punctuated and run[0].text.islower() and not name[0].islower()
    return match.advertiser.everyday or (short and not abbreviation) or joined or lower


def _apart(matches: Iterable[Match]) -> Iterator[Match]:
    """In order, and not overlapping: of those that start together, the longest exact one."""
    taken_until = 0
    for match in sorted(matches, key=lambda m: (m.first, not m.exact, -m.stop)):
        if match.first >= taken_until:
            taken_until = match.stop
            yield match
