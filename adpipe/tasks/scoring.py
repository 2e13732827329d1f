"""Tasks that have truth: how their answers are scored, in tables, in files and in training."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from adpipe.errors import InputError, some_of
from adpipe.inputs.matching import match_truth
from adpipe.inputs.sponsorblock import LEAST_VOTES
from adpipe.inputs.text_files import read_parquet
from adpipe.inputs.video_truth import Truth, TruthSource, VideoTruth
from adpipe.lazy import resolve
from adpipe.metrics.agreement import Marked
from adpipe.store.location import Location
from adpipe.store.tables import Row
from adpipe.tasks import EVALUATIONS, all_tasks
from adpipe.tasks.tables import open_tables
from adpipe.tasks.task import Task

SPAN = ["video_id", "start_s", "end_s"]


class Scores(Protocol):
    def headline(self) -> Mapping[str, float | None]: ...

    def details(self) -> dict[str, Any]:
        """Further keys of `evaluate --json`."""

    def breakdown(self) -> tuple[Sequence[str], Sequence[Sequence[object]]]:
        """The headings and rows of a table that shows where the faults lie."""


class LabelledVideo(NamedTuple):
    duration_s: float | None = None
    content_hash: str | None = None
    model: str | None = None
    review_key: str | None = None


Labelled = dict[str, LabelledVideo]  # by video id


class Answered(NamedTuple):
    """A model's own output for a video with truth, as training has it."""

    truth: VideoTruth
    prediction: Any
    duration_s: float


@dataclass(frozen=True)
class Evaluation:
    task: str
    scores: Scores
    scored: tuple[str, ...]
    missing: tuple[str, ...]  # scored as missed: in the truth, with no prediction
    predicted_count: int
    unpredicted_tags: tuple[str, ...] = ()  # in the truth, and in no prediction
    trained_on: tuple[str, ...] = ()  # scored, though the model learned from them
    reviewed: tuple[str, ...] = ()  # scored, though their rows are a person's

    @property
    def videos(self) -> int:
        return len(self.scored)

    def as_json(self) -> dict[str, Any]:
        counts = {
            "videos": self.videos,
            "missing_videos": len(self.missing),
            "videos_without_truth": self.predicted_count - self.videos + len(self.missing),
            "trained_on_videos": len(self.trained_on),
            "reviewed_videos": len(self.reviewed),
        }
        return {**self.scores.headline(), **counts, **self.scores.details()}

    def warnings(self) -> list[str]:
        of_videos = f"of {self.videos} videos"
        causes = (
            (f"{of_videos} have no prediction, and count as missed", self.missing),
            (f"{of_videos} were trained on, so the scores are too high", self.trained_on),
            (f"{of_videos} were corrected, so the scores are not the model's", self.reviewed),
            ("of the truth's tags are in no prediction, and score 0", self.unpredicted_tags),
        )
        return [f"{len(names)} {cause}: {some_of(names)}" for cause, names in causes if names]


class ScoredTask(Task):
    """Tables are read as they stand, so a copy that another tool has rewritten will do."""

    main_table: str  # a video with rows there has been labelled

    @abstractmethod
    def score(
        self,
        truth_file: TruthSource,
        source: Location,
        labelled: Labelled | None,
        tags: Location | None,
        min_votes: int,
    ) -> Evaluation:
        """`source` is a folder of tables with these `labelled` videos, or else a file."""

    @abstractmethod
    def training_truth(
        self,
        truth_file: TruthSource,
        video_ids: Collection[str],
        tags: Location | None,
        min_votes: int,
        has_initial_model: bool,
    ) -> Truth:
        """Raises InputError if there is nothing in it to learn."""

    @abstractmethod
    def measure(self, predicted: Mapping[str, Answered], tags: Sequence[str]) -> dict[str, Any]:
        """The figures of `evaluate --json` that a model's card keeps."""

    @abstractmethod
    def compare(
        self, old: Location, new: Location, video_ids: list[str]
    ) -> tuple[dict[str, Marked], float | None]:
        """For each thing that is selected, its seconds in both; and how far boundaries agree."""

    def has_run(self, row: Row) -> bool:
        return bool(row.get(f"{self.name}_model"))

    def evaluate(
        self,
        truth_file: TruthSource,
        source: Location,
        tags: Location | None = None,
        min_votes: int = LEAST_VOTES,
    ) -> Evaluation:
        """`source` is a folder of tables or a file. Without `tags`, the truth's tags count."""
        labelled = None if source.stat() else self.labelled_videos(source)
        if labelled == {}:
            raise InputError(f"{source}: no video is labelled for {self.name}; see `adpipe status`")
        evaluation = self.score(truth_file, source, labelled, tags, min_votes)
        tables = open_tables(source)
        model = tables.model(self.name) if labelled and tables.remembered() else None
        learned = set(model.card.trained_on if model else ())
        scored = sorted((labelled or {}).keys() & evaluation.scored)
        videos = [(name, (labelled or {})[name]) for name in scored]
        return replace(
            evaluation,
            trained_on=tuple(name for name, video in videos if video.content_hash in learned),
            reviewed=tuple(name for name, video in videos if video.review_key),
        )

    def labelled_videos(self, tables: Location) -> Labelled:
        """Those that have the task's rows, or that it was run on and found none."""
        if open_tables(tables).remembered():
            open_tables(tables).require_whole()
        parts = _parts(tables, self.main_table, ["video_id"])
        with_rows = [str(name) for part in parts for name in part["video_id"].unique().to_pylist()]
        videos = dict.fromkeys(with_rows, LabelledVideo())
        facts = ["duration_s", "content_hash", f"{self.name}_model", f"{self.name}_review_key"]
        listed = list(_parts(tables, "videos", ["video_id"], ["status", *self.statuses, *facts]))
        if not listed and not videos:
            raise InputError(f"{tables}: no such file, and no tables; `adpipe label` writes them")
        for row in (row for part in listed for row in part.to_pylist()):
            name = str(row["video_id"])
            if name in videos or (self.has_run(row) and row.get("status") != "failed"):
                videos[name] = LabelledVideo(*map(row.get, facts))
        return videos

    def read(
        self,
        tables: Location,
        name: str,
        columns: list[str],
        wanted: pc.Expression,
        may_be_null: Collection[str] = (),
    ) -> pa.Table:
        """Unwanted rows are dropped file by file, so they take no memory."""
        schema = pa.schema(self.schemas[name].field(column) for column in columns)
        try:
            found = _parts(tables, name, columns)
            parts = [part.select(columns).cast(schema).filter(wanted) for part in found]
        except pa.ArrowException as error:
            raise InputError(f"{tables / name}: {error}") from None
        if not parts:
            raise InputError(f"{tables}: has no table {name!r}; `adpipe label` writes the tables")
        table = pa.concat_tables(parts)
        filled = [column for column in columns if column not in may_be_null]
        if any(table[column].null_count for column in filled):
            raise InputError(f"{tables / name}: has empty cells in {', '.join(filled)}")
        return table


def scored_tasks() -> dict[str, ScoredTask]:
    return {task.name: task for task in all_tasks() if isinstance(task, ScoredTask)}


def scored_task(name: str) -> ScoredTask:
    if name in EVALUATIONS:
        return resolve(EVALUATIONS[name])
    if name not in (tasks := scored_tasks()):
        raise InputError(f"{name} has no truth to score against; choose from {', '.join(tasks)}")
    return tasks[name]


def paired(
    truth: Truth, video_ids: Collection[str]
) -> tuple[dict[str, VideoTruth], tuple[str, ...]]:
    """The truth by predicted id, or else by its own name; and the names with no prediction."""
    if not video_ids and not truth.is_dump:
        return truth.videos, tuple(truth.videos)
    matched = match_truth(truth, video_ids)
    missing = () if truth.is_dump else matched.unmatched
    return matched.videos | {name: truth.videos[name] for name in missing}, missing


def _parts(
    tables: Location, name: str, columns: list[str], optional: Sequence[str] = ()
) -> Iterator[pa.Table]:
    files = sorted((file.location for file in (tables / name).files()), key=str)
    for file in files:
        if file.name.endswith(".parquet") and not file.name.startswith((".", "_")):
            part = read_parquet(file, [*columns, *optional])
            for column in set(columns).difference(part.column_names):
                raise InputError(f"{file}: has no column {column!r}")
            yield part
