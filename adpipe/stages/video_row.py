"""How one outcome changes a video's row in `videos`. That row accounts for all of its others."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from adpipe import __version__
from adpipe.catalog import Entry
from adpipe.stages.records import Failure, Outcome
from adpipe.store.schemas import SCHEMAS, TASK_TABLES

Row = Mapping[str, Any]

# Begins the last part of a warning, which says why rows are there that this run would not write.
_KEPT = "earlier rows are kept: "
_OWN_COLUMNS = frozenset(SCHEMAS["videos"].names)
_BLANK = {**dict.fromkeys(SCHEMAS["videos"].names), "sponsor_status": "not_run"}


def video_row(outcome: Outcome, old: Row | None, now: datetime) -> tuple[Row | None, set[str]]:
    """The new row, and the tasks whose old rows must go."""
    entry, failure = outcome.entry, outcome.failure
    if failure and failure.kind == "changing":
        return old, set()
    own = outcome.sources.primary(entry)
    content_hash = own.content_hash if own else old["content_hash"] if old else None
    is_same = old is not None and old["content_hash"] == content_hash
    if failure and old and old["status"] == "ok" and (is_same or failure.kind != "lasting"):
        return _noted(old, failure.cause), set()

    row: dict[str, Any] = {**_BLANK, "adpipe_version": None if outcome.is_older else __version__}
    stale = set()
    if old and is_same and not failure:
        row |= {name: old[name] for name in row}
    elif old:
        stale = set(TASK_TABLES)
    row |= {**entry.columns, **outcome.facts, "video_id": entry.video_id, "uri": entry.uri}
    row["content_hash"] = content_hash
    row["status"], row["error"] = ("failed", failure.cause) if failure else ("ok", None)
    for task, result in outcome.results.items():
        if row[f"{task}_key"] != result.key:
            stale.add(task)
            row[f"{task}_key"] = result.key
            if task == "sponsors" or row["width"]:  # a sound file has no scenes
                row[f"{task}_model"], row[f"{task}_labelled_at"] = result.model, now
                row[f"{task}_licence"] = result.licence or None
            row["sponsor_status"] = result.sponsor_status or row["sponsor_status"]
            row["shots_key"] = result.shots_key or row["shots_key"]
    if not outcome.is_older and outcome.results.keys() >= set(tasks_in(row)):
        row["adpipe_version"] = __version__
    return _noted(row, _why_kept(row, entry)), stale


def without_tasks(row: Row, tasks: Iterable[str]) -> Row:
    own = {"scenes": "shots_key", "sponsors": "sponsor_status"}
    kinds = ("model", "licence", "labelled_at", "key")
    names = [name for task in tasks for name in (own[task], *(f"{task}_{k}" for k in kinds))]
    return {**row, **{name: _BLANK[name] for name in names}}


def tasks_in(row: Row) -> list[str]:
    return [task for task in TASK_TABLES if row[f"{task}_key"]]


def unasked_tasks(row: Row, entry: Entry) -> list[str]:
    """Those that have rows, though the manifest no longer lists them for this video."""
    return [task for task in tasks_in(row) if task not in entry.tasks] if entry.tasks else []


def is_older(row: Row) -> bool:
    return row["status"] == "ok" and row["adpipe_version"] != __version__


def describes(row: Row, entry: Entry, failure: Failure | None) -> bool:
    """Whether the row already says all that the listing does."""
    note = (row["warning"] or "").partition(_KEPT)[2]
    if failure and row["status"] == "ok":
        return note == failure.cause
    names = (row.keys() - _OWN_COLUMNS) | entry.columns.keys()
    return (
        (row["error"], note) == (failure and failure.cause, _why_kept(row, entry))
        and row["uri"] == entry.uri
        and all(row.get(name) == entry.columns.get(name) for name in names)
    )


def _why_kept(row: Row, entry: Entry) -> str:
    tasks = " and ".join(unasked_tasks(row, entry))
    return tasks and f"the manifest no longer asks for {tasks} (--prune drops them)"


def _noted(row: Row, why_kept: str) -> Row:
    own = (row["warning"] or "").partition(_KEPT)[0].removesuffix("; ")
    return {**row, "warning": "; ".join(filter(None, [own, why_kept and _KEPT + why_kept])) or None}
