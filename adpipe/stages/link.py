"""Runs across the catalog, after every video's prediction and before the last publishing."""

from functools import partial

from adpipe.settings import Settings
from adpipe.stages.publish import Publisher, predicted_rows
from adpipe.tasks import get_task


def link(settings: Settings, publisher: Publisher) -> None:
    """Lets each task change any video's rows. The stored predictions stay as they are."""
    for task in map(get_task, settings.models):
        videos = {name: row for name, row in publisher.videos.items() if row[f"{task.name}_key"]}
        predicted = partial(predicted_rows, settings.store, task.name, videos)
        for video_id, rows in task.link(videos, predicted):
            publisher.replace_rows(video_id, task.name, rows)
