"""Truth files and tag vocabularies."""

from collections.abc import Collection, Sequence

from adpipe.errors import InputError
from adpipe.metrics.records import Scene, Span
from adpipe.store.location import Location
from adpipe.truth import plain, sponsorblock
from adpipe.truth.collector import Collector
from adpipe.truth.matching import match_truth
from adpipe.truth.records import Truth, VideoTruth
from adpipe.truth.sheets import open_sheet
from adpipe.truth.sponsorblock import LEAST_VOTES
from adpipe.truth.tencent import read_tencent
from adpipe.truth.text_files import is_json

__all__ = [
    "LEAST_VOTES",
    "Scene",
    "Span",
    "Truth",
    "VideoTruth",
    "match_truth",
    "read_truth",
    "truth_task",
]

_LAYOUTS = (sponsorblock.DUMP, sponsorblock.EXTRACT, plain.LAYOUT)


def read_truth(
    location: Location,
    task: str,
    *,
    vocabulary: Sequence[str] | None = None,
    video_ids: Collection[str] | None = None,
    wanted: Collection[str] | None = None,
    min_votes: int = LEAST_VOTES,
) -> Truth:
    """Reads any form of truth for the task "scenes" or "sponsors", told apart by content.

    With a `vocabulary`, tags are spelled as it has them, and any other tag is an error. With
    `video_ids`, the result is matched to them, as by `match_truth`. `wanted` only limits what is
    kept of SponsorBlock's dump, and matches nothing.
    """
    collector = Collector(location, task, vocabulary)
    if is_json(location):
        if task != "scenes":
            raise InputError(f"{location}: JSON truth holds scenes; sponsors come in a CSV")
        truth = read_tencent(location, collector)
    else:
        with open_sheet(location, *_LAYOUTS) as sheet:
            if sheet.layout is plain.LAYOUT:
                truth = plain.read_plain(sheet, task, collector)
            elif task != "sponsors":
                raise InputError(f"{location}: scenes need the header video,start,end,tags")
            elif sheet.layout is sponsorblock.DUMP:
                truth = sponsorblock.read_dump(sheet, video_ids or wanted, min_votes)
            else:
                truth = sponsorblock.read_extract(sheet, min_votes)
    return truth if video_ids is None else match_truth(truth, video_ids)


def truth_task(location: Location) -> str:
    """The task that a truth file is about: scenes if it has tags, else sponsors."""
    if is_json(location):
        return "scenes"
    with open_sheet(location, *_LAYOUTS) as sheet:
        tagged = "tags" in sheet.columns and any(sheet.cell(row, "tags") for _, row in sheet.rows)
    return "scenes" if tagged else "sponsors"
