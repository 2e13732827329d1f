"""A model's answers in a file, and the form in which the metrics take them."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from adpipe.errors import InputError
from adpipe.inputs.sheets import Layout, open_sheet
from adpipe.inputs.sponsorblock import EXTRACT
from adpipe.inputs.text_files import file_form, parse_json, read_text, video_name
from adpipe.inputs.times import parse_guessed_span, parse_number, parse_yes_or_no
from adpipe.inputs.video_truth import SPAN_COLUMNS, timed_rows
from adpipe.inputs.vocabulary import same_tag_key
from adpipe.metrics.scenes import SceneGuesses
from adpipe.metrics.sponsors import Guess
from adpipe.metrics.timeline import Spans
from adpipe.store.location import Location

SELECTED_SCORE = 0.5  # for a scene submission, which does not say what is selected

_SEGMENT = '{"segment": [0.0, 4.2], "labels": ["indoor"], "scores": [0.9]}'

_SCORES = {"score": "score confidence", "selected": "selected", "kind": "kind"}
_LAYOUT = Layout(SPAN_COLUMNS | _SCORES, required=("video", "start", "end"))
_SHAPE = '[{"videoID": "...", "segments": [{"segment": [10.0, 42.5], "category": "sponsor"}]}]'


@dataclass(frozen=True)
class ScenePredictions:
    """`guesses` numbers its videos by `video_ids`, and its tags by `tags`."""

    video_ids: list[str]
    tags: list[str]
    guesses: SceneGuesses

    def renumbered(self, video_ids: Sequence[str], tags: Sequence[str]) -> SceneGuesses:
        """The guesses about these videos and tags, whatever the tags' language."""
        video = _new_numbers(self.video_ids, video_ids)
        tag = _new_numbers([*map(same_tag_key, self.tags)], [*map(same_tag_key, tags)])
        old = self.guesses
        segments = Spans(video[old.segments.video], old.segments.start_s, old.segments.end_s)
        tagged = Spans(video[old.tagged.video], old.tagged.start_s, old.tagged.end_s)
        kept = (tagged.video >= 0) & (tag[old.tag] >= 0)
        return SceneGuesses(
            segments[segments.video >= 0],
            tagged[kept],
            tag[old.tag[kept]],
            old.score[kept],
            old.selected[kept],
        )


@dataclass(frozen=True)
class SponsorPredictions:
    rows: dict[str, list[Guess]]  # has every labelled video, even one with no row
    durations_s: dict[str, float] = field(default_factory=dict)


def _new_numbers(old: Sequence[str], new: Sequence[str]) -> np.ndarray:
    numbers = {name: number for number, name in enumerate(new)}
    return np.array([numbers.get(name, -1) for name in old], dtype=np.int64)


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


def read_sponsor_submission(location: Location) -> SponsorPredictions:
    """Without a score a row scores 1, and without `selected` it is selected."""
    if file_form(location) == "json":
        return _read_json(location)
    rows: dict[str, list[Guess]] = {}
    with open_sheet(location, _LAYOUT, EXTRACT) as sheet:
        for name, span, cells in timed_rows(sheet, "sponsors"):
            spans = rows.setdefault(name, [])
            if span:
                # A file with no header has its score where DeepSponsorBlock's has votes.
                score = sheet.cell(cells, "score") or sheet.cell(cells, "votes") or "1"
                mark = sheet.cell(cells, "selected") if "selected" in sheet.columns else "yes"
                number = parse_number(score, decimal_comma=True)
                spans.append(Guess(*span, number, parse_yes_or_no(mark)))
    return SponsorPredictions(rows)


def _read_json(location: Location) -> SponsorPredictions:
    """The API's list of videos, or one object that maps each id to its segments."""
    document = parse_json(location, read_text(location))
    if isinstance(document, dict) and "videoID" not in document:
        document = [{"videoID": name, "segments": rows} for name, rows in document.items()]
    predictions = SponsorPredictions({})
    for video in document if isinstance(document, list) else [document]:
        match video:
            case {"videoID": str(name), "segments": list(segments)} if name.strip():
                rows = predictions.rows.setdefault(name := video_name(name), [])
            case _:
                raise InputError(f"{location}: expected SponsorBlock's JSON, like {_SHAPE}")
        try:
            for segment in segments:
                rows += _json_row(segment)
                if duration_s := parse_number(segment.get("videoDuration") or 0):
                    predictions.durations_s[name] = duration_s
        except ValueError as error:
            raise InputError(f"{location}: in {name}, {error}") from None
    return predictions


def _json_row(segment: object) -> list[Guess]:
    match segment:
        case {"segment": [start, end], **rest}:
            kind = rest.get("category", "sponsor"), rest.get("actionType", "skip")
            if kind != ("sponsor", "skip"):
                return []
            score = parse_number(rest.get("score", rest.get("votes", 1)))
            return [Guess(*parse_guessed_span(start, end), score, True)]
    raise ValueError(f"expected segments like {_SHAPE}")
