"""Encodes parcels into the store, and labels each video whose features are then complete."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from adpipe import __version__
from adpipe.encoders import get_feature
from adpipe.encoders.feature import Device
from adpipe.media.records import Chunk
from adpipe.stages.failures import attempt
from adpipe.stages.loaded import loaded
from adpipe.stages.predict import Predict
from adpipe.stages.records import Failure, Outcome, Parcel, Report, Stopwatch
from adpipe.stages.work import Work, missing
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureRef, Part


class Encode:
    """Loads each network when it is first needed."""

    def __init__(self, work: Work, device: Device) -> None:
        self._work, self._device = work, device
        self._seconds = Stopwatch()
        self._predict = Predict(work, device)

    def __call__(self, parcels: Sequence[Parcel]) -> Report:
        self._seconds = Stopwatch()
        for parcel in parcels:
            self._seconds.add(parcel.seconds)
        outcomes = []
        for parcel, failure in zip(parcels, self._store_chunks(parcels), strict=True):
            failure = parcel.failure or failure
            if not failure:
                with attempt(parcel.entry) as result:
                    outcomes += self._complete(parcel)
                failure = result.failure
            if failure:
                outcomes.append(Outcome(parcel.entry, parcel.sources, failure))
        return Report(outcomes, self._seconds, self._device.kind)

    def _store_chunks(self, parcels: Sequence[Parcel]) -> list[Failure | None]:
        """Runs each encoder once over all the parcels. If that fails, finds the one to blame."""
        batches: dict[str, list[tuple[FeatureRef, Chunk]]] = defaultdict(list)
        for parcel in parcels:
            for name, ref in parcel.wanted.items():
                reads = get_feature(name, self._work.settings).reads
                for chunk in parcel.chunks:
                    is_stored = Part(ref.label, chunk.part, chunk.last) in parcel.stored_parts
                    if isinstance(chunk, reads) and not is_stored:
                        batches[name].append((ref, chunk))
        if not batches:
            return [None] * len(parcels)
        with attempt(parcels[0].entry) as result:
            for name, batch in batches.items():
                encoded = self._encode(name, [chunk for _, chunk in batch])
                for (ref, chunk), rows in zip(batch, encoded, strict=True):
                    self._store(ref, rows, chunk)
        if result.failure and len(parcels) > 1:
            return [self._store_chunks([parcel])[0] for parcel in parcels]
        return [result.failure] * len(parcels)

    def _complete(self, parcel: Parcel) -> list[Outcome]:
        """Nothing while other workers hold parts of a long video: the last of them reports."""
        work, entry = self._work, parcel.entry
        with self._seconds.time("store"):
            sources = parcel.sources.refreshed(work.store) if parcel.chunks else parcel.sources
        if missing(parcel.wanted, sources):
            return []
        assignment = work.assign(entry, sources, parcel.older)
        refs = assignment.features
        for name in missing(refs, sources):
            upstream = refs[get_feature(name, work.settings).upstream or ""]
            self._store(refs[name], self._encode(name, [work.store.read(upstream)])[0], Chunk())
        outcome = self._predict(entry, sources, assignment, self._seconds)
        decoded = bool(entry.media) and any(
            ref.source == sources.content_hash for ref in parcel.wanted.values()
        )
        return [replace(outcome, sources=sources.with_finished(refs.values()), decoded=decoded)]

    def _encode(self, name: str, inputs: Sequence[Any]) -> list[FeatureRows]:
        settings, device = self._work.settings, self._device
        with self._seconds.time("load"):
            encoder = loaded(
                name, (settings, device), lambda: get_feature(name, settings).load(device)
            )
        with self._seconds.time(f"encode {name}"):
            return encoder(inputs)

    def _store(self, ref: FeatureRef, rows: FeatureRows, chunk: Chunk) -> None:
        notes = {**rows.notes, "made_by": f"adpipe {__version__} on {self._device.kind}"}
        if chunk.warning:
            notes["warning"] = chunk.warning
        with self._seconds.time("store"):
            self._work.store.write(ref, replace(rows, notes=notes), chunk.part, chunk.last)
