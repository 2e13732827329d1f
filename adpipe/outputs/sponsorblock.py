"""Sponsor spans as SponsorBlock's clients ask for them: the segments, their index, and the API."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from http import HTTPStatus
from itertools import chain
from typing import Any
from urllib.parse import parse_qs

from adpipe.errors import InputError
from adpipe.inputs.file_names import youtube_id
from adpipe.outputs.videos import Video, read_shard
from adpipe.store.formats import digest
from adpipe.store.tables import SHARDS, Tables

SKIP_TABLES = ("sponsors", "promotions")
USUAL_CATEGORY = "sponsor"  # for a request that names none
ACTION_TYPE = "skip"

Segment = dict[str, Any]

SHORTEST_PREFIX = 4

_ROUTE = re.compile(r"/+api/skipSegments(?:/(?P<prefix>[^/]+))?/?")
_PREFIX = re.compile(rf"[0-9a-f]{{{SHORTEST_PREFIX},64}}")


def youtube_id_of(video: Video) -> str | None:
    return youtube_id(video.uri) or youtube_id(video.video_id)


def segments_of(video: Video) -> list[Segment]:
    spans = [(span.start_s, span.end_s, "sponsor") for span in video.breaks]
    spans += [(ad.start_s, ad.end_s, ad.category) for ad in video.self_promotions]
    return [
        {
            "segment": [round(start_s, 3), round(end_s, 3)],
            "UUID": digest(video.video_id, start_s, end_s),
            "category": category,
            "actionType": ACTION_TYPE,
            # Clients drop a segment whose duration is wrong, and keep one that says 0.
            "videoDuration": round(video.end_s, 3) if video.has_media else 0,
            "locked": 0,
            "votes": 0,
            "description": "",
        }
        for start_s, end_s, category in sorted(spans)
    ]


def one_copy_each(copies: Iterable[tuple[str, list[Segment]]]) -> dict[str, list[Segment]]:
    """A catalog can hold one video twice, say with and without pictures. The first copy holds."""
    chosen: dict[str, list[Segment]] = {}
    for video_id, segments in copies:
        chosen.setdefault(video_id, segments)
    return chosen


def hash_of(youtube_id: str) -> str:
    return hashlib.sha256(youtube_id.encode()).hexdigest()


class SkipIndex:
    """One thread refreshes it while others look up."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._stamps: dict[int, list[str | None]] = {}
        self._shards: dict[int, list[tuple[str, list[Segment]]]] = {}
        self._by_prefix: dict[str, dict[str, list[Segment]]] = {}
        self.refresh()

    def __len__(self) -> int:
        return sum(map(len, self._by_prefix.values()))

    def of_video(self, youtube_id: str) -> list[Segment]:
        return self.with_prefix(hash_of(youtube_id)).get(youtube_id, [])

    def with_prefix(self, prefix: str) -> dict[str, list[Segment]]:
        near = self._by_prefix.get(prefix[:SHORTEST_PREFIX], {})
        return {video: found for video, found in near.items() if hash_of(video).startswith(prefix)}

    def refresh(self) -> bool:
        """Rereads the shards whose files have changed, and says whether there were any."""
        stamps = self._current_stamps()
        changed = [shard for shard in stamps if stamps[shard] != self._stamps.get(shard)]
        if not changed:
            return False
        self.tables.require_whole()
        if any(self._stamps.get(n, [None])[0] and not stamps[n][0] for n in changed):
            raise InputError(f"{self.tables.root}: files of `videos` have gone")
        self._shards.update({shard: self._read(shard) for shard in changed})
        by_prefix: dict[str, dict[str, list[Segment]]] = defaultdict(dict)
        for video, segments in one_copy_each(chain.from_iterable(self._shards.values())).items():
            by_prefix[hash_of(video)[:SHORTEST_PREFIX]][video] = segments
        self._by_prefix, self._stamps = by_prefix, stamps
        return True

    def _current_stamps(self) -> dict[int, list[str | None]]:
        names = ("videos", *SKIP_TABLES)
        listed = chain.from_iterable((self.tables.root / name).files() for name in names)
        stamps = {file.location: file.stamp for file in listed}
        return {
            shard: [stamps.get(self.tables.file(name, shard)) for name in names]
            for shard in range(SHARDS)
        }

    def _read(self, shard: int) -> list[tuple[str, list[Segment]]]:
        videos = read_shard(self.tables, shard, SKIP_TABLES)
        found = ((youtube_id_of(video), segments_of(video)) for video in videos)
        return [(video_id, segments) for video_id, segments in found if video_id and segments]


class BadRequest(ValueError):
    """Its message goes to the client, so it never repeats what the client sent."""


def answer(index: SkipIndex, target: str) -> tuple[HTTPStatus, Any]:
    """The status, with a JSON value for 200 and a message otherwise."""
    path, _, query = target.partition("?")
    route = _ROUTE.fullmatch(path)
    if not route:
        return HTTPStatus.NOT_FOUND, "adpipe serves /api/skipSegments only"
    parameters = parse_qs(query)
    try:
        prefix = route["prefix"]
        found = _by_prefix(index, prefix.lower()) if prefix else _by_id(index, parameters)
        categories = _wanted(parameters, "category", "categories", USUAL_CATEGORY)
        actions = _wanted(parameters, "actionType", "actionTypes", ACTION_TYPE)
    except BadRequest as error:
        return HTTPStatus.BAD_REQUEST, str(error)
    videos = [
        {"videoID": video, "segments": wanted}
        for video, segments in found.items()
        if (wanted := [segment for segment in segments if segment["category"] in categories])
    ]
    if videos and ACTION_TYPE in actions:
        return HTTPStatus.OK, videos if prefix else videos[0]["segments"]
    return HTTPStatus.NOT_FOUND, "Not Found"


def _by_id(index: SkipIndex, parameters: dict[str, list[str]]) -> dict[str, list[Segment]]:
    if "videoID" not in parameters:
        raise BadRequest("give videoID, or a prefix of its SHA-256 in the path")
    return {video_id: index.of_video(video_id) for video_id in parameters["videoID"][:1]}


def _by_prefix(index: SkipIndex, prefix: str) -> dict[str, list[Segment]]:
    if not _PREFIX.fullmatch(prefix):
        raise BadRequest(f"the prefix must be {SHORTEST_PREFIX} to 64 hex digits")
    return index.with_prefix(prefix)


def _wanted(parameters: dict[str, list[str]], singular: str, plural: str, usual: str) -> list[Any]:
    """A filter is a repeated parameter, or a JSON list under the plural name."""
    if plural not in parameters:
        return parameters.get(singular, [usual])
    try:
        listed = json.loads(parameters[plural][0])
    except (ValueError, RecursionError):
        listed = None
    if not isinstance(listed, list):
        raise BadRequest(f'{plural} must be a JSON list, such as ["{usual}"]')
    return listed
