"""Corrections: truth that is to stand in the tables, as the report downloads it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from adpipe.errors import InputError
from adpipe.inputs.joined_files import Claim, agreed, claims_of
from adpipe.inputs.truth_files import pieces_of
from adpipe.inputs.video_truth import ROUNDING_S, Spellings, TruthFiles, VideoTruth


class Review(NamedTuple):
    """All that is right for one task of one video."""

    task: str
    video_id: str  # as the file has it, if it is no known video's
    where: str
    truth: VideoTruth


def read_corrections(
    files: TruthFiles, video_ids: Collection[str], tags: Sequence[str] = ()
) -> list[Review]:
    """Any tag will do, and those of `tags` are spelled as there. Raises InputError on conflicts."""
    pieces = [piece for file in files for piece in pieces_of(file)]
    for piece in pieces:
        if not (piece.plain or piece.is_json):
            raise InputError(f"{piece}: corrections need the header video,start,end, and no votes")
    spellings, claims = Spellings(tags, is_closed=False), []
    for task in sorted({task for piece in pieces for task in piece.tasks}):
        own = (piece for piece in pieces if task in piece.tasks)
        truths = (
            (str(piece), piece.read(task, spellings, video_ids, as_ads=True)) for piece in own
        )
        claims += [(task, *one) for one in _by_version(claims_of(truths, video_ids))]
    reviews = [Review(task, name, c.where, c.video) for task, name, c in agreed(claims)]
    for review in reviews:
        _require_apart(review)
    # In a sheet of both tasks, a video may have ads alone.
    return [one for one in reviews if one.task != "scenes" or one.truth.scenes or one.truth.tags]


def _by_version(claims: dict[str, list[Claim]]) -> Iterator[tuple[str, list[Claim]]]:
    """Reviews of a video before and after its file changed do not disagree."""
    for name, all_of_them in claims.items():
        hashes = dict.fromkeys(filter(None, (claim.video.content_hash for claim in all_of_them)))
        for content_hash in hashes or [""]:
            yield name, [c for c in all_of_them if c.video.content_hash in (content_hash, None)]


def _require_apart(review: Review) -> None:
    for one, other in pairwise(review.truth.promotions or ()):
        if other.start_s < one.end_s - ROUNDING_S:
            raise InputError(
                f"{review.where}: in {review.video_id}, the ad from {other.start_s:g} to "
                f"{other.end_s:g} s overlaps the one from {one.start_s:g} to {one.end_s:g} s"
            )
