"""The read-only part of SponsorBlock's API: a request's path in, an answer out."""

import json
import re
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs

from adpipe.outputs.skip_index import SHORTEST_PREFIX, SkipIndex
from adpipe.outputs.sponsorblock import ACTION_TYPE, CATEGORY

_ROUTE = re.compile(r"/+api/skipSegments(?:/(?P<prefix>[^/]+))?/?")
_PREFIX = re.compile(rf"[0-9a-f]{{{SHORTEST_PREFIX},64}}")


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
        category_wanted = _admits(parameters, "category", "categories", CATEGORY)
        action_wanted = _admits(parameters, "actionType", "actionTypes", ACTION_TYPE)
    except BadRequest as error:
        return HTTPStatus.BAD_REQUEST, str(error)
    if found and category_wanted and action_wanted:
        return HTTPStatus.OK, found
    return HTTPStatus.NOT_FOUND, "Not Found"


def _by_id(index: SkipIndex, parameters: dict[str, list[str]]) -> list[Any]:
    if "videoID" not in parameters:
        raise BadRequest("give videoID, or a prefix of its SHA-256 in the path")
    return index.of_video(parameters["videoID"][0])


def _by_prefix(index: SkipIndex, prefix: str) -> list[Any]:
    if not _PREFIX.fullmatch(prefix):
        raise BadRequest(f"the prefix must be {SHORTEST_PREFIX} to 64 hex digits")
    found = index.with_prefix(prefix)
    return [{"videoID": video, "segments": segments} for video, segments in found.items()]


def _admits(parameters: dict[str, list[str]], singular: str, plural: str, value: str) -> bool:
    """A filter is a repeated parameter, or a JSON list under the plural name."""
    if plural not in parameters:
        return value in parameters.get(singular, [value])
    try:
        listed = json.loads(parameters[plural][0])
    except (ValueError, RecursionError):
        listed = None
    if not isinstance(listed, list):
        raise BadRequest(f'{plural} must be a JSON list, such as ["{value}"]')
    return value in listed
