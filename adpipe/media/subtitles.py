"""The words of a text subtitle stream."""

from collections.abc import Iterator

import av
from av.container import InputContainer
from av.stream import Disposition
from av.subtitles.stream import SubtitleStream

from adpipe.errors import BadFile
from adpipe.media.chunks import WordChunk
from adpipe.media.clock import steady_packets
from adpipe.media.source import MediaFile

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
        from adpipe.media.captions import words_from_cues  # a quarter of the child's start

        stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
        try:
            chunk = words_from_cues(_cues(file, container, stream), stream.language, "subtitles")
        except BadFile as error:
            file.warn(f"subtitles not used: {error}")
            return None
    if chunk.warning:
        file.warn(f"subtitles: {chunk.warning}")
    return chunk if chunk.words else None


def _cues(
    file: MediaFile, container: InputContainer, stream: SubtitleStream
) -> Iterator[tuple[float, float, str]]:
    tick_s, first_s = float(stream.time_base or 1), (container.start_time or 0) / av.time_base
    for packet in steady_packets(container, [stream]):
        if packet.size and packet.pts is not None:
            start_s = packet.pts * tick_s - first_s
            end_s = start_s + (max(packet.duration or 0, 0) * tick_s or _USUAL_CUE_S)
            try:
                subtitles = stream.decode(packet)
            except av.FFmpegError:
                file.warn("some damaged subtitles were skipped")
                continue
            for subtitle in subtitles:
                yield start_s, end_s, getattr(subtitle, "dialogue", b"").decode(errors="replace")
