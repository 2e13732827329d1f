"""Small tables, written as `adpipe label` writes them."""

from dataclasses import asdict, dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef
from adpipe.store.formats import digest
from adpipe.store.location import Location
from adpipe.store.tables import SHARDS, new_marker, shard_of
from adpipe.tasks.repeats import Repeat
from adpipe.tasks.scenes.labelling import Segment, Shot, Tag
from adpipe.tasks.sponsors.rows import Brand, Promotion, Sponsor, TranscriptLine
from adpipe.tasks.tables import open_tables
from tests.catalogs import SCHEMAS

SHOTS_KEY = "0a"

# The ids in the fixture `sample`.
AD = "ads/Café, 50% #1? [dQw4w9WgXcQ].mp4"
CLEAN = "-clean [aaaaaaaaaaa].mp4"
TALK = "talk [-bcdefghijk]"
BROKEN = "broken.mp4"
MARKUP = '=1 "<img src=x onerror=alert(1)>" & --> #\\'


@dataclass
class Labelled:
    video_id: str
    duration_s: float | None = 12.0
    scenes: list = field(default_factory=list)  # (start, end, score, {tag: score})
    sponsors: list[Sponsor] = field(default_factory=list)
    promotions: list[Promotion] = field(default_factory=list)
    brands: list[Brand] = field(default_factory=list)
    repeats: list[Repeat] = field(default_factory=list)
    lines: list = field(default_factory=list)  # (start, end, text)
    thumbnails: list[bytes] = field(default_factory=list)  # of shots of equal length
    facts: dict = field(default_factory=dict)  # other columns of `videos`

    def rows(self):
        """A tag is selected from 0.5."""
        count = len(self.thumbnails)
        edges = np.linspace(0, self.duration_s or 0, count + 1).tolist()
        return {
            "shots": [Shot(n, edges[n], edges[n + 1]) for n in range(count)],
            "segments": [Segment(n, *scene[:3]) for n, scene in enumerate(self.scenes)],
            "tags": [
                Tag(n, start, end, tag, score, score >= 0.5, "trained")
                for n, (start, end, _, tags) in enumerate(self.scenes)
                for tag, score in tags.items()
            ],
            "sponsors": self.sponsors,
            "promotions": self.promotions,
            "brands": self.brands,
            "repeats": self.repeats,
            "transcripts": [TranscriptLine(*line, "en", "captions") for line in self.lines],
        }


def write_tables(root, catalog, videos):
    tables = open_tables(Location.of(root))
    remembered = new_marker(Location.of(catalog).url) | {"tasks": ["scenes", "sponsors"]}
    tables.remember(remembered)
    rows = {(name, shard): [] for name in SCHEMAS for shard in range(SHARDS)}
    for video in sorted(videos, key=lambda video: video.video_id):
        shard, facts = shard_of(video.video_id), _facts(video, remembered["catalog"])
        rows["videos", shard].append(facts)
        for name, records in video.rows().items():
            rows[name, shard] += [{"video_id": video.video_id, **asdict(r)} for r in records]
        if video.thumbnails:
            times = np.zeros(len(video.thumbnails))
            shots = FeatureRows(times, times, np.array(video.thumbnails, object))
            ref = FeatureRef(facts["content_hash"], "shots", SHOTS_KEY)
            tables.store(remembered).write(ref, shots)
    for (name, shard), records in rows.items():
        if records or shard == 0 or tables.file(name, shard).stat():
            sink = pa.BufferOutputStream()
            pq.write_table(pa.Table.from_pylist(records, SCHEMAS[name]), sink)
            tables.file(name, shard).write(sink.getvalue().to_pybytes())
    tables.completion_marker.write(b"")
    return root


def _facts(video, catalog):
    return {
        "video_id": video.video_id,
        "uri": f"{catalog}/{video.video_id}",
        "status": "ok",
        "duration_s": video.duration_s,
        "width": 160 if video.scenes else None,
        "height": 90 if video.scenes else None,
        "sponsor_status": "checked",
        "sponsor_evidence": "words",
        "content_hash": digest(video.video_id),
        "shots_key": SHOTS_KEY,
        **video.facts,
    }
