"""Runs across the catalog, after every video's prediction and before the last publishing.

TABLES/_overlays/<task>.json      what the task must remember of the rows that it has changed
TABLES/_overlays/_linked.json     the state of the tables that each task last linked
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from adpipe.errors import Damaged
from adpipe.inputs.entries import Entry
from adpipe.settings import Settings
from adpipe.stages.indexing import kept_up
from adpipe.stages.publish import Publisher, predicted_rows
from adpipe.store.formats import digest, read_document, write_document
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.store.overlap import together
from adpipe.store.tables import Row, Tables
from adpipe.store.vector_index import VectorIndex
from adpipe.tasks import all_tasks
from adpipe.tasks.linking import Linking
from adpipe.tasks.task import Task


def link(
    settings: Settings,
    tables: Tables,
    publisher: Publisher,
    entries: Sequence[Entry],
    files: CatalogIndex,
) -> None:
    """Lets each task change any video's rows. The stored predictions stay as they are."""
    record = tables.root / "_overlays/_linked.json"
    if not publisher.publish():
        linked, state = together(partial(_read, record), partial(_state, tables))
        if all(linked.get(task) == state for task in settings.models):
            return
    indexes = kept_up(tables, settings, publisher.videos, entries, files)
    # A task that is all link goes first, since the others may read its rows. The store cannot
    # restore those, so it also runs unasked where they were lost.
    lost = {table for table, _ in publisher.faults}
    for task in sorted(all_tasks(), key=lambda task: not task.needs_catalog):
        if task.name in settings.models or (task.needs_catalog and lost & task.tables.keys()):
            _link_task(task, settings, tables, publisher, indexes.pictures)
    doubts, state = together(settings.store.doubts, partial(_state, tables))
    if not doubts:  # or the next run has more to find
        write_document(record, dict.fromkeys(settings.models, state))


def _link_task(
    task: Task, settings: Settings, tables: Tables, publisher: Publisher, pictures: VectorIndex
) -> None:
    def basis(row: Row) -> list[str | None]:
        return [row["content_hash"], row[f"{task.name}_key"], row.get(f"{task.name}_review_key")]

    file = tables.root / f"_overlays/{task.name}.json"
    videos = {video_id: row for video_id, row in publisher.videos.items() if basis(row)[1]}
    before = _read(file).get("videos", {})
    overlay: dict[str, Any] = {}
    relabelled: dict[str, Any] = {}
    for video_id, (made_from, note) in before.items():
        if video_id in videos and made_from[0] == videos[video_id]["content_hash"]:
            (overlay if made_from == basis(videos[video_id]) else relabelled)[video_id] = note
    predicted = partial(predicted_rows, settings.store, task.name, videos)
    catalog = Linking(videos, tables.read, predicted, overlay, relabelled, pictures)
    for video_id, rows in list(task.link(settings, catalog)):
        publisher.replace_rows(video_id, task.name, rows)
    publisher.publish()  # first: a note may be lost, but must outlast the rows that it explains
    after = {video_id: [basis(videos[video_id]), note] for video_id, note in overlay.items()}
    if after != before:
        write_document(file, {"videos": after}, indent=None)


def _state(tables: Tables) -> str:
    stamps, *derived = together(
        tables.files, tables.index_folder.files, (tables.root / "_overlays").files
    )
    stamps |= {f.location: f.stamp for f in chain(*derived) if f.location.name[0] != "_"}
    return digest(sorted((file.parent.name, file.name, stamp) for file, stamp in stamps.items()))


def _read(file: Location) -> dict[str, Any]:
    with suppress(Damaged):  # the published rows then count as the videos' own
        return read_document(file) or {}
    return {}
