"""Whether each ad is found, and whether its advertiser, code and address are named."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from adpipe.metrics.sponsors import Guess, score_sponsors
from adpipe.metrics.timeline import Span

CATEGORIES = ("sponsor", "selfpromo")  # in the order of the sponsor networks' heads
NAMED = ("brand", "code", "url")


class Ad(NamedTuple):
    """One promotion, true or guessed. What is not named is empty."""

    start_s: float
    end_s: float
    category: str
    brand: str = ""
    code: str = ""
    url: str = ""


@dataclass(frozen=True)
class PromotionScores:
    """A share is None with nothing to divide by."""

    span_f1: dict[str, float]  # by category
    brand: float | None  # of the true ones, the share that an overlapping guess names
    code: float | None
    url: float | None
    brand_precision: float | None  # of the named brands, the share that are right
    missed_brands: list[tuple[str, float, str, str]]  # video, start, the true brand, the guesses

    def headline(self) -> dict[str, float | None]:
        shares = {name: getattr(self, name) for name in (*NAMED, "brand_precision")}
        return {f"span_f1_{category}": f1 for category, f1 in self.span_f1.items()} | shares

    def details(self) -> dict[str, Any]:
        return {"span_f1": self.span_f1}

    def breakdown(self) -> tuple[Sequence[str], Sequence[Sequence[object]]]:
        return ("not named in", "at", "brand", "named instead"), self.missed_brands[:10]


def score_promotions(
    truth: Mapping[str, Sequence[Ad]], selected: Mapping[str, Sequence[Ad]]
) -> PromotionScores:
    """Both by video id. A video with no prediction is missed; one with no truth is left out."""
    guessed = {video: selected.get(video, ()) for video in truth}

    def span_f1(category: str) -> float:
        def spans(ads: Sequence[Ad]) -> list[Span]:
            return [Span(*ad[:2]) for ad in ads if ad.category == category]

        true = {video: spans(ads) for video, ads in truth.items()}
        rows = {video: [Guess(*s, 1.0, True) for s in spans(guessed[video])] for video in truth}
        return score_sponsors(true, rows).span_f1

    found = [(v, ad, _overlapping(ad, guessed[v])) for v, ads in truth.items() for ad in ads]
    brand, code, url = (
        _share(_is_named(ad, near, name) for _, ad, near in found if getattr(ad, name))
        for name in NAMED
    )
    claims = [(ad, _overlapping(ad, truth[v])) for v in truth for ad in guessed[v] if ad.brand]
    # Where the truth has an ad and does not know whose, a name is neither right nor wrong.
    judged = [(ad, near) for ad, near in claims if not near or any(true.brand for true in near)]
    missed = [
        (video, ad.start_s, ad.brand, ", ".join(filter(None, (guess.brand for guess in near))))
        for video, ad, near in found
        if ad.brand and not _is_named(ad, near, "brand")
    ]
    precision = _share(_is_named(ad, near, "brand") for ad, near in judged)
    by_category = {category: span_f1(category) for category in CATEGORIES}
    return PromotionScores(by_category, brand, code, url, precision, missed)


def _overlapping(ad: Ad, others: Sequence[Ad]) -> list[Ad]:
    return [other for other in others if other.start_s < ad.end_s and ad.start_s < other.end_s]


def _is_named(ad: Ad, others: Sequence[Ad], name: str) -> bool:
    return _bare(getattr(ad, name)) in {_bare(getattr(other, name)) for other in others}


def _bare(text: str) -> str:
    """Without case, spacing, punctuation, or the opening of an address."""
    folded = unicodedata.normalize("NFKC", text).casefold().rpartition("://")[2]
    return "".join(c for c in folded.removeprefix("www.") if unicodedata.category(c)[0] in "LMN")


def _share(answers: Iterable[bool]) -> float | None:
    counted = list(answers)
    return sum(counted) / len(counted) if counted else None
