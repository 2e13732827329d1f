"""Follows one video from its bytes to parcels of chunks, decoding only what the store lacks."""

from __future__ import annotations

import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import reduce
from itertools import chain
from operator import or_
from queue import Empty, SimpleQueue

from adpipe.encoders import get_feature
from adpipe.encoders.mel import mel_filters
from adpipe.encoders.shots import require_decoder
from adpipe.errors import AdpipeError, BadFile, StorageError
from adpipe.media.child import DecoderLost, IsolatedDecoder
from adpipe.media.chunks import Chunk, DecodeRequest, Needs
from adpipe.settings import Settings
from adpipe.stages.keys import Sources, keys_of, missing
from adpipe.stages.loading import Expect
from adpipe.stages.read import MediaCopy, fetch_captions
from adpipe.stages.records import Job, Parcel, Stopwatch, Unreadable, attempt
from adpipe.store.features import FeatureRef, Part
from adpipe.store.overlap import AHEAD_BYTES, overlapped


class DecoderPool:
    """Keeps decoding processes alive between videos. Any number of threads may share it."""

    def __init__(self) -> None:
        self._idle: SimpleQueue[IsolatedDecoder] = SimpleQueue()
        self._all: list[IsolatedDecoder] = []
        self._lock, self._closed = threading.Lock(), False

    def decode(self, descriptor: int, request: DecodeRequest) -> Iterator[Chunk]:
        decoder = self._take()
        try:
            yield from decoder.decode(descriptor, request)
        finally:
            self._idle.put(decoder)

    def __enter__(self) -> DecoderPool:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._closed = True
            for decoder in self._all:
                decoder.interrupt()

    def _take(self) -> IsolatedDecoder:
        with self._lock:
            if self._closed:
                raise AdpipeError("the run has stopped")
            with suppress(Empty):
                while not (decoder := self._idle.get_nowait()).alive:
                    self._all.remove(decoder)
                return decoder
            self._all.append(IsolatedDecoder())
            return self._all[-1]


def fetched_ahead(
    jobs: Iterable[Job],
    settings: Settings,
    pool: DecoderPool,
    lanes: int = 1,
    expect: Expect | None = None,
) -> Generator[Iterator[Parcel], None, None]:
    """Each job's parcels. The next few files are fetched and hashed while `lanes` others decode.

    A large file is left for its own lane to fetch, so that it takes no disk while it waits.
    """

    def early_bytes(job: Job) -> int:
        return sum(file.size for file in job.entry.files) if job.size <= AHEAD_BYTES else 0

    def begun(job: Job) -> Iterator[Parcel]:
        steps = Decode(job, settings, pool, expect).steps()
        return filter(None, chain([next(steps)] if early_bytes(job) else [], steps))

    return overlapped(begun, jobs, early_bytes, lanes * AHEAD_BYTES)


class Decode:
    """One job's parcels. The last one holds every stream's last chunk, or the failure."""

    def __init__(
        self, job: Job, settings: Settings, pool: DecoderPool, expect: Expect | None = None
    ) -> None:
        self._job, self._entry, self._settings, self._pool = job, job.entry, settings, pool
        self._sources, self._expect = job.known, expect
        self._stored_parts: frozenset[Part] = frozenset()
        self._wanted: dict[str, FeatureRef] = {}
        self._held: list[Chunk] = []
        self._seconds = Stopwatch()

    def __iter__(self) -> Iterator[Parcel]:
        return filter(None, self.steps())

    def steps(self) -> Iterator[Parcel | None]:
        """The parcels, after a None when the file is at hand and only decoding is left."""
        with attempt(self._entry) as result, ExitStack() as stack:
            media = stack.enter_context(MediaCopy(self._entry.media)) if self._entry.media else None
            try:
                with self._seconds.time("read"):
                    needs = self._find_what_is_missing(media)
                    opened = media.open() if media and needs != Needs() else None
                if opened:
                    yield None
                    yield from self._decode_twice_at_most(opened.fileno(), needs)
            except BadFile:
                if media:  # a file that is still being written looks broken
                    media.check_unchanged()
                raise
            if media:
                media.check_unchanged()
        if result.failure:
            yield Parcel(self._job, self._sources, failure=result.failure, seconds=self._seconds)
        else:
            yield self._parcel(self._held)

    def _find_what_is_missing(self, media: MediaCopy | None) -> Needs:
        entry, settings = self._entry, self._settings
        if settings.store.root.is_local and not settings.store.exists():
            raise AdpipeError(
                f"{settings.store.root}: a worker cannot see this store. "
                "On a cluster, give paths that every node can reach, such as s3:// ones."
            )
        known_media, known_captions = self._sources
        if media and not known_media:
            known_media = media.identify()
        words = None
        if entry.captions:
            known_captions, words = fetch_captions(entry.captions, beside_media=bool(media))
        self._sources = Sources(known_media, known_captions)
        if known_captions and known_captions.error is not None and not media:
            raise BadFile(known_captions.error or "it holds no captions")
        for file in filter(None, self._sources if self._job.doubted else ()):
            settings.store.drop_damaged(file.content_hash)
        if not self._job.is_first:
            self._sources = self._sources.refreshed(settings.store)

        refs, needs = keys_of(settings).assign(entry, self._sources, self._job.older).features, []
        lacking = missing(refs, self._sources)
        if self._expect:
            self._expect(entry, lacking)
        for name in lacking:
            feature = get_feature(name, settings)
            if feature.reads:
                self._wanted[name] = refs[name]
                if name == "transcript" and words:
                    self._held.append(words)
                else:
                    needs.append(feature.needs)
        return reduce(or_, needs, Needs())

    def _decode_twice_at_most(self, descriptor: int, needs: Needs) -> Iterator[Parcel]:
        settings = self._settings
        require_decoder(settings.decoder)
        request = DecodeRequest(
            needs,
            mel_filters() if needs.mel else None,
            settings.decoder,
            self._job.threads,
            settings.hang_s,
            settings.decoder_memory_gb,
        )
        try:
            yield from self._decode(descriptor, request)
        except DecoderLost:
            yield from self._decode(descriptor, request)

    def _decode(self, descriptor: int, request: DecodeRequest) -> Iterator[Parcel]:
        # Last chunks are held back, so that no feature is complete unless the whole file is good.
        last_chunks = []
        try:
            with closing(self._pool.decode(descriptor, request)) as chunks:  # type: ignore[type-var]
                while True:
                    with self._seconds.time("decode"):
                        chunk = next(chunks, None)
                    if chunk is None:
                        break
                    if chunk.last:
                        last_chunks.append(chunk)
                    else:
                        if chunk.part == 0:
                            parts = self._settings.store.parts(self._sources.content_hash or "")
                            self._stored_parts = frozenset(parts)
                        yield self._parcel([chunk])
        except StorageError as error:
            raise Unreadable(str(error)) from None
        self._held += last_chunks

    def _parcel(self, chunks: list[Chunk]) -> Parcel:
        seconds, self._seconds = self._seconds, Stopwatch()
        about = self._job, self._sources, self._wanted
        return Parcel(*about, chunks, None, self._stored_parts, seconds)
