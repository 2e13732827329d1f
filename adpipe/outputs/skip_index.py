"""The selected sponsor spans in memory, by YouTube id, kept up with the tables."""

import hashlib
from collections import defaultdict
from itertools import chain

from adpipe.errors import InputError
from adpipe.outputs.sponsorblock import Segment, one_copy_each, segments_of, youtube_id_of
from adpipe.outputs.videos import read_shard
from adpipe.store.tables import SHARDS, Tables

SHORTEST_PREFIX = 4


def hash_of(youtube_id: str) -> str:
    return hashlib.sha256(youtube_id.encode()).hexdigest()


class SkipIndex:
    """One thread refreshes it while others look up."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._stamps: dict[int, list[str | None]] = {}
        self._shards: dict[int, list[tuple[str, list[Segment]]]] = {}
        self._by_prefix: dict[str, dict[str, list[Segment]]] = {}
        self.refresh()

    def __len__(self) -> int:
        return sum(map(len, self._by_prefix.values()))

    def of_video(self, youtube_id: str) -> list[Segment]:
        return self.with_prefix(hash_of(youtube_id)).get(youtube_id, [])

    def with_prefix(self, prefix: str) -> dict[str, list[Segment]]:
        near = self._by_prefix.get(prefix[:SHORTEST_PREFIX], {})
        return {video: found for video, found in near.items() if hash_of(video).startswith(prefix)}

    def refresh(self) -> bool:
        """Rereads the shards whose files have changed, and says whether there were any."""
        stamps = self._current_stamps()
        changed = [shard for shard in stamps if stamps[shard] != self._stamps.get(shard)]
        if not changed:
            return False
        self.tables.require_whole()
        if any(self._stamps.get(n, [None])[0] and not stamps[n][0] for n in changed):
            raise InputError(f"{self.tables.root}: files of `videos` have gone")
        self._shards.update({shard: self._read(shard) for shard in changed})
        by_prefix: dict[str, dict[str, list[Segment]]] = defaultdict(dict)
        for video, segments in one_copy_each(chain.from_iterable(self._shards.values())).items():
            by_prefix[hash_of(video)[:SHORTEST_PREFIX]][video] = segments
        self._by_prefix, self._stamps = by_prefix, stamps
        return True

    def _current_stamps(self) -> dict[int, list[str | None]]:
        names = ("videos", "sponsors")
        listed = chain.from_iterable((self.tables.root / name).files() for name in names)
        stamps = {file.location: file.stamp for file in listed}
        return {
            shard: [stamps.get(self.tables.file(name, shard)) for name in names]
            for shard in range(SHARDS)
        }

    def _read(self, shard: int) -> list[tuple[str, list[Segment]]]:
        sponsored = (v for v in read_shard(self.tables, shard, ["sponsors"]) if v.sponsors)
        return [(found, segments_of(v)) for v in sponsored if (found := youtube_id_of(v))]
