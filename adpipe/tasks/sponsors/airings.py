"""A repeat of a known commercial is one too, and is for the same advertiser."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from adpipe.store.tables import Row
from adpipe.tasks.sponsors.overlaps import by_start, meeting, reconciled
from adpipe.tasks.sponsors.rows import EVIDENCE, Promotion

_SHORTEST_S = 4.5  # less is a borrowed shot, such as a film has in common with its trailer
_NEARLY_ALL = 0.9


class _Airing(NamedTuple):
    video_id: str
    span: Promotion
    found: Promotion | None  # the video's own commercial there
    trust: int  # 2 if a person has reviewed that, and 1 if it is the whole video


def airings_of_known(
    repeats: Sequence[Row], ads: Mapping[str, Sequence[Promotion]], videos: Mapping[str, Row]
) -> dict[str, list[Promotion]]:
    """By video, in order. `ads` are the videos' own."""
    selected = {video_id: [ad for ad in own if ad.selected] for video_id, own in ads.items()}
    clips: dict[str, list[_Airing]] = defaultdict(list)
    for row in (row for row in repeats if row["video_id"] in ads):
        video, span = (
            videos[row["video_id"]],
            Promotion(row["start_s"], row["end_s"], score=row["score"]),
        )
        is_reviewed = bool(video["sponsors_review_key"])
        found = _same(span, selected[row["video_id"]])
        found = found if found and (is_reviewed or found.form == "commercial") else None
        is_whole = found is not None and _length_s(found) > _NEARLY_ALL * video["duration_s"]
        clips[row["clip_id"]].append(
            _Airing(row["video_id"], span, found, max(2 * is_reviewed, is_whole))
        )

    airings: dict[str, list[Promotion]] = defaultdict(list)
    counts = Counter(row["video_id"] for row in repeats)
    for clip in clips.values():
        known, source = _known(clip)
        for airing in clip:
            video_id, span, found, trust = airing
            if trust and found and counts[video_id] == 1:  # the video is this ad, or borrows of it
                is_open = airing is not source and 2 * _length_s(span) > _length_s(found)
                span = replace(span, start_s=found.start_s, end_s=found.end_s)
            else:
                is_open = _length_s(span) >= _SHORTEST_S
            # The first release's rows are whole breaks, with no ads to put one among.
            if known and is_open and videos[video_id]["adpipe_version"]:
                airings[video_id].append(_aired(span, found, known))
    return {video_id: sorted(found, key=by_start) for video_id, found in airings.items()}


def with_airings(
    ads: Sequence[Promotion], airings: Sequence[Promotion], duration_s: float
) -> list[Promotion]:
    """A video with several airings is not one ad, however short it is."""
    if not airings:
        return list(ads)
    return reconciled(ads, airings, duration_s if len(airings) == 1 else inf)


def _known(clip: Sequence[_Airing]) -> tuple[Promotion | None, _Airing | None]:
    """The commercial, by the most trusted airings, and the one that it is taken from.

    One false alarm must not spread to every episode's opening, so half of them must agree.
    """
    trust = max(airing.trust for airing in clip)
    judges = [airing for airing in clip if airing.trust == trust]
    if 2 * sum(airing.found is not None for airing in judges) < len(judges):
        return None, None
    found = [(airing.found, airing) for airing in clip if airing.found]
    votes = Counter(ad.brand for ad, _ in found)
    ad, source = max(
        found,
        key=lambda one: (bool(one[0].brand), one[1].trust, votes[one[0].brand], _length_s(one[0])),
    )
    return ad, source


def _aired(span: Promotion, found: Promotion | None, known: Promotion) -> Promotion:
    """Offers differ from airing to airing, and a cut-down may leave them out."""
    own = found or Promotion(0, 0, score=0)
    is_whole = _length_s(span) > _NEARLY_ALL * _length_s(known)
    return replace(
        known,
        start_s=span.start_s,
        end_s=span.end_s,
        form="commercial",
        code=own.code or (known.code if is_whole else None),
        url=own.url or (known.url if is_whole else None),
        score=max(own.score, round(span.score * known.score, 3)),
        evidence=[kind for kind in EVIDENCE if kind in (*own.evidence, "repeat")],
    )


def _same(span: Promotion, ads: Sequence[Promotion]) -> Promotion | None:
    """The ad that holds most of the span, unless it is a far longer one that only borrows it."""

    def shared_s(ad: Promotion) -> float:
        return min(ad.end_s, span.end_s) - max(ad.start_s, span.start_s)

    ad = max(meeting(span, ads), key=shared_s, default=None)
    return ad if ad and shared_s(ad) >= max(_length_s(span) / 2, _length_s(ad) / 6) else None


def _length_s(ad: Promotion) -> float:
    return ad.end_s - ad.start_s
