"""A file's length and size, from its packets and first frame: headers lie."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import av
from av.container import InputContainer
from av.stream import Stream

from adpipe.errors import BadFile
from adpipe.media.clock import may_jump, steady_packets
from adpipe.media.pyav_frames import read_frames, usual_frame_s
from adpipe.media.records import Probe
from adpipe.media.source import Clock, MediaFile, picture_stream, sound_stream

# A header that promises this much more than a faulty file holds shows that it was cut short.
_SHORTFALL_S = 0.5


def probe(file: MediaFile, beat: Callable[[], None]) -> Probe:
    """Raises BadFile for a file that is not media, is cut short, or is past a limit."""
    with file.open() as container:
        picture, sound = picture_stream(container), sound_stream(container)
        streams: list[Stream] = [stream for stream in (picture, sound) if stream is not None]
        if not streams:
            raise BadFile("it has neither picture nor sound")
        width, height = (None, None) if picture is None else _displayed_size(file, picture)
        usual_s = 0.0 if picture is None else usual_frame_s(picture)
        ends_s, faulty = _read_packets(container, streams, usual_s, beat)
        duration_s = max(ends_s.values(), default=0.0)
        if duration_s <= 0:
            raise BadFile("it has a header, but no picture or sound follows")
        stated_s = _stated_duration_s(container, picture)
        past_the_end = any(_indexed_bytes(stream) > file.size for stream in streams)
        if past_the_end or (faulty and stated_s > duration_s + _SHORTFALL_S):
            raise BadFile(f"truncated: it breaks off at {duration_s:.1f} s")
        return Probe(duration_s, width, height, sound is not None and sound.index in ends_s)


def _read_packets(
    container: InputContainer, streams: list[Stream], usual_s: float, beat: Callable[[], None]
) -> tuple[dict[int, float], bool]:
    """Where each stream ends, and whether the demuxer met a fault."""
    clocks = {stream.index: Clock(container, stream) for stream in streams}
    ends_s: dict[int, float] = {}
    faulty = False
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as complaints:
            for packet in steady_packets(container, streams):
                beat()
                faulty |= packet.is_corrupt or bool(complaints)
                complaints.clear()
                if packet.size and not packet.is_discard:
                    index = packet.stream_index
                    # Only decoding times are in order, so the clock follows those.
                    decoded = packet.pts if packet.dts is None else packet.dts
                    _, end_s = clocks[index].span(decoded, packet.duration, usual_s)
                    if packet.pts is not None and decoded is not None:
                        end_s += (packet.pts - decoded) * clocks[index].tick_s
                    ends_s[index] = max(end_s, ends_s.get(index, 0.0))
    except av.FFmpegError:
        faulty = True
    finally:
        av.logging.set_level(None)
    return ends_s, faulty


def _displayed_size(file: MediaFile, stream: av.VideoStream) -> tuple[int, int]:
    with closing(read_frames(replace(file, threads=1))) as frames:
        frame = next(frames)
    width = max(1, round(frame.image.width * (stream.sample_aspect_ratio or 1)))
    return (frame.image.height, width) if frame.turns % 2 else (width, frame.image.height)


def _stated_duration_s(container: InputContainer, picture: av.VideoStream | None) -> float:
    if may_jump(container):
        return 0.0  # FFmpeg states its last timestamp less its first
    # For an AVI that is cut short FFmpeg scales the duration down, but not the frame count.
    if container.format.name == "avi" and picture is not None:
        return picture.frames * float(picture.time_base or 0)
    return (container.duration or 0) / av.time_base


def _indexed_bytes(stream: Stream) -> int:
    entries = stream.index_entries
    return entries[-1].pos + entries[-1].size if len(entries) else 0
