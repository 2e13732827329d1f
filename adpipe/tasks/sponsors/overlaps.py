"""Makes one list of ads out of those that were heard and those that were seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from adpipe.tasks.sponsors.rows import Promotion

MENTION_S = 8.0  # a shorter read is a mention
_NEARLY_ALL = 0.8  # of a video that is itself an ad


def reconciled(
    heard: Sequence[Promotion], seen: Sequence[Promotion], duration_s: float
) -> list[Promotion]:
    """In order of time. Each side's selected rows are apart, and so are those of the answer.

    Pictures know a commercial's edges better than words do. But a host's read may show a piece of
    the advertiser's film, so a read that is mostly not a spot stays whole.
    """
    spots = [ad for ad in seen if ad.selected]
    spoken = [ad for ad in heard if ad.selected]
    reads = [ad for ad in spoken if ad.form != "commercial" and _share(ad, spots) < 0.5]
    spots = [spot for spot in spots if _share(spot, reads) < 0.5]
    chosen = [*spots, *(piece for ad in spoken for piece in _outside(ad, spots))]
    if len(chosen) == 1 and _is_whole(chosen[0], duration_s):
        return [replace(chosen[0], start_s=0.0, end_s=duration_s)]
    doubted = [ad for ad in heard if not ad.selected and _share(ad, spots) < 0.5]
    doubted += [ad for ad in seen if not ad.selected and _share(ad, chosen) < 0.5]
    return sorted(map(_with_form, chosen + doubted), key=lambda ad: (ad.start_s, ad.end_s))


def _share(ad: Promotion, others: Sequence[Promotion]) -> float:
    """Of the ad, that the others cover."""
    common_s = (min(ad.end_s, o.end_s) - max(ad.start_s, o.start_s) for o in others)
    return sum(max(length_s, 0) for length_s in common_s) / (ad.end_s - ad.start_s)


def _outside(ad: Promotion, spots: Sequence[Promotion]) -> Iterator[Promotion]:
    """Short remains are only a difference of opinion on the edges."""
    inside = [spot for spot in spots if spot.start_s < ad.end_s and ad.start_s < spot.end_s]
    starts_s = [ad.start_s, *(spot.end_s for spot in inside)]
    ends_s = [*(spot.start_s for spot in inside), ad.end_s]
    for start_s, end_s in zip(starts_s, ends_s, strict=True):
        if not inside or end_s - start_s >= min(MENTION_S, (ad.end_s - ad.start_s) / 2):
            yield replace(ad, start_s=start_s, end_s=end_s)


def _with_form(ad: Promotion) -> Promotion:
    is_short = ad.form == "read" and ad.end_s - ad.start_s < MENTION_S
    return replace(ad, form="mention") if is_short else ad


def _is_whole(ad: Promotion, duration_s: float) -> bool:
    return ad.form == "commercial" and ad.end_s - ad.start_s > _NEARLY_ALL * duration_s
