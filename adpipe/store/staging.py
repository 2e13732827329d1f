"""Replaces several table files so that a killed run's replacement can be finished by the next.

The new files are written aside, then a mark lists them, then each is put in its place.
"""

from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from adpipe.errors import Damaged
from adpipe.store.formats import read_document, write_document
from adpipe.store.location import TEMPORARY_SUFFIX, Location
from adpipe.store.tables import Tables


class Staging:
    """`guard` is called before every write, and raises if the run has lost its claim."""

    def __init__(self, tables: Tables, guard: Callable[[], None]) -> None:
        self._tables, self._guard = tables, guard
        self._mark = tables.publishing_marker
        self._folder = tables.root / "_staged"

    def replace(self, files: Iterable[tuple[str, int, pa.Table]]) -> None:
        """Takes (table, shard, rows), one at a time."""
        staged = []
        for table, shard, rows in files:
            sink = pa.BufferOutputStream()
            pq.write_table(rows.sort_by("video_id"), sink, compression="zstd")
            self._guard()
            self._staged(table, shard).write(sink.getvalue().to_pybytes())
            staged.append((table, shard))
        if staged:
            self._guard()
            self._tables.completion_marker.remove()
            write_document(self._mark, {"files": staged})
            self.finish()

    def finish(self) -> None:
        """Completes the marked replacement, if there is one, and clears what killed runs left."""
        try:
            mark = read_document(self._mark)
        except Damaged:  # `videos` goes last, so whatever did not arrive is planned again
            mark = {"files": []}
        if mark:
            for table, shard in mark["files"]:
                self._guard()
                try:
                    self._tables.file(table, shard).write(self._staged(table, shard).read())
                except FileNotFoundError:  # a missing file is published again; a stale one is not
                    self._tables.file(table, shard).remove()
            self._guard()
            self._mark.remove()
        unfinished = [file for file in self._tables.files() if file.url.endswith(TEMPORARY_SUFFIX)]
        if leftovers := [*unfinished, *(file.location for file in self._folder.files())]:
            self._guard()
            for file in leftovers:
                file.remove()
            self._folder.remove_if_empty()

    def _staged(self, table: str, shard: int) -> Location:
        return self._folder / f"{table}-{shard}"
