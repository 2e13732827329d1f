"""One file from bytes to chunks. Each of its streams is decoded once."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

import av
import numpy as np

from adpipe.errors import BadFile
from adpipe.lazy import resolve
from adpipe.media.chunks import DECODERS, Chunk, DecodeRequest, LevelChunk, Needs, Probe
from adpipe.media.frames import Frame, Look, ReadFrames
from adpipe.media.keyframes import ShotPacker
from adpipe.media.probe import probe, survey
from adpipe.media.samplers import ColourSampler, print_sampler, second_sampler
from adpipe.media.sound import SoundCutter, Spectrogram, levels_of, read_sound
from adpipe.media.source import MediaFile
from adpipe.media.subtitles import read_subtitles

Beat = Callable[[], None]


class Watcher(Protocol):
    """Something that frames are pushed into."""

    def push(self, frame: Frame) -> Iterator[Chunk]: ...

    def finish(self) -> Chunk: ...


def decode(descriptor: int, request: DecodeRequest, beat: Beat) -> Iterator[Chunk]:
    """Calls `beat` whenever it makes progress. Raises BadFile."""
    file = MediaFile(descriptor, request.threads)
    try:
        facts = probe(file, beat)
        yield facts
        with tempfile.TemporaryFile() as spool:
            filters = request.mel_filters
            mel = None if filters is None else Spectrogram(filters, spool)
            for chunks in (
                _listen(file, request.needs, mel, beat),
                _watch(file, request, facts, mel, beat),
            ):
                for chunk in chunks:
                    yield replace(chunk, warning="; ".join(file.warnings) or None)
    except av.FFmpegError as error:
        raise BadFile(f"it cannot be read to its end ({error.strerror})") from None


def _listen(file: MediaFile, needs: Needs, mel: Spectrogram | None, beat: Beat) -> Iterator[Chunk]:
    subtitles = read_subtitles(file) if needs.speech else None
    if subtitles:
        yield subtitles
    cutter = SoundCutter() if needs.speech and not subtitles else None
    levels = [np.zeros(0, np.float16)]
    for block in read_sound(file) if mel or cutter or needs.levels else ():
        beat()
        if needs.levels:
            levels.append(levels_of(block))
        if mel:
            mel.push(block)
        if cutter:
            yield from cutter.push(block)
    if cutter:
        yield cutter.finish()
    if needs.levels:
        yield LevelChunk(np.concatenate(levels))


def _watch(
    file: MediaFile, request: DecodeRequest, facts: Probe, mel: Spectrogram | None, beat: Beat
) -> Iterator[Chunk]:
    needs = request.needs
    is_watched = facts.width and (needs.shots or needs.frames or needs.colours or needs.prints)
    look = survey(file, facts.duration_s, beat) if is_watched else Look()
    watchers: list[Watcher] = []
    if needs.shots:
        watchers.append(ShotPacker(facts, look, needs.views, mel))
    if needs.frames:
        watchers.append(second_sampler(look))
    if needs.colours:
        watchers.append(ColourSampler(look))
    if needs.prints:
        watchers.append(print_sampler(look))
    if is_watched:
        read_frames: ReadFrames = resolve(DECODERS[request.decoder])
        for frame in read_frames(file, look):
            beat()
            for watcher in watchers:
                yield from watcher.push(frame)
    for watcher in watchers:
        yield watcher.finish()
