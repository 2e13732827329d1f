"""Says whose one video's ads are, and when it names brands."""

from bisect import bisect, insort
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from operator import itemgetter

import numpy as np

from adpipe.media.sentences import words_between
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.tables import LOWEST_SCORE
from adpipe.tasks.sponsors.brands import LIKELY, Brands, Offer
from adpipe.tasks.sponsors.logos import Logos, Said
from adpipe.tasks.sponsors.overlaps import by_start, meeting
from adpipe.tasks.sponsors.rows import EVIDENCE, Brand, Promotion

# What naming does to the odds of a heard ad. Chosen on the videos that each network left out.
_NAMELESS, _NAMED_AGAIN, _INTRODUCED = 0.43, 3.0, 5.0
_CLEARLY_AN_AD = 0.7  # under this score, a heard name that is itself in doubt is mostly wrong
# Hours of talk have more phrases that sound like a mention than the videos that were trained on.
_USUAL_S, _BRIEF_S = 1200, 20
_NEARBY_ADS = 8  # on each side, whose brands an ad may name again


class Advertising:
    def __init__(self, brands: Brands, logos: Logos, features: Mapping[str, FeatureRows]) -> None:
        self._brands, self._logos = brands, logos
        self._transcript = features.get("transcript", FeatureRows())
        self._screen = features.get("ocr", FeatureRows())
        self._said = brands.video(self._transcript.text)
        talk_s = float(self._transcript.end_s.max(initial=0))
        self._length_doubt = max(talk_s / _USUAL_S, 1) ** -0.5
        self._introduced: set[tuple[float, float]] = set()
        self._seen = logos.seen(features)
        self._seen_s = np.reshape([(seen.start_s, seen.end_s) for seen in self._seen], (-1, 2))

    def parted(self, spoken: Promotion) -> Iterator[Promotion]:
        """A spoken break as one row for each advertiser."""
        is_paid = spoken.selected and spoken.category == "sponsor"
        parts = self._said.advertisers(self._words(spoken)) if is_paid else []
        seams_s = {round(float(self._transcript.start_s[part.start]), 3) for part in parts[1:]}
        inside_s = sorted(at_s for at_s in seams_s if spoken.start_s < at_s < spoken.end_s)
        for start_s, end_s in pairwise([spoken.start_s, *inside_s, spoken.end_s]):
            yield replace(spoken, start_s=start_s, end_s=end_s)

    def named(self, ads: Sequence[Promotion]) -> list[Promotion]:
        """With their words, advertisers and offers."""
        offers = [self._said.offer(self._words(ad), self._shown(ad)) for ad in ads]
        sure = [
            (at, offer.brand)
            for at, (ad, offer) in enumerate(zip(ads, offers, strict=True))
            if offer.brand and offer.sure and ad.selected and ad.category == "sponsor"
        ]
        for at, ad in enumerate(ads):
            place = bisect(sure, at, key=itemgetter(0))
            others = {name for _, name in sure[max(place - _NEARBY_ADS, 0) : place + _NEARBY_ADS]}
            if others and not offers[at].sure and ad.category == "sponsor":
                offers[at] = self._said.offer(self._words(ad), self._shown(ad), others)
            in_doubt = not offers[at].sure and offers[at].brand not in others
            if in_doubt and ad.score < _CLEARLY_AN_AD and "picture" not in ad.evidence:
                offers[at] = offers[at]._replace(brand=None)
            if offers[at].sure and offers[at].introduced:
                self._introduced.add((ad.start_s, ad.end_s))
        return list(map(self._with_offer, ads, offers))

    def _with_offer(self, ad: Promotion, offer: Offer) -> Promotion:
        # A shop or platform that a maker's own promotion names is not an advertiser.
        brand, signs = self._advertiser(ad, offer) if ad.category == "sponsor" else (None, [])
        return replace(
            ad,
            brand=brand,
            industry=self._brands.industry_of(brand) if brand else None,
            code=offer.code,
            url=offer.url,
            text=self.text(ad.start_s, ad.end_s),
            evidence=[kind for kind in EVIDENCE if kind in (*ad.evidence, *signs)],
        )

    def weighed(self, ads: Sequence[Promotion], threshold: float) -> list[Promotion]:
        """Talk that only sounds like a read names nobody; a sponsor is often thanked twice."""
        sure = Counter(ad.brand for ad in ads if ad.selected)
        weighed = list(ads)
        for at, ad in enumerate(ads):
            if ad.category != "sponsor" or "picture" in ad.evidence:
                continue
            if ad.brand:
                odds = _NAMED_AGAIN if sure[ad.brand] > ad.selected else 1.0
                odds = _INTRODUCED if (ad.start_s, ad.end_s) in self._introduced else odds
            else:
                odds = 1.0 if ad.code or ad.url else _NAMELESS
            if ad.length_s < _BRIEF_S and not (ad.code or ad.url):
                odds *= self._length_doubt
            score = max(odds * ad.score / (odds * ad.score + 1 - ad.score), LOWEST_SCORE)
            weighed[at] = replace(ad, score=score, selected=ad.selected and score >= threshold)
        taken = [ad for ad in weighed if ad.selected]
        for at, ad in sorted(enumerate(ads), key=lambda pair: -pair[1].score):
            if ad.score < threshold <= weighed[at].score and not meeting(ad, taken):
                weighed[at] = replace(weighed[at], selected=True)
                insort(taken, ad, key=by_start)
        return weighed

    def text(self, start_s: float, end_s: float) -> str:
        return " ".join(self._transcript.text[words_between(self._transcript, start_s, end_s)])

    def brands(self, ads: Iterable[Promotion]) -> list[Brand]:
        """In order of time."""
        named = sorted({ad.brand for ad in ads if ad.brand and ad.selected})
        seen = [
            Brand(s.start_s, s.end_s, s.brand, s.source, s.score, s.selected) for s in self._seen
        ]
        return sorted(self._mentions(named) + seen, key=lambda row: row.start_s)

    def _advertiser(self, ad: Promotion, offer: Offer) -> tuple[str | None, list[str]]:
        by_words = "picture" not in ad.evidence
        if by_words and not self._seen:
            return offer.brand, []
        during = (self._seen_s[:, 0] < ad.end_s) & (ad.start_s < self._seen_s[:, 1])
        seen = [self._seen[at] for at in np.flatnonzero(during)]
        first, stop = (
            bisect(self._heard, at_s, key=itemgetter(1)) for at_s in (ad.start_s - 1, ad.end_s)
        )
        heard = self._heard[first:stop]
        return self._logos.advertiser(ad.start_s, ad.end_s, seen, heard, offer, by_words=by_words)

    @cached_property
    def _heard(self) -> list[Said]:
        return [(row.brand, row.start_s, row.score) for row in self._mentions(())]

    def _mentions(self, named: Sequence[str]) -> list[Brand]:
        starts_s, ends_s = self._transcript.start_s, self._transcript.end_s
        return [
            Brand(float(starts_s[first]), float(ends_s[stop - 1]), name, "speech", p, p >= LIKELY)
            for name, first, stop, p in self._said.mentions(named)
            if p >= LOWEST_SCORE
        ]

    def _words(self, ad: Promotion) -> slice:
        return words_between(self._transcript, ad.start_s, ad.end_s)

    def _shown(self, ad: Promotion) -> Sequence[str]:
        during = words_between(self._screen, ad.start_s, ad.end_s)
        return [line for text in self._screen.text[during] for line in text.splitlines()]
