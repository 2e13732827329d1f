"""Encodes parcels, and hands on each video whose features are then complete."""

from collections import ChainMap, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from adpipe.encoders import get_feature
from adpipe.media.chunks import Chunk
from adpipe.releases import __version__
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.stages.keys import keys_of, missing
from adpipe.stages.loading import Networks
from adpipe.stages.records import Encoded, EncodedBatch, Failure, Parcel, Stopwatch, attempt
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef, Part, Unwritten
from adpipe.store.overlap import overlapped


class Encode:
    """`side_by_side` gives each network a thread, so that one's serial steps idle no core."""

    def __init__(self, settings: Settings, device: Device, side_by_side: bool = False) -> None:
        self._settings, self._store, self._device = settings, settings.store, device
        self._networks = Networks(settings, device)
        self._side_by_side = side_by_side and device.kind == "cpu" and device.threads > 1

    def __call__(self, parcels: Sequence[Parcel]) -> EncodedBatch:
        self._seconds = Stopwatch()
        self._in_hand: dict[FeatureRef, FeatureRows] = {}  # whole features that this batch made
        for parcel in parcels:
            self._seconds.add(parcel.seconds)
        files = (file for parcel in parcels for file in parcel.sources if file)
        self._unwritten = Unwritten(new_sources={f.content_hash for f in files if not f.finished})
        videos: list[Encoded] = []
        failures = self._encode_chunks(parcels)
        self._store_parts(parcels)
        for parcel, failure in zip(parcels, failures, strict=True):
            failure = parcel.failure or failure
            # Several parcels of a long video may share a batch, and one is enough to finish it.
            if not failure and all(
                v.job.entry.video_id != parcel.job.entry.video_id for v in videos
            ):
                with attempt(parcel.job.entry) as result:
                    videos += self._complete(parcel)
                failure = result.failure
            if failure:
                videos.append(Encoded(parcel.job, parcel.sources, failure))
        return EncodedBatch(videos, self._in_hand, self._unwritten, self._seconds)

    def _encode_chunks(self, parcels: Sequence[Parcel]) -> list[Failure | None]:
        """Runs each encoder once over all the parcels. If that fails, finds the one to blame."""
        batches: dict[str, list[tuple[FeatureRef, Chunk]]] = defaultdict(list)
        for parcel in parcels:
            for name, ref in parcel.wanted.items():
                reads = get_feature(name, self._settings).reads
                for chunk in parcel.chunks:
                    is_stored = Part(ref.label, chunk.part, chunk.last) in parcel.stored_parts
                    if isinstance(chunk, reads) and not is_stored:
                        batches[name].append((ref, chunk))
        if not batches:
            return [None] * len(parcels)
        # Features of one network share a thread, or one's seconds would be a wait for the other.
        lanes = defaultdict(list)
        for name in batches:
            lanes[get_feature(name, self._settings).definition.get("weights", name)].append(name)

        def encode(names: list[str]) -> dict[str, list[FeatureRows]]:
            return {name: self._encode(name, [c for _, c in batches[name]]) for name in names}

        with attempt(parcels[0].job.entry) as result:
            in_turn = overlapped if self._side_by_side else map
            encoded = ChainMap(*in_turn(encode, lanes.values()))
            for name, batch in batches.items():
                for (ref, chunk), rows in zip(batch, encoded[name], strict=True):
                    self._keep(ref, rows, chunk)
        if result.failure and len(parcels) > 1:
            return [self._encode_chunks([parcel])[0] for parcel in parcels]
        return [result.failure] * len(parcels)

    def _store_parts(self, parcels: Sequence[Parcel]) -> None:
        """A long video's go at once, since the store is where workers learn that it is whole."""
        sources = {
            file.content_hash
            for parcel in parcels
            if missing(parcel.wanted, parcel.sources.with_finished(self._in_hand))
            for file in filter(None, parcel.sources)
        }
        with self._seconds.time("store"):
            self._store.write_all(self._unwritten.taken(sources))

    def _complete(self, parcel: Parcel) -> list[Encoded]:
        """Nothing while other workers hold parts of a long video: the last of them goes on."""
        job, sources = parcel.job, parcel.sources.with_finished(self._in_hand)
        if missing(parcel.wanted, sources):
            with self._seconds.time("store"):
                sources = sources.refreshed(self._store)
        if missing(parcel.wanted, sources):
            return []
        refs = keys_of(self._settings).assign(job.entry, sources, job.older).features
        for name in missing(refs, sources):
            ref = refs[get_feature(name, self._settings).upstream or ""]
            upstream = self._in_hand[ref] if ref in self._in_hand else self._store.read(ref)
            self._keep(refs[name], self._encode(name, [upstream])[0], Chunk())
        decoded = bool(job.entry.media) and any(
            ref.source == sources.content_hash for ref in parcel.wanted.values()
        )
        return [Encoded(job, sources.with_finished(refs.values()), decoded=decoded)]

    def _encode(self, name: str, inputs: Sequence[Any]) -> list[FeatureRows]:
        seconds = self._seconds
        with self._networks.encoder(name, seconds) as encoder, seconds.time(f"encode {name}"):
            return encoder(inputs)

    def _keep(self, ref: FeatureRef, rows: FeatureRows, chunk: Chunk) -> None:
        notes = {**rows.notes, "made_by": f"adpipe {__version__} on {self._device.kind}"}
        if chunk.warning:
            notes["warning"] = chunk.warning
        with self._seconds.time("store"):
            data = self._unwritten.add(ref, replace(rows, notes=notes), chunk.part, chunk.last)
            if chunk.part == 0 and chunk.last:
                # Through its bytes, so that rows never depend on whether they had been stored.
                self._in_hand[ref] = FeatureRows.from_bytes(data)
