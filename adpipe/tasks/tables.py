"""The tables that the registered tasks make between them."""

import pyarrow as pa

from adpipe.store.location import Location
from adpipe.store.tables import Tables
from adpipe.tasks import all_tasks

_TEXT, _TIME = pa.string(), pa.timestamp("us", "UTC")


def open_tables(root: Location) -> Tables:
    tasks = all_tasks()
    schemas = {name: schema for task in tasks for name, schema in task.schemas.items()}
    task_tables = {task.name: tuple(task.tables) for task in tasks}
    return Tables(root, schemas | {"videos": videos_schema()}, task_tables)


def videos_schema() -> pa.Schema:
    """A manifest's other columns follow these, as text."""
    tasks = all_tasks()
    made_by = (("model", _TEXT), ("labelled_at", _TIME))
    return pa.schema(
        [
            *((name, _TEXT) for name in ("video_id", "uri", "status", "error", "warning")),
            ("duration_s", pa.float64()),
            ("width", pa.int32()),
            ("height", pa.int32()),
            ("has_audio", pa.bool_()),
            *((name, _TEXT) for task in tasks for name in task.statuses),
            *((f"{task.name}_{name}", kind) for task in tasks for name, kind in made_by),
            ("content_hash", _TEXT),
            # Hashes of what the rows were made from: planning compares them.
            *((f"{name}_key", _TEXT) for task in tasks for name in task.shown_features),
            *((f"{task.name}_{name}", _TEXT) for name in ("key", "licence") for task in tasks),
            ("adpipe_version", _TEXT),
            *((f"{task.name}_review_key", _TEXT) for task in tasks if task.corrector),
        ]
    )
