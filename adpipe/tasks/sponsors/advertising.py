"""Says whose one video's ads are, and when it names brands."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from adpipe.media.sentences import words_between
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.tables import LOWEST_SCORE
from adpipe.tasks.sponsors.brands import LIKELY, Brands
from adpipe.tasks.sponsors.rows import Brand, Promotion


class Advertising:
    def __init__(self, brands: Brands, features: Mapping[str, FeatureRows]) -> None:
        self._transcript = features.get("transcript", FeatureRows())
        self._screen = features.get("ocr", FeatureRows())
        self._said = brands.video(self._transcript.text)

    def parted(self, spoken: Promotion) -> Iterator[Promotion]:
        """A spoken break as one row for each advertiser."""
        is_paid = spoken.selected and spoken.category == "sponsor"
        parts = self._said.advertisers(self._words(spoken)) if is_paid else []
        seams_s = {round(float(self._transcript.start_s[part.start]), 3) for part in parts[1:]}
        inside_s = sorted(at_s for at_s in seams_s if spoken.start_s < at_s < spoken.end_s)
        for start_s, end_s in pairwise([spoken.start_s, *inside_s, spoken.end_s]):
            yield replace(spoken, start_s=start_s, end_s=end_s)

    def named(self, ad: Promotion) -> Promotion:
        """With its words, its advertiser and its offer."""
        offer = self._said.offer(self._words(ad), self._shown(ad))
        if ad.category == "selfpromo":  # a shop or platform that it names is not an advertiser
            offer = offer._replace(brand=None, industry=None)
        return replace(ad, text=self.text(ad.start_s, ad.end_s), **offer._asdict())

    def text(self, start_s: float, end_s: float) -> str:
        return " ".join(self._transcript.text[words_between(self._transcript, start_s, end_s)])

    def brands(self, ads: Iterable[Promotion]) -> list[Brand]:
        starts_s, ends_s = self._transcript.start_s, self._transcript.end_s
        mentions = self._said.mentions(sorted({ad.brand for ad in ads if ad.brand and ad.selected}))
        return [
            Brand(float(starts_s[first]), float(ends_s[stop - 1]), name, "speech", p, p >= LIKELY)
            for name, first, stop, p in mentions
            if p >= LOWEST_SCORE
        ]

    def _words(self, ad: Promotion) -> slice:
        return words_between(self._transcript, ad.start_s, ad.end_s)

    def _shown(self, ad: Promotion) -> Sequence[str]:
        screen = self._screen
        shots = zip(screen.text, (screen.start_s + screen.end_s) / 2, strict=True)
        during = (text for text, at_s in shots if ad.start_s <= at_s <= ad.end_s)
        return [line for text in during for line in text.splitlines()]
