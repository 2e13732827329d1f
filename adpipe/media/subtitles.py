"""The words of a text subtitle stream."""

from collections.abc import Iterator

import av
from av.container import InputContainer
from av.stream import Disposition
from av.subtitles.stream import SubtitleStream

from adpipe.media.captions import words_from_cues
from adpipe.media.records import WordChunk
from adpipe.media.source import Clock, MediaFile, read_only

_TEXT_CODECS = {"subrip", "srt", "ass", "ssa", "mov_text", "webvtt", "text"}
_USUAL_CUE_S = 2.0


def read_subtitles(file: MediaFile) -> WordChunk | None:
    """None if no stream has words. A forced stream holds only the foreign lines."""
    with file.open() as container:
        streams = [
            stream
            for stream in container.streams.subtitles
            if stream.codec_context is not None
            and stream.codec_context.name in _TEXT_CODECS
            and not stream.disposition & Disposition.forced
        ]
        if not streams:
            return None
        stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
        language = None if stream.language == "und" else stream.language
        chunk = words_from_cues(_cues(file, container, stream), language, "subtitles")
    return chunk if chunk.words else None


def _cues(
    file: MediaFile, container: InputContainer, stream: SubtitleStream
) -> Iterator[tuple[float, float, str]]:
    read_only(container, stream)
    clock = Clock(container, stream)
    for packet in container.demux(stream):
        if packet.size:
            start_s, end_s = clock.span(packet.pts, packet.duration, _USUAL_CUE_S)
            try:
                subtitles = stream.decode(packet)
            except av.FFmpegError:
                file.warn("some damaged subtitles were skipped")
                continue
            for subtitle in subtitles:
                yield start_s, end_s, getattr(subtitle, "dialogue", b"").decode(errors="replace")
