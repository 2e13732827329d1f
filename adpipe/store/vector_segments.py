"""One immutable part of a vector index: the rows of some videos.

<name>.vectors    float16, row after row, so that single rows can be fetched
<name>.faiss      their compressed codes, in cells; a small segment is searched exactly
<name>.arrow      a row a video. It is written last
"""

from __future__ import annotations

import secrets
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from adpipe.store.feature_rows import FeatureRows, as_array
from adpipe.store.location import Location
from adpipe.store.overlap import overlapped

EXACT_ROWS = 16_384
_ROWS_A_CENTRE = 40  # that train it
_BLOCK = 16_384
# Having fetched this share of a remote segment's rows singly, it is quicker to fetch them all.
_FETCHED_SINGLY = 0.05

_SCHEMA = pa.schema(
    {
        "video_id": pa.string(),
        "basis": pa.string(),
        "is_final": pa.bool_(),
        "start_s": pa.list_(pa.float64()),
        "end_s": pa.list_(pa.float64()),
        "text": pa.list_(pa.large_string()),
    }
)


class Indexed(NamedTuple):
    """One video's rows, whose values are vectors. They hold while its `basis` does."""

    video_id: str
    basis: str
    rows: FeatureRows
    is_final: bool = True  # or made from less than a `label` run would know


class Segment:
    def __init__(self, folder: Location, name: str, videos: pa.Table, width: int) -> None:
        self.name, self.videos, self._width, self._fetched = name, videos, width, 0
        self._vectors, self._codes = folder / f"{name}.vectors", folder / f"{name}.faiss"
        self._offsets = as_array(videos["start_s"].chunk(0).offsets)

    def __len__(self) -> int:
        return int(self._offsets[-1])

    @property
    def counts(self) -> np.ndarray:
        """Each video's rows."""
        return np.diff(self._offsets)

    def column(self, name: str) -> pa.Array:
        return self.videos[name].chunk(0).flatten()

    def entries(self, numbers: Sequence[int]) -> Iterator[Indexed]:
        for number, video in zip(numbers, self.videos.take(numbers).to_pylist(), strict=True):
            vectors = self.all_vectors[self._offsets[number] : self._offsets[number + 1]]
            times_s = np.array([video["start_s"], video["end_s"]])
            rows = FeatureRows(times_s[0], times_s[1], vectors, video["text"])
            yield Indexed(video["video_id"], video["basis"], rows, video["is_final"])

    @cached_property
    def all_vectors(self) -> np.ndarray:
        shape = len(self), self._width
        if not len(self):
            return np.zeros(shape, np.float16)
        if self._vectors.is_local:
            return np.memmap(self._vectors.url, np.float16, "r", shape=shape).view(np.ndarray)
        with tempfile.TemporaryFile() as copy:
            self._vectors.copy_into(copy)
            return np.memmap(copy, np.float16, "r", shape=shape).view(np.ndarray)

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """float16 (rows, width)."""
        self._fetched += len(rows)
        # Mapped rows would bring megabytes of their neighbours into memory.
        is_far = not self._vectors.is_local and self._fetched > _FETCHED_SINGLY * len(self)
        if is_far or len(self) <= EXACT_ROWS:
            return self.all_vectors[rows]
        lasts = np.append(np.diff(rows) != 1, True)
        runs = np.column_stack([rows[np.roll(lasts, 1)], rows[lasts] + 1])
        data = self._vectors.read_ranges((runs * 2 * self._width).tolist())
        return np.frombuffer(b"".join(data), np.float16).reshape(len(rows), self._width)

    def nearest(
        self, queries: np.ndarray, count: int, allowed: np.ndarray, cells: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Inner products, which may be rough and low, and their rows, of which -1 is none."""
        if len(self) <= EXACT_ROWS:
            return exactly_nearest(queries, self._exact, count, allowed)
        faiss, bitmap = _faiss(), np.packbits(allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(bitmap)
        within = faiss.SearchParametersIVF(nprobe=cells or self._index.nlist, sel=selector)
        return self._index.search(queries, count, params=within)

    @cached_property
    def _exact(self) -> np.ndarray:
        return self.all_vectors.astype(np.float32)

    @cached_property
    def _index(self) -> Any:
        """Faiss trusts what it reads, so codes that fail their checksum are made again."""
        data = memoryview(self._codes.read())
        if data[:4] != _checksum(data[4:]):
            return _trained(self.all_vectors)
        return _faiss().deserialize_index(np.frombuffer(data[4:], np.uint8))


def whole_segments(folder: Location, width: int) -> list[Segment]:
    """The videos of a damaged one are then lacking."""
    sizes = {file.location.name: file.size for file in folder.files()}

    def opened(name: str) -> Segment | None:
        with suppress(pa.ArrowException, OSError, ValueError, KeyError, IndexError):
            videos = pa.ipc.open_file((folder / f"{name}.arrow").read()).read_all().cast(_SCHEMA)
            videos.validate(full=True)
            segment = Segment(folder, name, videos, width)
            has_codes = len(segment) <= EXACT_ROWS or f"{name}.faiss" in sizes
            if has_codes and sizes[f"{name}.vectors"] == 2 * width * len(segment):
                return segment
        return None

    names = sorted(name.removesuffix(".arrow") for name in sizes if name.endswith(".arrow"))
    return [segment for segment in overlapped(opened, names) if segment is not None]


def write_segment(folder: Location, entries: Sequence[Indexed], width: int) -> Segment:
    name, rows = secrets.token_hex(8), [entry.rows for entry in entries]
    vectors = np.concatenate([r.values.reshape(len(r), width) for r in rows], dtype=np.float16)
    (folder / f"{name}.vectors").write(vectors.tobytes())
    if len(vectors) > EXACT_ROWS:
        codes = _faiss().serialize_index(_trained(vectors)).tobytes()
        (folder / f"{name}.faiss").write(_checksum(codes) + codes)
    columns = {
        name: [getattr(entry if name in Indexed._fields else entry.rows, name) for entry in entries]
        for name in _SCHEMA.names
    }
    videos = pa.table(columns, _SCHEMA).combine_chunks()
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(sink, _SCHEMA, options=options) as writer:
        writer.write_table(videos)
    (folder / f"{name}.arrow").write(sink.getvalue().to_pybytes())
    return Segment(folder, name, videos, width)


def has_vectors(folder: Location) -> bool:
    return any(file.size for file in folder.files() if file.location.name.endswith(".vectors"))


def exactly_nearest(
    queries: np.ndarray, vectors: np.ndarray, count: int, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `Segment.nearest`. `allowed` may differ from query to query."""
    products = np.where(allowed, queries @ vectors.T, -np.inf)
    rows = np.argpartition(-products, min(count, len(vectors)) - 1)[:, :count]
    best = np.take_along_axis(products, rows, 1)
    return best, np.where(np.isfinite(best), rows, -1)


def _trained(vectors: np.ndarray) -> Any:
    (count, width), cells = vectors.shape, int(len(vectors) ** 0.5)
    faiss = _faiss()
    index = faiss.index_factory(width, f"IVF{cells},PQ192x4fsr", faiss.METRIC_INNER_PRODUCT)
    index.train(vectors[:: max(count // (_ROWS_A_CENTRE * cells), 1)].astype(np.float32))
    for first in range(0, count, _BLOCK):
        index.add(vectors[first : first + _BLOCK].astype(np.float32))
    return index


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _faiss() -> Any:
    """Small catalogs never load it."""
    faiss = import_module("faiss")
    # Its threads and NumPy's spin against each other, which makes small searches far slower.
    faiss.omp_set_num_threads(1)
    return faiss
