"""A file in, timed frames out: by PyAV, or by decord, which reads fewer kinds of file.

decord puts its own old FFmpeg and C++ runtime before every library that is loaded after it, which
can crash the process. So it is imported last, and only in the decoding child.
"""

import math
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from itertools import chain

import av
from av.container import InputContainer

from adpipe.errors import BadFile
from adpipe.media.clock import steady_packets
from adpipe.media.frames import Frame, Look
from adpipe.media.source import (
    MAX_PIXELS,
    Clock,
    MediaFile,
    check_picture_size,
    picture_stream,
)

# Undecodable packets at the end of a file are a break, not a blemish, past this length or share.
_LOST_END_S, _LOST_END_SHARE = 1.0, 0.25


class Reader:
    """One pass over a file's picture: its packets, and the frames that they decode to."""

    def __init__(self, container: InputContainer, threads: int) -> None:
        stream = picture_stream(container)
        if stream is None:
            raise BadFile("it has no picture")
        _configure(stream, threads)
        self._container, self.stream, self.codec = container, stream, stream.codec_context
        self._clock, self.packet_clock = Clock(container, stream), Clock(container, stream)
        self.usual_s = usual_frame_s(stream)
        self._turns: int | None = None
        self.fault: str | None = None

    def packets(self) -> Iterator[av.Packet]:
        """The last is empty, and brings out the frames that the decoder holds."""
        for packet in steady_packets(self._container, [self.stream]):
            if packet.size:
                self.packet_clock.span(packet.dts, packet.duration, self.usual_s)
            yield packet

    def decode(self, packet: av.Packet | None) -> list[Frame]:
        try:
            images = self.stream.decode(packet)
        except av.FFmpegError as error:
            self.fault = error.strerror
            return []
        if images and self._turns is None:
            self._turns = round(images[0].rotation / 90) % 4
        return [Frame(*self.span_s(image), image, self._turns or 0) for image in images]

    def span_s(self, timed: av.Packet | av.VideoFrame) -> tuple[float, float]:
        return self._clock.span(timed.pts, timed.duration, self.usual_s)


def read_frames(file: MediaFile, keyframes_s: float | None = None) -> Generator[Frame]:
    """Every frame, or only keyframes that are at least `keyframes_s` apart."""
    with file.open() as container:
        reader = Reader(container, file.threads)
        every = chain.from_iterable(map(reader.decode, reader.packets()))
        frames = every if keyframes_s is None else _keyframes(reader, keyframes_s)
        yield from checked(file, frames, [reader])


def _keyframes(reader: Reader, apart_s: float) -> Iterator[Frame]:
    due_s = -math.inf
    for packet in reader.packets():
        if packet.is_keyframe and reader.packet_clock.end_s >= due_s:
            due_s = reader.packet_clock.end_s + apart_s
            yield from reader.decode(packet) + reader.decode(None)
            reader.codec.flush_buffers()


def checked(file: MediaFile, frames: Iterable[Frame], readers: list[Reader]) -> Iterator[Frame]:
    """These readers' frames, at times that never go back. Then says what was wrong with them."""
    previous: Frame | None = None
    for frame in frames:
        if previous and frame.start_s <= previous.start_s:
            frame = replace(
                frame, start_s=previous.end_s, end_s=previous.end_s + readers[0].usual_s
            )
        previous = frame
        yield frame
    fault = next((reader.fault for reader in readers if reader.fault), None)
    if previous is None:
        raise BadFile(f"no picture could be decoded ({fault or 'it has no frames'})")
    end_s = max(reader.packet_clock.end_s for reader in readers)
    if fault and end_s - previous.end_s > min(_LOST_END_S, _LOST_END_SHARE * end_s):
        raise BadFile(f"the picture breaks off at {previous.end_s:.1f} s ({fault})")
    if fault:
        file.warn("some damaged picture packets were skipped")


def usual_frame_s(stream: av.VideoStream) -> float:
    rate = float(stream.guessed_rate or stream.average_rate or 0)
    return 1 / rate if 0 < rate <= 240 else 1 / 25


def _configure(stream: av.VideoStream, threads: int) -> None:
    codec = stream.codec_context
    if codec is None:
        raise BadFile("its picture has a codec that FFmpeg cannot decode")
    check_picture_size(codec.width, codec.height)
    codec.thread_count = threads
    codec.thread_type = "AUTO"
    # No other frame is predicted from these, so the saving leaves no drift.
    codec.options = {"skip_loop_filter": "noref", "max_pixels": str(MAX_PIXELS)}


def read_with_decord(file: MediaFile, look: Look) -> Iterator[Frame]:
    """The frames are upright already."""
    # decord counts from the start of the picture, and a player from the start of the file.
    first = next(read_frames(file))
    import decord

    try:
        reader = decord.VideoReader(f"/dev/fd/{file.descriptor}", num_threads=file.threads)
        spans = reader.get_frame_timestamp(range(len(reader))).astype(float)
        for start_s, end_s in (spans - spans[0, 0] + first.start_s).tolist():
            image = av.VideoFrame.from_numpy_buffer(reader.next().asnumpy(), format="rgb24")
            image.color_trc = first.image.color_trc
            image.color_primaries = first.image.color_primaries
            yield Frame(start_s, end_s, image)
    except (decord.DECORDError, RuntimeError, AssertionError, StopIteration):
        raise BadFile("decord cannot read its picture; try `--decoder pyav`") from None
