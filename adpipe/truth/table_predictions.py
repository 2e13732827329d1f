"""Predictions from a folder of tables: adpipe's own, or a copy that another tool has rewritten."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adpipe.errors import InputError
from adpipe.metrics.scenes import SceneGuesses
from adpipe.metrics.timeline import Spans
from adpipe.store.location import Location
from adpipe.store.rows import Sponsor
from adpipe.store.schemas import SCHEMAS
from adpipe.store.tables import Tables
from adpipe.truth.predictions import ScenePredictions, SponsorPredictions
from adpipe.truth.text_files import read_parquet

_SPAN = ["video_id", "start_s", "end_s"]


class LabelledVideo(NamedTuple):
    duration_s: float | None = None
    content_hash: str | None = None
    model: str | None = None


def labelled_videos(tables: Location, task: str) -> dict[str, LabelledVideo]:
    """By id, the videos that have the task's rows, or that it was run on and found none."""
    if Tables(tables).remembered():
        Tables(tables).require_whole()
    parts = _parts(tables, "segments" if task == "scenes" else "sponsors", ["video_id"])
    with_rows = [str(name) for part in parts for name in part["video_id"].unique().to_pylist()]
    videos = dict.fromkeys(with_rows, LabelledVideo())
    facts = ["status", "sponsor_status", "duration_s", "content_hash", f"{task}_model"]
    listed = list(_parts(tables, "videos", ["video_id"], optional=facts))
    if not listed and not videos:
        raise InputError(f"{tables}: no such file, and no tables; `adpipe label` writes them")
    for row in (row for part in listed for row in part.to_pylist()):
        name, model = str(row["video_id"]), row.get(f"{task}_model")
        ran = row.get("sponsor_status", "not_run") != "not_run" if task == "sponsors" else model
        if name in videos or (ran and row.get("status") != "failed"):
            videos[name] = LabelledVideo(row.get("duration_s"), row.get("content_hash"), model)
    return videos


def table_scenes(
    tables: Location, video_ids: Sequence[str], *, selected_only: bool = False
) -> ScenePredictions:
    """Other videos' rows are dropped file by file, so they take no memory."""
    wanted = pc.field("video_id").isin(pa.array(video_ids, pa.string()))
    segments = _read(tables, "segments", _SPAN, wanted)
    wanted = wanted & pc.field("selected") if selected_only else wanted
    tagged = _read(tables, "tags", [*_SPAN, "tag", "score", "selected"], wanted)
    ids = {video_id: number for number, video_id in enumerate(video_ids)}
    tags: dict[str, int] = {}

    def spans(table: pa.Table) -> Spans:
        video = _numbered(table["video_id"], ids)
        return Spans(video, table["start_s"].to_numpy(), table["end_s"].to_numpy())

    verdict = tagged["score"].to_numpy(), tagged["selected"].to_numpy()
    guesses = SceneGuesses(spans(segments), spans(tagged), _numbered(tagged["tag"], tags), *verdict)
    return ScenePredictions(list(ids), list(tags), guesses)


def table_sponsors(tables: Location, videos: dict[str, LabelledVideo]) -> SponsorPredictions:
    table = _read(tables, "sponsors", [*_SPAN, "score", "selected"], pc.scalar(True))
    rows: dict[str, list[Sponsor]] = {video_id: [] for video_id in videos}
    for video_id, *row in zip(*(column.to_pylist() for column in table.columns), strict=True):
        rows.setdefault(video_id, []).append(Sponsor(*row))
    durations_s = {name: video.duration_s for name, video in videos.items() if video.duration_s}
    return SponsorPredictions(rows, durations_s)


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


def _read(tables: Location, name: str, columns: list[str], wanted: pc.Expression) -> pa.Table:
    schema = pa.schema(SCHEMAS[name].field(column) for column in columns)
    try:
        parts = [
            part.select(columns).cast(schema).filter(wanted)
            for part in _parts(tables, name, columns)
        ]
    except pa.ArrowException as error:
        raise InputError(f"{tables / name}: {error}") from None
    if not parts:
        raise InputError(f"{tables}: has no table {name!r}; `adpipe label` writes the tables")
    table = pa.concat_tables(parts)
    if any(column.null_count for column in table.columns):
        raise InputError(f"{tables / name}: has empty cells in {', '.join(columns)}")
    return table


def _numbered(column: pa.ChunkedArray, numbers: dict[str, int]) -> np.ndarray:
    """Each row's number in `numbers`, which grows by the values that it lacks."""
    encoded = column.dictionary_encode().combine_chunks()
    new = [numbers.setdefault(value, len(numbers)) for value in encoded.dictionary.to_pylist()]
    return np.array(new, dtype=np.int64)[encoded.indices.to_numpy()]
