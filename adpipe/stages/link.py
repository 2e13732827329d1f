"""Runs across the catalog, after every video's prediction and before the last publishing.

TABLES/_overlays/<task>.json      what the task must remember of the rows that it has changed
"""

from contextlib import suppress
from functools import partial

from adpipe.errors import Damaged
from adpipe.settings import Settings
from adpipe.stages.publish import Publisher, predicted_rows
from adpipe.store.formats import read_document, write_document
from adpipe.store.tables import Tables
from adpipe.tasks import get_task
from adpipe.tasks.linking import Linking


def link(settings: Settings, tables: Tables, publisher: Publisher) -> None:
    """Lets each task change any video's rows. The stored predictions stay as they are."""
    publisher.publish()
    if tables.completion_marker.stat():  # nothing has been published since the last run ended
        return
    for task in map(get_task, settings.models):
        key, file = f"{task.name}_key", tables.root / f"_overlays/{task.name}.json"
        videos = {video_id: row for video_id, row in publisher.videos.items() if row[key]}
        basis = "content_hash", key, f"{task.name}_review_key"
        made_from = {v: " ".join(filter(None, map(row.get, basis))) for v, row in videos.items()}
        before = {}
        with suppress(Damaged):  # the published rows then count as the videos' own
            before = (read_document(file) or {}).get("videos", {})
        overlay = {v: note for v, (made, note) in before.items() if made_from.get(v) == made}
        predicted = partial(predicted_rows, settings.store, task.name, videos)
        catalog = Linking(videos, tables.read, predicted, overlay)
        for video_id, rows in list(task.link(settings, catalog)):
            publisher.replace_rows(video_id, task.name, rows)
        after = {video_id: [made_from[video_id], note] for video_id, note in overlay.items()}
        if after != before:
            write_document(file, {"videos": after})
