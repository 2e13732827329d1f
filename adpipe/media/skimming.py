"""Leaves out the H.264 frames that no other is predicted from, except where a cut may be.

About half of a file's frames are such. Each is stored after the two that it plays between, so if
those are alike it need not be decoded. FFmpeg's own threads hold those two back until it is too
late, so each thread here has a decoder, and they take turns at the file's closed groups of frames.
"""

from bisect import bisect, insort
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import cycle, islice, pairwise, takewhile
from operator import attrgetter
from queue import Queue
from threading import Event
from types import EllipsisType

import av
import cv2

from adpipe.media.cues import GLANCE_SIZE, averaged
from adpipe.media.decoders import Reader, checked, read_frames
from adpipe.media.frames import Frame, Look, Scaler
from adpipe.media.samplers import is_printed
from adpipe.media.source import MediaFile
from adpipe.media.transitions import may_be_cut

# Sent as a packet, this unit makes FFmpeg give up a frame that it holds back for reordering, and
# changes nothing else (h264dec.c). Its first four bytes are both a start code and its length, and
# it is marked as a reference so that it is not skipped.
_END_OF_SEQUENCE = b"\0\0\0\1\x6a"
_IDR = 5  # the type of the units that begin a closed group
_OPENING_PACKETS = 100
_MOST_REORDERED = 32  # frames. With more, the clock has gone back.
_LONGEST_GAP_S = 0.35  # what comes and goes within it is a flash, not a shot
_STILL = 0.7  # of 255, between two frames
_PIXELS_AHEAD = 125 * 1920 * 1080  # of each thread: half of one of x264's longest groups
_START_S = attrgetter("start_s")

Groups = Iterator[Frame | None]  # None parts one from the next


def skim_frames(file: MediaFile, look: Look) -> Iterator[Frame]:
    """Every frame, though some only lie `between` two that were decoded."""
    with file.open() as container:
        is_skimmable = _is_skimmable(Reader(container, 1))
    if not is_skimmable:
        yield from read_frames(file)
        return
    with ExitStack() as stack:
        readers = [Reader(stack.enter_context(file.open()), 1) for _ in range(file.threads)]
        shares = [_groups(reader, look, turn, len(readers)) for turn, reader in enumerate(readers)]
        if len(readers) > 1:
            room = _PIXELS_AHEAD // max(readers[0].codec.width * readers[0].codec.height, 1)
            shares = [stack.enter_context(_ahead(share, room)) for share in shares]
        yield from checked(file, _in_turn(shares), readers)


def _is_skimmable(reader: Reader) -> bool:
    """Frames are put in order by their packets' times, so those must be seen to tell it."""
    header = reader.codec.extradata or b""
    has_short_lengths = header[:1] == b"\1" and header[4:5] not in (b"\xff", b"\3")
    if reader.codec.name != "h264" or has_short_lengths:
        return False
    packets = (packet for packet in reader.packets() if packet.size)
    first = next(packets, None)
    if first is None or not _begins_a_group(first):
        return False
    times = [first.pts, *(packet.pts for packet in islice(packets, _OPENING_PACKETS))]
    known = [time for time in times if time is not None]
    return known == times and known != sorted(known)


def _begins_a_group(packet: av.Packet) -> bool:
    """Not every keyframe does: later frames may be predicted from earlier ones."""
    if packet.is_keyframe:
        with suppress(av.FFmpegError):
            units = av.BitStreamFilterContext(f"filter_units=pass_types={_IDR}", packet.stream)
            return bool(units.filter(av.Packet(bytes(packet))))
    return False


def _groups(reader: Reader, look: Look, turn: int, turns: int) -> Groups:
    """This turn's share of the groups."""
    skimmer, group = _Skimmer(reader, look), 0
    for number, packet in enumerate(reader.packets()):
        if number and _begins_a_group(packet):
            if group % turns == turn:
                yield from skimmer.finish()
                yield None
                reader.codec.flush_buffers()  # or it would patch damage from its own last group
            group += 1
        if group % turns == turn:
            yield from skimmer.push(packet)
        else:  # it may hold parameters for later groups
            reader.codec.skip_frame = "ALL"
            reader.decode(packet)
    yield from skimmer.finish()


class _Skimmer:
    """Takes packets in the order of decoding, and gives frames in the order of playing."""

    def __init__(self, reader: Reader, look: Look) -> None:
        self._reader, self._glance = reader, Scaler(*GLANCE_SIZE, look, "POINT")
        reader.codec.reorder_depth = 4  # or FFmpeg may give out a frame, and drop earlier ones
        self._decoded: list[Frame] = []
        self._skipped_s: list[tuple[float, float]] = []

    def push(self, packet: av.Packet) -> Iterator[Frame]:
        reader, span_s = self._reader, self._reader.span_s(packet)
        if len(self._decoded) > _MOST_REORDERED:
            yield from self.finish()
        elif self._decoded and span_s[0] > self._decoded[-1].start_s:
            yield from self._release()
        is_spare = packet.size and self._is_calm_at(*span_s)
        reader.codec.skip_frame = "NONREF" if is_spare else "DEFAULT"
        frames = reader.decode(packet)
        reader.codec.skip_frame = "NONREF"  # or a packet without a picture may be an error
        while packet.size and (held := reader.decode(av.Packet(_END_OF_SEQUENCE))):
            frames += held
        for frame in frames:
            self._glance(frame)  # now, since PyAV cannot scale one image on two threads at once
            insort(self._decoded, frame, key=_START_S)
        if is_spare and not frames and not packet.is_discard:
            insort(self._skipped_s, span_s)

    def finish(self) -> Iterator[Frame]:
        yield from self._release()
        yield from self._decoded
        self._decoded = []

    def _is_calm_at(self, start_s: float, end_s: float) -> bool:
        place = bisect(self._decoded, start_s, key=_START_S)
        if not 0 < place < len(self._decoded):
            return False
        before, after = self._decoded[place - 1 : place + 1]
        if after.start_s - before.start_s >= _LONGEST_GAP_S:
            return False
        old, new = (averaged(self._glance(frame)) for frame in (before, after))
        # Repeats are told from look-alikes by how their prints move, which a blend would blur.
        if is_printed(start_s, end_s) and cv2.norm(old, new, cv2.NORM_L1) > _STILL * old.size:
            return False
        return not may_be_cut(old, new)

    def _release(self) -> Iterator[Frame]:
        """All but the last frame, which the next ones may lie after."""
        for before, after in pairwise(self._decoded):
            yield before
            for start_s, end_s in self._skipped_s:
                if before.start_s < start_s < after.start_s:
                    share = (start_s - before.start_s) / (after.start_s - before.start_s)
                    nearer, between = after if share > 0.501 else before, (before, after, share)
                    yield replace(nearer, start_s=start_s, end_s=end_s, between=between)
        self._decoded, self._skipped_s = self._decoded[-1:], []


def _in_turn(shares: list[Groups]) -> Iterator[Frame]:
    for share in cycle(shares):
        for frame in share:
            if frame is None:
                break
            yield frame
        else:
            return


@contextmanager
def _ahead(groups: Groups, room: int) -> Iterator[Groups]:
    """The same, made by a thread of its own, up to `room` frames before they are wanted."""
    queue: Queue[Frame | EllipsisType | None] = Queue(max(room, 2))
    stopped = Event()

    def make() -> None:
        try:
            for frame in takewhile(lambda _: not stopped.is_set(), groups):
                queue.put(frame)
        finally:
            queue.put(...)

    def take() -> Groups:
        while (frame := queue.get()) is not ...:
            yield frame
        making.result()

    with ThreadPoolExecutor(1) as pool:
        making = pool.submit(make)
        try:
            yield take()
        finally:
            stopped.set()
            while not queue.empty():
                queue.get()
