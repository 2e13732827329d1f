"""TABLES/_corrections.parquet: every correction that the tables have been given, and still keep."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from adpipe.errors import Damaged
from adpipe.store.location import Location


class Correction(NamedTuple):
    """`content` stays JSON text, so that a night with nothing new parses none of it."""

    task: str
    video_id: str
    content_hash: str | None  # None until it is first applied, if it was given without one
    key: str  # a hash of what was given
    is_rows: bool  # once it has been applied
    content: str  # the reviewed rows by table; until then, the truth


_SCHEMA = pa.schema((n, pa.bool_() if n == "is_rows" else pa.string()) for n in Correction._fields)


def load_corrections(file: Location) -> list[Correction]:
    """Raises FileNotFoundError or Damaged."""
    data = file.read()
    try:
        table = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read()
        return [Correction(**row) for row in table.select(_SCHEMA.names).to_pylist()]
    except (pa.ArrowException, OSError, KeyError):
        raise Damaged(f"{file}: damaged") from None


def save_corrections(file: Location, corrections: Iterable[Correction]) -> None:
    table = pa.Table.from_pylist([one._asdict() for one in corrections], _SCHEMA)
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
    file.write(sink.getvalue().to_pybytes())
