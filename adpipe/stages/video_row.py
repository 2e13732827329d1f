"""How one outcome changes a video's row in `videos`. That row accounts for all of its others."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any

from adpipe.inputs.entries import Entry
from adpipe.releases import __version__
from adpipe.stages.records import Failure, Outcome
from adpipe.store.tables import Row
from adpipe.tasks import TASKS, all_tasks, get_task
from adpipe.tasks.tables import videos_schema

# Begins the last part of a warning, which says why rows are there that this run would not write.
_KEPT = "earlier rows are kept: "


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

    row: dict[str, Any] = {
        **_blank(*TASKS),
        "adpipe_version": None if outcome.is_older else __version__,
    }
    stale = set()
    if old and is_same and not failure:
        row |= {name: old[name] for name in row}
    elif old:
        stale = set(TASKS)
    row |= {**entry.columns, **outcome.facts, "video_id": entry.video_id, "uri": entry.uri}
    row["content_hash"] = content_hash
    row["status"], row["error"] = ("failed", failure.cause) if failure else ("ok", None)
    for task, result in outcome.results.items():
        if row[f"{task}_key"] != result.key:
            stale.add(task)
            row[f"{task}_key"] = result.key
            row |= result.columns
            if row["width"] or not get_task(task).needs_picture:
                row[f"{task}_model"], row[f"{task}_labelled_at"] = result.model, now
                row[f"{task}_licence"] = result.licence
    if not outcome.is_older and outcome.results.keys() >= set(tasks_in(row)):
        row["adpipe_version"] = __version__
    return _noted(row, _why_kept(row, entry)), stale


def without_tasks(row: Row, tasks: Iterable[str]) -> Row:
    names = []
    for task in map(get_task, tasks):
        names += [f"{task.name}_{kind}" for kind in ("model", "licence", "labelled_at", "key")]
        names += [*task.statuses, *(f"{feature}_key" for feature in task.shown_features)]
        names += [f"{task.name}_review_key"] if task.corrector else []
    return {**row, **{name: _blank(*TASKS)[name] for name in names}}


def tasks_in(row: Row) -> list[str]:
    return [task for task in TASKS if row[f"{task}_key"]]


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
    names = (row.keys() - _blank(*TASKS).keys()) | entry.columns.keys()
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


@cache
def _blank(*registered: str) -> Row:
    statuses = {name: value for task in all_tasks() for name, value in task.statuses.items()}
    return dict.fromkeys(videos_schema().names) | statuses
