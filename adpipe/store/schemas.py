"""The columns of the six tables."""

import pyarrow as pa

_ID = [("video_id", pa.string())]
_SPAN = [("start_s", pa.float64()), ("end_s", pa.float64())]
_VERDICT = [("score", pa.float64()), ("selected", pa.bool_())]
_TEXT = pa.string()
_TIME = pa.timestamp("us", "UTC")

SCHEMAS: dict[str, pa.Schema] = {
    "shots": pa.schema([*_ID, ("shot_index", pa.int32()), *_SPAN, ("text", _TEXT)]),
    "segments": pa.schema([*_ID, ("segment_index", pa.int32()), *_SPAN, ("score", pa.float64())]),
    "tags": pa.schema(
        [*_ID, ("segment_index", pa.int32()), *_SPAN, ("tag", _TEXT), *_VERDICT, ("source", _TEXT)]
    ),
    "sponsors": pa.schema([*_ID, *_SPAN, *_VERDICT, ("text", _TEXT), ("brand", _TEXT)]),
    "transcripts": pa.schema(
        [*_ID, *_SPAN, ("text", _TEXT), ("language", _TEXT), ("source", _TEXT)]
    ),
    # A manifest's other columns follow these, as text.
    "videos": pa.schema(
        [
            *_ID,
            ("uri", _TEXT),
            ("status", _TEXT),
            ("error", _TEXT),
            ("warning", _TEXT),
            ("duration_s", pa.float64()),
            ("width", pa.int32()),
            ("height", pa.int32()),
            ("has_audio", pa.bool_()),
            ("sponsor_status", _TEXT),
            ("scenes_model", _TEXT),
            ("scenes_labelled_at", _TIME),
            ("sponsors_model", _TEXT),
            ("sponsors_labelled_at", _TIME),
            ("content_hash", _TEXT),
            # Hashes of what the rows were made from: planning compares them.
            ("shots_key", _TEXT),
            ("scenes_key", _TEXT),
            ("sponsors_key", _TEXT),
            ("scenes_licence", _TEXT),
            ("sponsors_licence", _TEXT),
            ("adpipe_version", _TEXT),
        ]
    ),
}

TASK_TABLES = {"scenes": ("shots", "segments", "tags"), "sponsors": ("sponsors", "transcripts")}
