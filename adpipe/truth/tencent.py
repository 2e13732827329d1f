"""The truth JSON of the Tencent ad structuring set."""

import re
from itertools import islice
from typing import Any

from adpipe.errors import InputError
from adpipe.store.location import Location
from adpipe.truth.collector import Collector
from adpipe.truth.records import Truth
from adpipe.truth.text_files import parse_json, read_text
from adpipe.truth.values import parse_span

_SHAPE = '{"x.mp4": {"annotations": [{"segment": [0.0, 4.2], "labels": ["indoor"]}]}}'


def read_tencent(location: Location, collector: Collector) -> Truth:
    text = read_text(location)
    document = parse_json(location, text, _unique_keys)
    if not isinstance(document, dict):
        raise InputError(f"{location}: expected truth like {_SHAPE}")

    def line_of(scene_number: int) -> int:
        found = next(islice(re.finditer(r'"segment"\s*:', text), scene_number, None), None)
        return text.count("\n", 0, found.start() if found else len(text.rstrip())) + 1

    number = 0
    for name, video in document.items():
        if not isinstance(video, dict) or not isinstance(video.get("annotations"), list):
            raise InputError(f"{location}: {name} has no `annotations`; expected {_SHAPE}")
        try:
            collector.add(name.strip(), None, (), number)
            collector.describe(name.strip(), _fact(video, "group"), _fact(video, "split"))
            for annotation in video["annotations"]:
                segment, labels = _scene(annotation)
                collector.add(name.strip(), parse_span(*segment), labels, number)
                number += 1
        except ValueError as error:
            raise InputError(f"{location}, line {line_of(number)}: in {name}, {error}") from None
    return collector.finish(line_of)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers keep the last of two equal keys, which would lose a video's scenes."""
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(f"{key!r} is given twice")
        values[key] = value
    return values


def _fact(video: dict[str, Any], key: str) -> str:
    return "" if video.get(key) is None else str(video[key]).strip()


def _scene(annotation: object) -> tuple[list[Any], list[str]]:
    match annotation:
        case {"segment": [start, end], "labels": list(labels)} if all(
            isinstance(label, str) for label in labels
        ):
            return [start, end], [label.strip() for label in labels if label.strip()]
    raise ValueError('a scene must be like {"segment": [0.0, 4.2], "labels": ["indoor"]}')
