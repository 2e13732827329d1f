"""What a task declares, and the tables that follow from it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import pyarrow as pa

from adpipe.inputs.video_truth import VideoTruth
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.models import ModelFolder, starter_model
from adpipe.store.tables import Columns, Row
from adpipe.tasks.linking import Linking

# Takes one video's features by name, and gives an instance of its task's `answer`.
Labeller = Callable[[Mapping[str, FeatureRows]], Any]

Rows = dict[str, list[dict[str, Any]]]  # one video's, by table; a table that it lacks is empty

ROUNDED_S = 0.00051  # the report rounds a correction's times to milliseconds
_COLUMN_TYPES = {str: pa.string(), int: pa.int32(), float: pa.float64(), bool: pa.bool_()}


class Inputs(NamedTuple):
    """All that a task's rows depend on, besides its model. Planning asks every night."""

    features: tuple[str, ...]  # their upstreams and `probe` come too
    optional_features: tuple[str, ...] = ()  # never extracted for it, but used where stored
    chosen: Sequence[Any] = ()  # by the user, as JSON values: a change relabels every video
    shipped: Any = None  # with adpipe, likewise: a change waits for `--redo`
    uncaptioned_features: tuple[str, ...] = ()  # needed without captions, and optional with them
    captioned_features: tuple[str, ...] = ()  # optional ones that are made where there are captions


@dataclass
class Corrector(ABC):
    """How a task's truth becomes its rows. `predicted` are the rows that it would else have."""

    settings: Settings

    def refusal(self, truth: VideoTruth, predicted: Rows) -> str | None:
        """Why the truth cannot be this video's."""
        return None

    @abstractmethod
    def reviewed(self, truth: VideoTruth, predicted: Rows, duration_s: float | None) -> Rows:
        """The person's rows, given those that they were shown. It is asked once."""

    @abstractmethod
    def merged(self, reviewed: Rows, predicted: Rows) -> Rows:
        """The tables that the review changes: its rows, and the candidates that stay."""

    def statuses(self, video: Row) -> dict[str, Any]:
        """Those that a review changes in a row of `videos`."""
        return {}


class Task(ABC):
    """Building one imports no runtime and reads no weights.

    `answer` is a dataclass of all that the task says of one video. A field of type `list[Row]` is
    a table, whose columns are `video_id`, the fields of `Row` and `reviewed`. Any other is a
    status: a column of `videos`, which has the field's default until the task has run.
    """

    name: str
    answer: type
    needs_picture = False
    needs_catalog = False  # all of its rows come from `link`
    shown_features: tuple[str, ...] = ()  # `videos` names each one's key, for outputs to find it
    corrector: type[Corrector] | None = None  # if its rows can be corrected

    @abstractmethod
    def inputs(self, settings: Settings) -> Inputs: ...

    @abstractmethod
    def labeller(self, settings: Settings, device: Device) -> Labeller:
        """Called once a worker."""

    def link(
        self, settings: Settings, catalog: Linking
    ) -> Iterable[tuple[str, dict[str, Columns]]]:
        """The rows that only the whole catalog can tell, by video, in place of the predicted."""
        return ()

    def starter(self) -> ModelFolder | None:
        """The model in the package. A task without one needs no model."""
        return starter_model(self.name)

    def model(self, settings: Settings) -> ModelFolder:
        model = settings.models[self.name]
        assert model, "a task that has a starter always has a model"
        return model

    @cached_property
    def tables(self) -> dict[str, type]:
        """Each one's row type."""
        hints = get_type_hints(self.answer).items()
        return {name: get_args(hint)[0] for name, hint in hints if get_origin(hint) is list}

    @cached_property
    def statuses(self) -> dict[str, Any]:
        """Each one's value where the task has not run."""
        return {f.name: f.default for f in fields(self.answer) if f.name not in self.tables}

    @cached_property
    def schemas(self) -> dict[str, pa.Schema]:
        def schema(row_type: type) -> pa.Schema:
            hints = {"video_id": str, **get_type_hints(row_type), "reviewed": bool}
            return pa.schema((name, _column_type(hint)) for name, hint in hints.items())

        return {name: schema(row_type) for name, row_type in self.tables.items()}

    def as_json(self, answer: Any) -> dict[str, Any]:
        """An answer as the store keeps it: `tables` by column, and the statuses."""
        tables = {name: _columns(getattr(answer, name)) for name in self.tables}
        return {"tables": tables} | {name: getattr(answer, name) for name in self.statuses}


def as_rows(tables: Mapping[str, Columns]) -> Rows:
    rows: Rows = defaultdict(list)
    for name, columns in tables.items():
        rows[name] = [
            dict(zip(columns, v, strict=True)) for v in zip(*columns.values(), strict=True)
        ]
    return rows


def as_columns(tables: Rows) -> dict[str, Columns]:
    return {
        name: {column: [row.get(column) for row in rows] for column in set().union(*rows)}
        for name, rows in tables.items()
    }


def _column_type(hint: Any) -> pa.DataType:
    if get_origin(hint) is list:
        return pa.list_(pa.field("element", _column_type(get_args(hint)[0])))  # as Parquet has it
    return _COLUMN_TYPES[(get_args(hint) or [hint])[0]]  # of `str | None`, the first


def _columns(rows: list[Any]) -> Columns:
    names = [column.name for column in fields(rows[0])] if rows else []
    return {name: [getattr(row, name) for row in rows] for name in names}
