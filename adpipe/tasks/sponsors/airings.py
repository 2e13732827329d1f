"""A repeat of a known commercial is one too, and is for the same advertiser."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from math import inf
from typing import NamedTuple

from adpipe.store.tables import Row
from adpipe.tasks.sponsors.overlaps import by_start, meeting, reconciled
from adpipe.tasks.sponsors.rows import EVIDENCE, Promotion

_SHORTEST_S = 4.5  # less is a borrowed shot, such as a film has in common with its trailer
_NEARLY_ALL, _MOST = 0.9, 0.7
_SURELY_ONE_AD_S = 35.0


class _Trust(IntEnum):
    """In what one airing's video says of the clip."""

    NONE = 0  # it lies inside something longer
    FOUND = 1
    HOLDER = 2  # the video is an ad, and this part of it is all that has aired
    FILE = 3  # the video is this ad
    REVIEWED = 4


class _Airing(NamedTuple):
    video: Row
    span: Promotion
    own: Promotion | None  # the video's own ad there
    trust: _Trust
    is_alone: bool  # the video's only repeat

    @property
    def says(self) -> Promotion | None:
        """The commercial that it takes the clip for."""
        is_reviewed = self.video["sponsors_review_key"]
        is_one = self.own and self.trust and (is_reviewed or self.own.form == "commercial")
        return self.own if is_one else None


def airings_of_known(
    repeats: Sequence[Row], ads: Mapping[str, Sequence[Promotion]], videos: Mapping[str, Row]
) -> dict[str, list[Promotion]]:
    """By video, in order. `ads` are the videos' own."""
    selected = {video_id: [ad for ad in own if ad.selected] for video_id, own in ads.items()}
    counts = Counter(row["video_id"] for row in repeats)
    clips: dict[str, list[tuple[str, _Airing]]] = defaultdict(list)
    for row in repeats:
        if (video_id := row["video_id"]) in ads:
            span = Promotion(row["start_s"], row["end_s"], score=row["score"])
            airing = _judged(videos[video_id], span, selected[video_id], counts[video_id] == 1)
            clips[row["clip_id"]].append((video_id, airing))

    airings: dict[str, list[Promotion]] = defaultdict(list)
    for clip in clips.values():
        source = _source([airing for _, airing in clip])
        for video_id, airing in clip:
            # The first release named no evidence. Its rows are whole breaks, with no ads in them.
            if source and airing.video["sponsor_evidence"] and (ad := _aired(airing, source)):
                airings[video_id].append(ad)
    return {video_id: sorted(found, key=by_start) for video_id, found in airings.items()}


def with_airings(
    ads: Sequence[Promotion], airings: Sequence[Promotion], duration_s: float
) -> list[Promotion]:
    """A video is one ad only if one airing fills it, however short it is."""
    if not airings:
        return list(ads)
    is_whole = airings[0].length_s > _NEARLY_ALL * duration_s

    def less_its_airings(ad: Promotion) -> Promotion:
        """What is left of two ads that were taken for one is not for the one that is known."""
        known = {airing.brand for airing in meeting(ad, airings)}
        is_misnamed = ad.selected and ad.form == "commercial" and ad.brand and ad.brand in known
        return replace(ad, brand=None, industry=None, code=None, url=None) if is_misnamed else ad

    return reconciled(list(map(less_its_airings, ads)), airings, duration_s if is_whole else inf)


def _judged(video: Row, span: Promotion, ads: Sequence[Promotion], is_alone: bool) -> _Airing:
    own = max(meeting(span, ads), key=lambda ad: _shared_s(ad, span), default=None)
    own = own if own and 2 * _shared_s(own, span) >= span.length_s else None
    is_file = own is not None and _fills(own, video)
    if own and _shared_s(own, span) < _MOST * own.length_s:
        trust = _Trust.HOLDER if is_file and is_alone else _Trust.NONE
    elif video["sponsors_review_key"]:
        trust = _Trust.REVIEWED
    else:
        trust = _Trust.FILE if is_file else _Trust.FOUND
    return _Airing(video, span, own, trust, is_alone)


def _source(clip: Sequence[_Airing]) -> _Airing | None:
    """The airing that says which commercial the clip is, if the most trusted say that it is one.

    One false alarm must not spread to every episode's opening, so half of them must agree.
    """
    trust = max(airing.trust for airing in clip)
    answers = [airing.says is not None for airing in clip if airing.trust == trust]
    if not trust or 2 * sum(answers) < len(answers):
        return None
    # A holder may be a short break that was taken for one ad, so it yields to the ad's own file.
    heard = (a for a in clip if a.trust != _Trust.HOLDER or trust == _Trust.HOLDER)
    said = [(ad.brand, airing) for airing in heard if (ad := airing.says)]
    votes = Counter(brand for brand, _ in said)
    return max(said, key=lambda s: (bool(s[0]), s[1].trust, votes[s[0]], s[1].span.length_s))[1]


def _aired(airing: _Airing, source: _Airing) -> Promotion | None:
    """Offers differ from airing to airing, and a cut-down may leave them out."""
    video, span, own, trust, is_alone = airing
    known = source.own
    if not known or span.length_s < _SHORTEST_S or (airing is source and trust > _Trust.FOUND):
        return None
    is_uncut = span.length_s > _NEARLY_ALL * known.length_s
    if own and _fills(own, video):
        is_other = own.brand != known.brand and (own.brand or own.length_s > _SURELY_ONE_AD_S)
        is_a_break = trust < _Trust.FILE and is_uncut and (is_other or not is_alone)
        if not (is_a_break and source.trust >= _Trust.FILE):
            if not is_alone or (trust < _Trust.FILE and own.brand != known.brand):
                return None
            span = replace(span, start_s=own.start_s, end_s=own.end_s)
    is_same = own and _shared_s(own, span) >= _MOST * own.length_s
    own = own if own and is_same else Promotion(0, 0, score=0)
    named = known if known.brand else own
    return replace(
        span,
        category=known.category,
        form="commercial",
        brand=named.brand,
        industry=named.industry,
        code=own.code or (known.code if is_uncut else None),
        url=own.url or (known.url if is_uncut else None),
        score=max(own.score, round(span.score * known.score, 3)),
        evidence=[kind for kind in EVIDENCE if kind in (*own.evidence, "repeat")],
    )


def _fills(ad: Promotion, video: Row) -> bool:
    return ad.form == "commercial" and ad.length_s > _NEARLY_ALL * video["duration_s"]


def _shared_s(ad: Promotion, other: Promotion) -> float:
    return min(ad.end_s, other.end_s) - max(ad.start_s, other.start_s)
