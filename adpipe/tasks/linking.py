"""What a task is given to change rows in the light of the whole catalog."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from adpipe.store.tables import Columns, Row
from adpipe.store.vector_index import VectorIndex


class Linking(NamedTuple):
    """A catalog's published rows, as one task sees them."""

    videos: Mapping[str, Row]  # those that have the task's rows
    read: Callable[[str, Sequence[str]], pa.Table]  # some columns of a table
    predicted: Callable[[str], dict[str, Columns] | None]  # a video's own rows; None if lost
    overlay: dict[str, Any]  # JSON by video, for the task to keep up; it goes with the prediction
    relabelled: Mapping[str, Any]  # the notes that have just gone, of files that did not change
    pictures: VectorIndex  # every shot's `siglip` vector


def shortest_first(video: Row) -> tuple[float, str]:
    return video["duration_s"] or 0, video["video_id"]
