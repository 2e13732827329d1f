"""Makes one list of ads out of those that were heard and those that were seen."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from statistics import fmean

from adpipe.tasks.sponsors.rows import EVIDENCE, Promotion

MENTION_S = 8.0  # a shorter read is a mention
_NEARLY_ALL = 0.8  # of a video that is itself an ad
_ONE_AD_S = 65.0  # a video this short that seems to be several spots is one, with sharp changes

by_start = attrgetter("start_s")


def reconciled(
    heard: Sequence[Promotion], seen: Sequence[Promotion], duration_s: float
) -> list[Promotion]:
    """In order of time. Each side's selected rows are in order and apart, as are the answer's.

    Pictures know a commercial's edges better than words do. But a host's read may show a piece of
    the advertiser's film, so a read that is mostly not a spot stays whole.
    """
    spots = [ad for ad in seen if ad.selected]
    spoken = [ad for ad in heard if ad.selected]
    reads = [ad for ad in spoken if ad.form != "commercial" and _share(ad, spots) < 0.5]
    spots = [spot for spot in spots if _share(spot, reads) < 0.5]
    pieces = [piece for ad in spoken for piece in _outside(ad, spots)]
    chosen = sorted(spots + pieces, key=by_start)
    commercials = [ad for ad in chosen if ad.form == "commercial"]
    may_be_one = len(commercials) == 1 or (spots and duration_s <= _ONE_AD_S)
    if may_be_one and sum(ad.length_s for ad in commercials) > _NEARLY_ALL * duration_s:
        return [_whole(commercials, duration_s)]
    doubted = [ad for ad in heard if not ad.selected and _share(ad, spots) < 0.5]
    doubted += [ad for ad in seen if not ad.selected and _share(ad, chosen) < 0.5]
    return sorted(map(_with_form, chosen + doubted), key=lambda ad: (ad.start_s, ad.end_s))


def meeting(ad: Promotion, others: Sequence[Promotion]) -> Sequence[Promotion]:
    """Those of `others`, which are in order and apart, that overlap the ad."""
    first = bisect_right(others, ad.start_s, key=attrgetter("end_s"))
    return others[first : bisect_left(others, ad.end_s, key=by_start)]


def _share(ad: Promotion, others: Sequence[Promotion]) -> float:
    """Of the ad, that the others cover."""
    common_s = (min(ad.end_s, o.end_s) - max(ad.start_s, o.start_s) for o in meeting(ad, others))
    return sum(common_s) / ad.length_s


def _outside(ad: Promotion, spots: Sequence[Promotion]) -> Iterator[Promotion]:
    """Short remains are only a difference of opinion on the edges."""
    inside = meeting(ad, spots)
    starts_s = [ad.start_s, *(spot.end_s for spot in inside)]
    ends_s = [*(spot.start_s for spot in inside), ad.end_s]
    for start_s, end_s in zip(starts_s, ends_s, strict=True):
        if not inside or end_s - start_s >= min(MENTION_S, ad.length_s / 2):
            yield replace(ad, start_s=start_s, end_s=end_s)


def _with_form(ad: Promotion) -> Promotion:
    is_short = ad.form == "read" and ad.length_s < MENTION_S
    return replace(ad, form="mention") if is_short else ad


def _whole(parts: Sequence[Promotion], duration_s: float) -> Promotion:
    score = fmean([ad.score for ad in parts], [ad.length_s for ad in parts])
    evidence = [kind for kind in EVIDENCE if any(kind in ad.evidence for ad in parts)]
    longest = max(parts, key=attrgetter("length_s"))
    return replace(longest, start_s=0.0, end_s=duration_s, score=score, evidence=evidence)
