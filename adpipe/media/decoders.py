"""A file in, timed frames out: by PyAV, or by decord, which reads fewer kinds of file.

decord puts its own old FFmpeg and C++ runtime before every library that is loaded after it, which
can crash the process. So it is imported last, and only in the decoding child.
"""

import math
from collections.abc import Generator, Iterator

import av

from adpipe.errors import BadFile
from adpipe.media.clock import steady_packets
from adpipe.media.frames import Frame
from adpipe.media.source import (
    MAX_PIXELS,
    Clock,
    MediaFile,
    check_picture_size,
    picture_stream,
)

# Undecodable packets at the end of a file are a break, not a blemish, past this length or share.
_LOST_END_S, _LOST_END_SHARE = 1.0, 0.25


def read_frames(file: MediaFile, keyframes_s: float | None = None) -> Generator[Frame]:
    """Every frame, or only keyframes that are at least `keyframes_s` apart."""
    with file.open() as container:
        stream = picture_stream(container)
        if stream is None:
            return
        _configure(stream, file.threads)
        clock, packet_clock = Clock(container, stream), Clock(container, stream)
        usual_s = usual_frame_s(stream)
        previous: Frame | None = None
        fault = None
        due_s = -math.inf
        for packet in steady_packets(container, [stream]):
            if packet.size:
                packet_clock.span(packet.dts, packet.duration, usual_s)
            if keyframes_s is not None:
                if not packet.is_keyframe or packet_clock.end_s < due_s:
                    continue
                due_s = packet_clock.end_s + keyframes_s
            try:
                images = stream.decode(packet)
                if keyframes_s is not None:
                    images += stream.decode(None)
                    stream.codec_context.flush_buffers()
            except av.FFmpegError as error:
                fault = error.strerror
                continue
            for image in images:
                start_s, end_s = clock.span(image.pts, image.duration, usual_s)
                if previous is None:
                    turns = round(image.rotation / 90) % 4
                elif start_s <= previous.start_s:
                    start_s, end_s = previous.end_s, previous.end_s + usual_s
                previous = Frame(start_s, end_s, image, turns)
                yield previous
        if previous is None:
            raise BadFile(f"no picture could be decoded ({fault or 'it has no frames'})")
        lost_s = packet_clock.end_s - previous.end_s
        if fault and lost_s > min(_LOST_END_S, _LOST_END_SHARE * packet_clock.end_s):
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


def read_with_decord(file: MediaFile) -> Iterator[Frame]:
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
