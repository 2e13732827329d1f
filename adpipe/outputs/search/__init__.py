"""Ranks a catalog's moments by a phrase, a picture or another moment. It decodes nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from adpipe.errors import InputError
from adpipe.metrics.promotions import NAMED
from adpipe.models.scenes.matching import Queries, chance
from adpipe.outputs.search.passages import (
    LONGEST_S,
    MARKS,
    Meaning,
    literal_matches,
    plain_words,
    sureness,
)
from adpipe.store.feature_rows import as_array
from adpipe.store.tables import Row, Tables, shard_of
from adpipe.store.vector_index import VectorIndex

_FIRST_DEPTH, _DEPTH_A_RESULT, _DEEPEST = 200, 10, 100_000  # candidates from each segment
_MOST_FROM_A_SCENE = {"picture": 1, "speech": 2, "screen": 1}
# A picture's best score, by the phrase's words: a sentence was more likely said than shown.
_SURE_PICTURE = (4, 12), (0.95, 0.65)
_CLEAR_S, _GLIMPSE = 3.0, 0.5  # a briefer shot is a glimpse, and worth less
_MEANING = (0.0, 0.3, 0.45, 0.6, 1.0), (0.0, 0.05, 0.35, 0.75, 0.85)  # from a cosine to a score


@dataclass(frozen=True, slots=True)
class Moment:
    """A shot or a passage. `matched` is "picture", "speech" or "screen"."""

    video_id: str
    start_s: float
    end_s: float
    score: float
    matched: str


class Phrase(NamedTuple):
    """With its vectors for each index, unless that is empty."""

    text: str
    pictured: Queries | None
    said: Meaning | None


class Ranker:
    """Over the tables as they were when it was made."""

    def __init__(
        self, tables: Tables, videos: Mapping[str, Row], pictures: VectorIndex, words: VectorIndex
    ) -> None:
        self._tables, self._videos = tables, videos
        self.pictures, self.words = pictures, words
        self._segments = cache(lambda n: tables.read_shard("segments", n, ["video_id", "start_s"]))

    def by_phrase(self, phrase: Phrase, limit: int) -> list[Moment]:
        words = plain_words(phrase.text)
        literal = literal_matches(self.words.text, words) * self.words.is_live
        surest = np.interp(len(phrase.text.split()), *_SURE_PICTURE)

        def candidates(depth: int) -> Iterator[Moment]:
            if phrase.pictured:
                rows = _nearest(self.pictures, phrase.pictured.vectors[0], depth)
                odds = phrase.pictured.log_odds(self.pictures.vectors(rows))[:, 0].astype(float)
                lengths_s = (self.pictures.end_s[rows] - self.pictures.start_s[rows]).clip(0.1)
                odds += _GLIMPSE * np.log(np.minimum(lengths_s / _CLEAR_S, 1))
                yield from self._shots(rows, surest * chance(odds), depth)
            if phrase.said is not None:
                yield from self._passages(phrase.said, literal, depth)
            yield from self._named.moments(words, depth)

        return self._spread(candidates, limit)

    def by_picture(self, vector: np.ndarray, limit: int, own: Moment | None = None) -> list[Moment]:
        def candidates(depth: int) -> Iterator[Moment]:
            rows = _nearest(self.pictures, vector, depth)
            return self._shots(rows, self.pictures.vectors(rows) @ vector, depth)

        return self._spread(candidates, limit, own)

    def by_moment(self, video_id: str, at_s: float, limit: int) -> list[Moment]:
        """The moment's own scene is left out."""
        if video_id not in self._videos:
            raise InputError(f"{self._tables.root}: has no video with the id {video_id}")
        rows = self.pictures.rows_of(video_id) if video_id in self.pictures else slice(0, 0)
        end_s = self.pictures.end_s[rows]
        if not len(end_s):
            raise InputError(f"{video_id}: these tables have no pictures of it")
        if not 0 <= at_s <= max(end_s[-1], self._videos[video_id]["duration_s"]):
            raise InputError(
                f"{video_id}: lasts {end_s[-1]:.1f} s, so it has no moment at {at_s} s"
            )
        row = rows.start + np.searchsorted(end_s[:-1], [at_s], "right")
        [own] = self._shots(row, np.ones(1), 1)
        return self.by_picture(self.pictures.vectors(row)[0], limit, own)

    def _shots(self, rows: np.ndarray, scores: np.ndarray, depth: int) -> Iterator[Moment]:
        """Of a long shot, the part around the frame that was embedded."""
        rows, scores = _best(rows, scores, depth)
        start_s, end_s = self.pictures.start_s[rows], self.pictures.end_s[rows]
        spare_s = (end_s - start_s - LONGEST_S).clip(0) / 2
        columns = (start_s + spare_s).tolist(), (end_s - spare_s).tolist(), scores.tolist()
        for found in zip(self.pictures.videos_of(rows), *columns, strict=True):
            yield Moment(*found, "picture")

    def _passages(self, said: Meaning, literal: np.ndarray, depth: int) -> Iterator[Moment]:
        exact, _ = _best(*(hits := np.flatnonzero(literal), literal[hits]), depth)
        rows = np.union1d(exact, _nearest(self.words, said.vector, depth))
        cosines = said.cosines(self.words.vectors(rows))
        scores = np.maximum(literal[rows], np.interp(cosines, *_MEANING)) + 0.01 * cosines
        rows, scores = _best(rows, scores, depth)
        for row, video_id, score in zip(rows, self.words.videos_of(rows), scores, strict=True):
            is_said = self.words.text[row].as_py().startswith(MARKS["speech"])
            span_s = float(self.words.start_s[row]), float(self.words.end_s[row])
            if is_said or literal[row]:
                yield Moment(video_id, *span_s, float(score), "speech" if is_said else "screen")

    @cached_property
    def _named(self) -> _Names:
        return _Names(self._tables, self._videos)

    def _spread(
        self, candidates: Callable[[int], Iterator[Moment]], limit: int, own: Moment | None = None
    ) -> list[Moment]:
        """The best, but few from any one scene. It looks deeper while those are too few."""
        depth, seen = max(_FIRST_DEPTH, _DEPTH_A_RESULT * limit), -1
        while True:
            ranked = sorted(candidates(depth), key=lambda m: (-m.score, m.video_id, m.start_s))
            chosen: dict[str, list[Moment]] = {}
            counts = Counter([(self._scene(own), own.matched)] if own else [])
            found = []
            for moment in ranked:
                kind, others = (
                    (self._scene(moment), moment.matched),
                    chosen.get(moment.video_id, []),
                )
                if counts[kind] < _MOST_FROM_A_SCENE[kind[1]] and not _overlaps(moment, others):
                    counts[kind] += 1
                    chosen[moment.video_id] = [*others, moment]
                    found.append(_rounded(moment))
                    if len(found) == limit:
                        return found
            if len(ranked) == seen or depth >= _DEEPEST:
                return found
            depth, seen = 8 * depth, len(ranked)

    def _scene(self, moment: Moment) -> tuple[str, int]:
        """Where the tables have no scenes, each half minute is one."""
        middle_s, starts_s = (moment.start_s + moment.end_s) / 2, self._starts_s(moment.video_id)
        number = np.searchsorted(starts_s, middle_s) if len(starts_s) else middle_s // LONGEST_S
        return moment.video_id, int(number)

    def _starts_s(self, video_id: str) -> np.ndarray:
        segments = self._segments(shard_of(video_id))
        own = segments["start_s"].filter(pc.equal(segments["video_id"], video_id))
        return as_array(own.combine_chunks())


class _Names:
    """What the tables name outright, with people's corrections: ads, and reviewed tags."""

    def __init__(self, tables: Tables, videos: Mapping[str, Row]) -> None:
        span = ["video_id", "start_s", "end_s"]
        ads = tables.read("promotions", [*span, *NAMED, "evidence", "selected"])
        self._tables = [
            (ads.filter(pc.field("selected") & pc.field(name).is_valid()), name) for name in NAMED
        ]
        for shard in {shard_of(name) for name, row in videos.items() if row["scenes_review_key"]}:
            tags = tables.read_shard("tags", shard, [*span, "tag", "reviewed"])
            self._tables.append((tags.filter(pc.field("reviewed")), "tag"))
        self._spellings: dict[str, set[str]] = {}
        for name in {
            n for table, column in self._tables for n in table[column].unique().to_pylist()
        }:
            self._spellings.setdefault(" ".join(plain_words(name)), set()).add(name)

    def moments(self, words: list[str], most: int) -> Iterator[Moment]:
        for spelling in sorted(self._spellings.get(" ".join(words), ())):
            for table, column in self._tables:
                for row in table.filter(pc.field(column) == spelling)[:most].to_pylist():
                    end_s = min(row["end_s"], row["start_s"] + LONGEST_S)
                    kinds = [kind for kind in MARKS if kind in row.get("evidence", ())]
                    score = 1.0 if column == "tag" else sureness(words) + 0.02
                    yield Moment(
                        row["video_id"], row["start_s"], end_s, score, [*kinds, "picture"][0]
                    )


def _nearest(index: VectorIndex, query: np.ndarray, depth: int) -> np.ndarray:
    return np.sort(index.candidates(query[None].astype(np.float32), depth, index.is_live)[1])


def _best(rows: np.ndarray, scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-scores, kind="stable")[:count]
    return rows[order], scores[order]


def _overlaps(moment: Moment, others: list[Moment]) -> bool:
    return any(moment.start_s < other.end_s and other.start_s < moment.end_s for other in others)


def _rounded(moment: Moment) -> Moment:
    start_s, score = round(moment.start_s, 3), round(min(max(moment.score, 0.0), 1.0), 4)
    end_s = min(round(moment.end_s, 3), start_s + LONGEST_S - 1e-3)
    return Moment(moment.video_id, start_s, round(end_s, 3), score, moment.matched)
