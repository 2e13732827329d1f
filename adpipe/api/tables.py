"""`adpipe.Tables`: a folder of tables, for a program or a notebook to read."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pyarrow as pa

from adpipe.errors import InputError
from adpipe.outputs.search import Moment
from adpipe.pipelines.search import Search
from adpipe.privacy import environment, quiet_settings
from adpipe.store.location import Location
from adpipe.tasks.tables import open_tables


class Tables:
    """The tables that `adpipe label` wrote at `path`, on disk or on S3.

    Each call reads them as they then are. `summary` is what `label_catalog` says of its run.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, summary: Mapping[str, Any] | None = None
    ) -> None:
        self._tables = open_tables(Location.of(path))
        self.summary = dict(summary or {})
        if summary is None:  # a dry run has written none
            self._tables.require()

    def __repr__(self) -> str:
        return f"Tables({self.path!r})"

    @property
    def path(self) -> str:
        return str(self._tables.root)

    @property
    def names(self) -> list[str]:
        return sorted(self._tables.schemas)

    def table(self, name: str) -> pa.Table:
        """All of its rows, by video and then by time. Filter on `selected`, where there is one."""
        if name not in self.names:
            raise InputError(f"unknown table {name!r}; choose from {', '.join(self.names)}")
        self._tables.require_whole()
        return self._tables.read(name).sort_by("video_id")

    def search(
        self,
        phrase: str | None = None,
        *,
        image: str | os.PathLike[str] | None = None,
        like: str | None = None,
        limit: int = 10,
    ) -> list[Moment]:
        """Moments, best first, by a phrase, a picture's file, or a moment (`"id@seconds"`)."""
        with environment(quiet_settings()):
            return self._search(phrase, None if image is None else Location.of(image), like, limit)

    def embeddings(self) -> pa.Table:
        """A row a shot, with its SigLIP2 vector: 768 float16 numbers, of length 1."""
        return self._search.embeddings()

    @cached_property
    def _search(self) -> Search:
        return Search(self._tables)
