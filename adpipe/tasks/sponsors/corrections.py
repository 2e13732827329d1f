"""How a person's ads become a video's promotions and paid breaks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import accumulate
from typing import Any

from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.promotions import NAMED, Ad
from adpipe.metrics.timeline import Span, iou
from adpipe.store.tables import Row
from adpipe.tasks.sponsors.brands import Brands
from adpipe.tasks.sponsors.overlaps import MENTION_S
from adpipe.tasks.sponsors.rows import Promotion, Sponsor
from adpipe.tasks.task import ROUNDED_S, Corrector, Rows

_WHOLE = 0.95  # of a video that is itself an ad


class SponsorCorrector(Corrector):
    def reviewed(self, truth: VideoTruth, predicted: Rows, duration_s: float | None) -> Rows:
        """What a person is not asked for comes from the model's row for the same ad, if any."""
        # Videos that 0.1.0 labelled have breaks alone.
        found = predicted["promotions"] or predicted["sponsors"]
        given = truth.promotions
        if given is None:
            given = tuple(_named_as_found(span, found) for span in truth.sponsors)
        ads = list(_inside(given, duration_s or float("inf")))
        lines = predicted["transcripts"]

        def text(span: Ad | Span) -> str:
            is_same = (row for row in (*found, *predicted["sponsors"]) if _is_at(row, span))
            return next((row["text"] for row in is_same), None) or said_during(lines, *span[:2])

        promotions = [self._promotion(ad, text(ad), found, duration_s) for ad in ads]
        breaks = [
            Sponsor(*span, 1.0, True, text(span), _only_brand(span, ads))
            for span in VideoTruth.of_ads(ads).sponsors
        ]
        return {"promotions": [*map(asdict, promotions)], "sponsors": [*map(asdict, breaks)]}

    def merged(self, reviewed: Rows, predicted: Rows) -> Rows:
        return {
            name: sorted(
                reviewed[name] + [row for row in predicted[name] if not row["selected"]],
                key=lambda row: (row["start_s"], row["end_s"]),
            )
            for name in ("promotions", "sponsors")
        }

    def statuses(self, video: Row) -> dict[str, Any]:
        evidence = video["sponsor_evidence"] or "review"
        return {"sponsor_status": "checked", "sponsor_evidence": evidence}

    @cached_property
    def _brands(self) -> Brands:
        return Brands(self.settings.brands)

    def _promotion(
        self, ad: Ad, text: str, found: Sequence[Row], duration_s: float | None
    ) -> Promotion:
        span, length_s = Span(*ad[:2]), ad.end_s - ad.start_s
        alike = [row for row in found if _is_or_holds(row, span)]
        same = max(alike, key=lambda row: (row["selected"], iou(_span(row), span)), default={})
        is_whole = duration_s and length_s > _WHOLE * duration_s
        is_silent = ad.category == "sponsor" and not (text or same)
        if same.get("form") == "commercial" or is_whole or is_silent:
            form = "commercial"
        else:
            form = "mention" if length_s < MENTION_S else "read"
        return Promotion(
            *span,
            ad.category,
            form,
            brand=ad.brand or None,
            industry=self._brands.industry_of(ad.brand) if ad.brand else None,
            code=ad.code or None,
            url=re.sub(r"^\w+://", "", ad.url) or None,
            text=text,
            evidence=list(same.get("evidence", ())),
        )


def _named_as_found(span: Span, found: Sequence[Row]) -> Ad:
    """For a sheet with times alone. The report showed the model's names beside them."""
    paid = (row for row in found if row["selected"] and row.get("category") != "selfpromo")
    met = [row for row in paid if row["start_s"] < span.end_s and span.start_s < row["end_s"]]
    names = [met[0].get(name) or "" for name in NAMED] if len(met) == 1 else []
    return Ad(*span, "sponsor", *names)


def _inside(ads: Sequence[Ad], duration_s: float) -> Iterator[Ad]:
    """And apart: rounded times may overlap a little."""
    free_s = 0.0
    for ad in ads:
        end_s = duration_s if ad.end_s > duration_s - ROUNDED_S else ad.end_s
        if end_s > max(ad.start_s, free_s):
            yield ad._replace(start_s=max(ad.start_s, free_s), end_s=end_s)
            free_s = end_s


def _only_brand(span: Span, ads: Sequence[Ad]) -> str | None:
    paid = (ad for ad in ads if ad.category == "sponsor")
    brands = {ad.brand for ad in paid if span.start_s <= ad.start_s < span.end_s}
    return (brands.pop() or None) if len(brands) == 1 else None


def said_during(lines: Sequence[Row], start_s: float, end_s: float) -> str:
    """The tables time whole lines, so a line's words are taken to be said at an even pace."""
    said = []
    for line in lines:
        if line["start_s"] < end_s and start_s < line["end_s"]:
            words = line["text"].split()
            pace_s = (line["end_s"] - line["start_s"]) / (len(line["text"]) + 1)
            for word, end in zip(words, accumulate(len(w) + 1 for w in words), strict=True):
                if start_s <= line["start_s"] + (end - len(word) / 2) * pace_s <= end_s:
                    said.append(word)
    return " ".join(said)


def _span(row: Row) -> Span:
    return Span(row["start_s"], row["end_s"])


def _is_or_holds(row: Row, span: Span) -> bool:
    """A person may part what the model took for one ad."""
    shared_s = min(row["end_s"], span.end_s) - max(row["start_s"], span.start_s)
    holds = row["selected"] and 2 * shared_s > span.end_s - span.start_s
    return holds or iou(_span(row), span) >= 0.5


def _is_at(row: Row, span: Ad | Span) -> bool:
    return max(abs(row["start_s"] - span.start_s), abs(row["end_s"] - span.end_s)) < ROUNDED_S
