"""One timeline for a file's picture and sound, whatever its timestamps do."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import av
from av.container import InputContainer
from av.stream import Stream

from adpipe.media.source import picture_stream, read_only, sound_stream

# Decoding times never go back, and a shorter step ahead is a gap in the recording.
_JUMP_BACK_S, _JUMP_AHEAD_S = 0.1, 10.0
_INTERLEAVING_S = 2.0  # how far apart packets that lie together in a file may play
_WRAP_TICKS = 2**33  # of an MPEG clock


def may_jump(container: InputContainer) -> bool:
    """Broadcast and HLS recordings change clock wherever they were spliced."""
    return av.format.Flags.ts_discont in av.format.Flags(container.format.flags)


def steady_packets(container: InputContainer, wanted: Sequence[Stream]) -> Iterator[av.Packet]:
    """The packets of these streams, with timestamps that run on across every change of clock."""
    if not may_jump(container):
        read_only(container, *wanted)
        yield from _demux(container, wanted)
        return
    # Every reader follows both main streams, so that all close a jump by the same amount.
    main = (picture_stream(container), sound_stream(container))
    streams = {stream.index: stream for stream in (*main, *wanted) if stream is not None}
    read_only(container, *streams.values())
    splicer = Splicer((container.start_time or 0) / av.time_base)
    for packet in _demux(container, list(streams.values())):
        stream, tick_s = packet.stream, float(packet.stream.time_base or 1)
        if packet.dts is not None:
            length_s = (packet.duration or 0) * tick_s
            splicer.push(stream.index, packet.dts * tick_s, length_s, stream.type == "video")
            if packet.pts is not None:  # one of the two may have wrapped around
                packet.pts -= round((packet.pts - packet.dts) / _WRAP_TICKS) * _WRAP_TICKS
            packet.dts += round(splicer.offset_s(stream.index) / tick_s)
        if packet.pts is not None:
            packet.pts += round(splicer.offset_s(stream.index) / tick_s)
        if stream in wanted:
            yield packet


def _demux(container: InputContainer, streams: Sequence[Stream]) -> Iterator[av.Packet]:
    # After its last packet, PyAV may try to flush a stream that appeared midway, and fail.
    with suppress(IndexError):
        yield from container.demux(streams)


class Splicer:
    """Gives each stretch of one clock an offset, which all streams share and so stay in step."""

    def __init__(self, start_s: float) -> None:
        self._start_s = start_s
        self._offsets_s = [0.0]
        self._stretch: dict[int, int] = {}
        self._latest: dict[int, tuple[float, float]] = {}  # each stream's last packet

    def offset_s(self, stream: int) -> float:
        return self._offsets_s[self._stretch.get(stream, -1)]

    def push(self, stream: int, stamp_s: float, length_s: float, is_picture: bool) -> None:
        now_s = max((end_s for _, end_s in self._latest.values()), default=self._start_s)
        last_s, end_s = self._latest.get(stream, (now_s - _JUMP_AHEAD_S, now_s))
        newest = len(self._offsets_s) - 1
        stretch = self._stretch.get(stream, newest)
        own_s, newest_s = stamp_s + self._offsets_s[stretch], stamp_s + self._offsets_s[newest]
        jumps = not last_s - _JUMP_BACK_S < own_s < now_s + _JUMP_AHEAD_S
        follows = jumps or abs(newest_s - end_s) < abs(own_s - end_s) - _INTERLEAVING_S
        if stretch < newest and follows and abs(newest_s - now_s) < _JUMP_AHEAD_S:
            stretch = newest
            if is_picture:  # sound can overlap and be trimmed, but frames cannot
                self._offsets_s[newest] += max(end_s - newest_s, 0)
        elif jumps:
            stretch = newest + 1
            self._offsets_s.append((end_s if now_s - end_s < _INTERLEAVING_S else now_s) - stamp_s)
        self._stretch[stream] = stretch
        start_s = stamp_s + self._offsets_s[stretch]
        self._latest[stream] = start_s, start_s + length_s
