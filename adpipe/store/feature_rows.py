"""One video's rows of one feature, and their form as bytes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class FeatureRows:
    """A row a shot or time step. A feature that does not apply to a file has no rows.

    `values` has any shape after the first axis. Pictures are an object array of JPEG bytes.
    `notes` holds JSON facts about the whole video, such as a transcript's language.
    """

    start_s: np.ndarray = field(default_factory=lambda: np.zeros(0))
    end_s: np.ndarray = field(default_factory=lambda: np.zeros(0))
    values: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    text: Sequence[str] = ()
    notes: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.start_s)

    @staticmethod
    def join(parts: Sequence[FeatureRows]) -> FeatureRows:
        """Consecutive parts as one. Notes that are lists are joined; of others, the last holds."""
        notes: dict[str, Any] = {}
        for name, note in (item for part in parts for item in part.notes.items()):
            notes[name] = [*notes.get(name, ()), *note] if isinstance(note, list) else note
        filled = [part for part in parts if len(part)] or [FeatureRows()]
        return FeatureRows(
            np.concatenate([part.start_s for part in filled]),
            np.concatenate([part.end_s for part in filled]),
            np.concatenate([part.values for part in filled]),
            [text for part in filled for text in part.text],
            notes,
        )

    def to_bytes(self) -> bytes:
        """An Arrow IPC file."""
        columns = {"start_s": _numbers(self.start_s, float), "end_s": _numbers(self.end_s, float)}
        if self.values.dtype == object:
            columns["jpeg"] = _blobs(self.values.tolist(), pa.large_binary())
        elif self.values.size:
            flat = _numbers(self.values, self.values.dtype)
            columns["values"] = pa.FixedSizeListArray.from_arrays(flat, len(flat) // len(self))
        if len(self.text):
            texts = [text.encode(errors="replace") for text in self.text]
            columns["text"] = _blobs(texts, pa.large_string())
        metadata = {"shape": json.dumps(self.values.shape), "notes": json.dumps(self.notes)}
        batch = pa.RecordBatch.from_arrays(list(columns.values()), list(columns), metadata=metadata)
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with pa.ipc.new_file(sink, batch.schema, options=options) as writer:
            writer.write_batch(batch)
        return sink.getvalue().to_pybytes()

    @staticmethod
    def from_bytes(data: bytes) -> FeatureRows:
        reader = pa.ipc.open_file(data, options=pa.ipc.IpcReadOptions(use_threads=False))
        batch, metadata = reader.get_batch(0), reader.schema.metadata
        names, shape = batch.schema.names, json.loads(metadata[b"shape"])
        if "jpeg" in names:
            values = np.array(batch["jpeg"].to_pylist(), object)
        elif "values" in names:
            values = as_array(batch["values"].values).reshape(shape)
        else:
            values = np.zeros(shape, np.float32)
        text = batch["text"].to_pylist() if "text" in names else ()
        notes = json.loads(metadata[b"notes"])
        return FeatureRows(
            as_array(batch["start_s"]), as_array(batch["end_s"]), values, text, notes
        )


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def duration_of(features: Mapping[str, FeatureRows]) -> float:
    """In seconds. A caption file with no media lasts until its last word: `text` rounds that up."""
    stated_s = features.get("probe", FeatureRows()).notes.get("duration_s")
    ends_s = [rows.end_s.max(initial=0) for name, rows in features.items() if name != "text"]
    return float(stated_s or max(ends_s, default=0))


# These three go through buffers because pyarrow's own conversions import pandas, which would
# add half a second to the start of every worker.
def _numbers(values: np.ndarray, dtype: Any) -> pa.Array:
    flat = np.ascontiguousarray(values, dtype).reshape(-1)
    kind = pa.from_numpy_dtype(flat.dtype)
    return pa.Array.from_buffers(kind, len(flat), [None, pa.py_buffer(flat)])


def _blobs(blobs: list[bytes], kind: pa.DataType) -> pa.Array:
    offsets = np.cumsum([0, *map(len, blobs)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(blobs))]
    return pa.Array.from_buffers(kind, len(blobs), buffers)


def as_array(column: pa.Array) -> np.ndarray:
    return np.from_dlpack(column).copy()
