"""How one outcome changes a video's row in `videos`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from adpipe.stages.records import Outcome
from adpipe.store.schemas import SCHEMAS, TASK_TABLES


def video_row(
    outcome: Outcome, old: Mapping[str, Any] | None, now: datetime
) -> tuple[dict[str, Any], set[str]] | None:
    """The new row, and the tasks whose old rows must go. None leaves the video as it is."""
    entry, failure = outcome.entry, outcome.failure
    was_good = old is not None and old["status"] == "ok"
    if failure and (failure.kind == "changing" or (failure.kind == "passing" and was_good)):
        return None
    content_hash = outcome.sources.content_hash or (old["content_hash"] if old else None)
    row: dict[str, Any] = {**dict.fromkeys(SCHEMAS["videos"].names), "sponsor_status": "not_run"}
    stale = set()
    if old and old["content_hash"] == content_hash:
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
            row["sponsor_status"] = result.sponsor_status or row["sponsor_status"]
    return row, stale
