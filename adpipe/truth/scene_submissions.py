"""Predicted scenes in the Tencent submission JSON."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from adpipe.errors import InputError
from adpipe.metrics.scenes import SceneGuesses
from adpipe.metrics.timeline import Spans
from adpipe.store.location import Location
from adpipe.truth.predictions import SELECTED_SCORE, ScenePredictions
from adpipe.truth.text_files import parse_json, read_text, video_name
from adpipe.truth.times import parse_guessed_span

_SEGMENT = '{"segment": [0.0, 4.2], "labels": ["indoor"], "scores": [0.9]}'


def read_scene_submission(location: Location) -> ScenePredictions:
    document = parse_json(location, read_text(location))
    if not isinstance(document, dict):
        raise InputError(f'{location}: expected {{"x.mp4": {{"result": [{_SEGMENT}]}}}}')
    # A submission has millions of scores: they go straight into arrays.
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    segments, tags, scores = [], array("q"), array("d")
    for video, (name, entry) in enumerate(document.items()):
        try:
            for segment, labels, label_scores in _results(entry):
                segments.append((video, *parse_guessed_span(*segment), len(labels)))
                tags.extend(map(numbers.__getitem__, labels))
                scores.extend(map(float, label_scores))
        except (ValueError, TypeError, OverflowError) as error:
            cause = str(error).partition("://")[0]  # float() quotes whatever it was given
            raise InputError(f"{location}: in {video_name(name)}, {cause}") from None

    columns = np.array(segments, dtype=float).reshape(-1, 4).T
    spans = Spans(columns[0].astype(np.int64), columns[1], columns[2])
    tagged = spans[np.repeat(np.arange(len(spans)), columns[3].astype(np.int64))]
    score, names = np.array(scores), [*map(video_name, document)]
    for row in np.flatnonzero(~np.isfinite(score))[:1]:
        raise InputError(f"{location}: in {names[tagged.video[row]]}, a score is {score[row]}")
    guesses = SceneGuesses(spans, tagged, np.array(tags), score, score >= SELECTED_SCORE)
    return ScenePredictions(names, [str(tag) for tag in numbers], guesses)


def _results(entry: object) -> Iterator[tuple[list[Any], list[Any], list[Any]]]:
    if not isinstance(entry, dict) or not isinstance(results := entry.get("result"), list):
        raise ValueError(f'expected {{"result": [{_SEGMENT}]}}')
    for result in results:
        match result:
            case {"segment": [start, end], "labels": list(labels), "scores": list(scores)}:
                if len(labels) != len(scores):
                    raise ValueError(f"a segment has {len(labels)} labels and {len(scores)} scores")
                yield [start, end], labels, scores
            case _:
                raise ValueError(f"a segment must be like {_SEGMENT}")
