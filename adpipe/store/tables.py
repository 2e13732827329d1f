"""A folder of tables, as its readers see it.

A video's rows are in the file with the same number in every table, so a reader or a writer can
take one sixteenth of a catalog at a time.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from adpipe.errors import InputError
from adpipe.store.features import FeatureRef, FeatureStore
from adpipe.store.formats import read_document, write_document
from adpipe.store.location import Location
from adpipe.store.models import ModelFolder
from adpipe.store.schemas import SCHEMAS

SHARDS = 16


def shard_of(video_id: str) -> int:
    return zlib.crc32(video_id.encode()) % SHARDS


@dataclass(frozen=True)
class Remembered:
    """What the last run was given. A flag that is left out takes its value from here."""

    catalog: str
    store: str | None = None  # None for TABLES/_store, so that the folder can be moved
    tasks: list[str] = field(default_factory=list)
    models: dict[str, str] = field(default_factory=dict)  # task -> id of a model in the store
    previous_models: dict[str, str] = field(default_factory=dict)  # for `--model previous`
    tags: list[str] | None = None  # the user's vocabulary; None for the model's own
    brands: dict[str, list[str]] | None = None  # name -> aliases
    features: list[str] = field(default_factory=list)  # beyond those that the models need
    feature_settings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tables:
    root: Location

    @property
    def marker(self) -> Location:
        return self.root / "_adpipe_tables.json"

    @property
    def completion_marker(self) -> Location:
        """Absent while a run is publishing; rewritten when one ends."""
        return self.root / "_SUCCESS"

    def remembered(self) -> Remembered | None:
        document = read_document(self.marker)
        return None if document is None else Remembered(**document)

    def remember(self, remembered: Remembered) -> None:
        write_document(self.marker, asdict(remembered))

    def require(self) -> Remembered:
        remembered = None if self.root.stat() else self.remembered()
        if remembered is None:
            raise InputError(f"{self.root}: not a folder of tables; `adpipe label` writes one")
        return remembered

    def store(self, remembered: Remembered) -> FeatureStore:
        return FeatureStore(Location(remembered.store or (self.root / "_store").url))

    def model(self, task: str) -> ModelFolder | None:
        """The model that last labelled the task, if its copy in the store can still be found."""
        remembered = self.require()
        if task not in remembered.models:
            return None
        try:
            return ModelFolder.open(self.store(remembered).model_folder(remembered.models[task]))
        except InputError:
            return None

    def file(self, name: str, shard: int) -> Location:
        return self.root / f"{name}/part-{shard:02}.parquet"

    def files(self) -> set[Location]:
        return {file.location for name in SCHEMAS for file in (self.root / name).files()}

    def read_shard(self, name: str, shard: int, columns: Sequence[str] | None = None) -> pa.Table:
        """Rows are ordered by video, then by time."""
        try:
            return pq.ParquetFile(pa.BufferReader(self.file(name, shard).read())).read(columns)
        except FileNotFoundError:
            return SCHEMAS[name].empty_table().select(columns or SCHEMAS[name].names)
        except (pa.ArrowException, OSError):
            raise InputError(f"{self.file(name, shard)}: damaged, or not Parquet") from None

    def read(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        shards = [self.read_shard(name, shard, columns) for shard in range(SHARDS)]
        return pa.concat_tables(shards, promote_options="default")


def read_thumbnails(store: FeatureStore, content_hash: str, shots_key: str) -> list[bytes]:
    """One JPEG for each row of a video in `shots`; none if the store has lost them."""
    try:
        return store.read(FeatureRef(content_hash, "shots", shots_key)).values.tolist()
    except FileNotFoundError:
        return []
