"""Keeps the tables' corrections, and puts them into whatever rows are about to be published.

A correction becomes rows when it is first applied, and those rows are kept: so no later model, and
no link, changes them. `videos.<task>_review_key` names the one that a video's rows hold.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import pyarrow.compute as pc

from adpipe.errors import Damaged, InputError
from adpipe.inputs.corrections import Review
from adpipe.inputs.video_truth import VideoTruth
from adpipe.inputs.vocabulary import same_tag_key
from adpipe.metrics.promotions import Ad
from adpipe.metrics.timeline import Scene, Span
from adpipe.settings import Settings
from adpipe.store.corrections import Correction, load_corrections, save_corrections
from adpipe.store.formats import digest
from adpipe.store.tables import Columns, Part, Row, Tables, shard_of
from adpipe.tasks import all_tasks
from adpipe.tasks.task import Corrector, Rows, as_columns, as_rows

Subject = tuple[str, str]  # a task and a video id

_LAPSED = "has lapsed, since the video's file is not the one that was reviewed"
_OVERRUN_S = 2.0  # marks are rough


class Corrections:
    def __init__(
        self, tables: Tables, settings: Settings, videos: Mapping[str, Row], lost: Collection[Part]
    ) -> None:
        """`videos` is the publisher's, and changes as the run goes. `lost` cannot be read."""
        self._tables, self._settings, self._videos = tables, settings, videos
        self._lost = lost
        self.tasks = [task.name for task in all_tasks() if task.corrector]
        self.faults: list[str] = []
        # Oldest first. A video has one for each content that was reviewed.
        self._kept: dict[Subject, list[Correction]] = defaultdict(list)
        self._given: set[Subject] = set()
        self._shown: dict[tuple[str, str, str], Rows] = {}  # by subject and content hash
        self._refused: dict[Subject, str] = {}
        try:
            kept = self._saved = load_corrections(tables.corrections_file)
        except (FileNotFoundError, Damaged) as error:
            kept, self._saved = list(self._from_tables()), []
            if isinstance(error, Damaged) or self.reviewed():
                self.faults.append(f"{tables.corrections_file}: damaged or missing")
        for correction in kept:
            self._kept[correction[:2]].append(correction)
        self._is_changed = self._must_write = bool(self.faults)

    def reviewed(self) -> list[Subject]:
        """Whose rows hold a correction."""
        rows = self._videos.items()
        return [(task, v) for task in self.tasks for v, row in rows if row[f"{task}_review_key"]]

    def take(self, reviews: Sequence[Review], withdraws: Callable[[Subject], bool]) -> None:
        """One that is given again stays as it is, so a file may be given every night."""
        given: dict[Subject, list[Correction]] = defaultdict(list)
        for review in reviews:
            subject, key = (review.task, review.video_id), _key(review.truth)
            same = (one for one in self._kept.get(subject, ()) if one.key == key)
            given[subject].append(next(same, None) or self._new(review, key))
        for subject in [*self._kept, *given.keys() - self._kept.keys()]:
            new = given.get(subject, [])
            old = [] if withdraws(subject) else self._kept[subject]
            # One that has been applied gives way only when its successor is.
            replaced = {None, *(one.content_hash for one in new)} if new else set()
            old = [one for one in old if one.is_rows or one.content_hash not in replaced]
            self._kept[subject] = [one for one in old if one not in new] + new
        self._given, self._is_changed = set(given), True
        waiting = (one for one, new in given.items() if not all(each.is_rows for each in new))
        for (task, video_id), rows in self._published(waiting, "selected"):
            self._shown[task, video_id, self._videos[video_id]["content_hash"]] = rows

    def outdated(self) -> list[Subject]:
        """Of this run's tasks: whose rows lack their correction, or hold one that has gone."""
        return [
            (task, video_id)
            for task in self._settings.models.keys() & self.tasks
            for video_id, row in self._videos.items()
            if row[f"{task}_key"] and self._current_key(task, row) != row[f"{task}_review_key"]
        ]

    def apply(
        self, task: str, row: Row, tables: dict[str, Columns]
    ) -> tuple[Row, dict[str, Columns]]:
        """A video's row in `videos`, and its rows of the task, as they are to be published."""
        if task not in self.tasks:
            return row, tables
        correction = self._current(task, row)
        if correction is None:
            return {**row, f"{task}_review_key": None}, tables
        corrector, predicted = self._correctors[task], as_rows(tables)
        if not correction.is_rows:
            self._make_rows(correction, row, predicted)
            return self.apply(task, row, tables)
        reviewed = defaultdict(list, json.loads(correction.content))
        merged = as_columns(corrector.merged(reviewed, predicted))
        marks = {f"{task}_review_key": correction.key, **corrector.statuses(row)}
        return {**row, **marks}, tables | merged

    def save(self, guard: Callable[[], None]) -> None:
        """Before the tables that rest on it."""
        kept = [one for ones in self._kept.values() for one in ones] if self._is_changed else None
        if kept is not None and (self._must_write or kept != self._saved):
            guard()
            save_corrections(self._tables.corrections_file, kept)
            self._saved = kept
        self._is_changed = self._must_write = False

    def unapplied(self) -> dict[Subject, str]:
        """Why. One that only waits for its video is named when it is given, and not again."""
        causes = {}
        for subject in (subject for subject, kept in self._kept.items() if kept):
            task, row = subject[0], self._videos.get(subject[1])
            current = row and self._current_key(task, row)
            if row and row["content_hash"] and not current:
                causes[subject] = _LAPSED
            elif subject in self._given and not (row and row[f"{task}_review_key"] == current):
                causes[subject] = self._why_waiting(task, row)
        return dict(sorted((causes | self._refused).items()))

    @cached_property
    def _correctors(self) -> dict[str, Corrector]:
        return {task.name: task.corrector(self._settings) for task in all_tasks() if task.corrector}

    def _current(self, task: str, row: Row) -> Correction | None:
        kept = reversed(self._kept.get((task, row["video_id"]), ()))
        return next((one for one in kept if one.content_hash in (row["content_hash"], None)), None)

    def _current_key(self, task: str, row: Row) -> str | None:
        return current.key if (current := self._current(task, row)) else None

    def _new(self, review: Review, key: str) -> Correction:
        truth, row = review.truth, self._videos.get(review.video_id)
        if row and truth.content_hash in (row["content_hash"], None) and (why := _past(truth, row)):
            raise InputError(f"{review.where}: in {review.video_id}, {why}")
        content = json.dumps([truth.scenes, truth.sponsors, truth.promotions])
        return Correction(review.task, review.video_id, truth.content_hash, key, False, content)

    def _make_rows(self, correction: Correction, row: Row, predicted: Rows) -> None:
        """It takes the place of any other for this content; or it is dropped, if it cannot fit."""
        subject, corrector = correction[:2], self._correctors[correction.task]
        self._kept[subject].remove(correction)
        self._is_changed, truth = True, _truth(correction.content)
        if why := _past(truth, row) or corrector.refusal(truth, predicted):
            self._refused[subject] = f"is dropped: {why}"
            return
        shown = self._shown.pop((*subject, row["content_hash"]), {})
        rows = corrector.reviewed(truth, _as_shown(predicted, shown), row["duration_s"])
        marked = {name: [{**one, "reviewed": True} for one in rows[name]] for name in rows}
        made = Correction(*subject, row["content_hash"], correction.key, True, json.dumps(marked))
        others = [one for one in self._kept[subject] if one.content_hash != made.content_hash]
        self._kept[subject] = [*others, made]

    def _why_waiting(self, task: str, row: Row | None) -> str:
        if row is None:
            return "waits, since the tables have no such video"
        if row["status"] != "ok":
            return "waits, since the video failed"
        if not row[f"{task}_key"] or task not in self._settings.models:
            return f"waits for a run that labels the video's {task}"
        return "waits for the next run, since the store has lost the model's rows"

    def _from_tables(self) -> Iterator[Correction]:
        """Those that have been applied can be read back."""
        for (task, video_id), rows in self._published(self.reviewed(), "reviewed"):
            row = self._videos[video_id]
            made_for = row["content_hash"], row[f"{task}_review_key"]
            yield Correction(task, video_id, *made_for, True, json.dumps(rows))

    def _published(self, subjects: Iterable[Subject], flag: str) -> Iterator[tuple[Subject, Rows]]:
        """Their rows for which the column `flag` is true, unless some cannot be read."""
        by_part = defaultdict(list)
        for task, video_id in (one for one in subjects if one[1] in self._videos):
            by_part[task, shard_of(video_id)].append(video_id)
        for (task, shard), video_ids in by_part.items():
            names = self._tables.task_tables[task]
            if any((name, shard) in self._lost for name in names):
                continue
            found: dict[str, Rows] = {video_id: defaultdict(list) for video_id in video_ids}
            wanted = pc.field(flag) & pc.field("video_id").isin(video_ids)
            for name in (name for name in names if flag in self._tables.schemas[name].names):
                for one in self._tables.read_shard(name, shard).filter(wanted).to_pylist():
                    found[one.pop("video_id")][name].append(one)
            yield from (((task, video_id), rows) for video_id, rows in found.items())


def _as_shown(predicted: Rows, selected: Rows) -> Rows:
    """A person corrects the published answer, which a link may have changed from the model's."""
    shown = defaultdict(list, predicted)
    for name, rows in selected.items():
        shown[name] = rows + [row | {"selected": False} for row in shown[name]]
    return shown


def _key(truth: VideoTruth) -> str:
    """Whatever the vocabulary's spellings."""
    scenes = [(*scene[:2], sorted(map(same_tag_key, scene.tags))) for scene in truth.scenes]
    return digest(scenes, truth.sponsors, truth.promotions, truth.content_hash)


def _truth(content: str) -> VideoTruth:
    scenes, sponsors, ads = json.loads(content)
    return VideoTruth(
        tuple(Scene(start_s, end_s, tuple(tags)) for start_s, end_s, tags in scenes),
        tuple(Span(*span) for span in sponsors),
        promotions=None if ads is None else tuple(Ad(*ad) for ad in ads),
    )


def _past(truth: VideoTruth, row: Row) -> str | None:
    for start_s, end_s, *_ in (*truth.spans, *(truth.promotions or ())):
        if row["duration_s"] and (start_s + end_s) / 2 > row["duration_s"] + _OVERRUN_S:
            end = f"the video's end at {row['duration_s']:g} s"
            return f"{start_s:g} to {end_s:g} lies past {end}; times must be in seconds"
    return None
