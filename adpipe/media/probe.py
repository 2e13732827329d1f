"""A file's length and size, from its packets and first frame: headers lie."""

from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice, takewhile

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Stream

from adpipe.errors import BadFile
from adpipe.media.chunks import Probe
from adpipe.media.clock import may_jump, steady_packets
from adpipe.media.decoders import read_frames, usual_frame_s
from adpipe.media.frames import Frame, Look, Scaler, fit_inside
from adpipe.media.light import HDR_CURVES, SDR_WHITE_NITS, Developer
from adpipe.media.source import Clock, MediaFile, picture_stream, sound_stream

# A header that promises this much more than a faulty file holds shows that it was cut short.
_SHORTFALL_S = 0.5

_SAMPLES, _FEWEST_SAMPLES, _OPENING_S = 24, 3, 4.0
_BOX, _OFF_CENTRE_PIXELS = (640, 640), 3
_LIT = 20  # of 255. Compression leaves bars a little above black.
_LEAST_BARS, _LEAST_PICTURE = 0.03, 0.25  # shares of a side
_BRIGHTEST_WHITE_NITS = 260.0  # BT.2408's white of 203 nits, with room for highlights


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


def survey(file: MediaFile, duration_s: float, beat: Callable[[], None]) -> Look:
    """Most files cost one frame: it is lit to its edges, and is not HDR."""
    scale, lit, peaks_nits = None, None, [SDR_WHITE_NITS]
    shares = (1.0, 1.0)
    with closing(_samples(replace(file, threads=1, warnings=[]), duration_s, beat)) as frames:
        for frame in frames:
            image = frame.image
            upright = (
                (image.height, image.width) if frame.turns % 2 else (image.width, image.height)
            )
            scale = scale or Scaler(*fit_inside(*upright, *_BOX), Look(), "POINT")
            is_lit = cv2.inRange(scale(frame), np.zeros(3), np.full(3, _LIT, float)) == 0
            lit = is_lit if lit is None else lit | is_lit
            shares = picture_shares(lit)
            if image.color_trc in HDR_CURVES:
                nits = Developer("POINT").nits(image, (64, 64))
                peaks_nits.append(float(np.percentile(nits.max(axis=2), 99)))
            elif shares == (1, 1) and lit.mean() > 0.8:
                break
    return Look(*shares, min(max(peaks_nits), _BRIGHTEST_WHITE_NITS))


def picture_shares(lit: np.ndarray) -> tuple[float, float]:
    """The shares of the width and height inside bars, from the pixels that were ever lit.

    Bars come in pairs, and may hold a logo or subtitles. What they frame is a large, mostly lit
    rectangle, which lettering on black is not.
    """
    height, width = lit.shape
    left, top = _bar(lit.mean(axis=0)), _bar(lit.mean(axis=1))
    inside = lit[top : height - top, left : width - left]
    shares = inside.shape[1] / width, inside.shape[0] / height
    outside = (lit.sum() - inside.sum()) / max(lit.size - inside.size, 1)
    is_framed = min(shares) >= _LEAST_PICTURE and inside.mean() > 0.6 and outside < 0.15
    return shares if is_framed else (1.0, 1.0)


def _bar(lit_shares: np.ndarray) -> int:
    is_picture = lit_shares >= lit_shares.max() / 2
    narrower, wider = sorted([int(is_picture.argmax()), int(is_picture[::-1].argmax())])
    bar = wider if wider - narrower <= _OFF_CENTRE_PIXELS else narrower
    return bar if 2 * bar >= _LEAST_BARS * len(lit_shares) else 0


def _samples(file: MediaFile, duration_s: float, beat: Callable[[], None]) -> Generator[Frame]:
    """Keyframes from all through the file; if it has few, its opening seconds too."""
    count = 0
    # The full pass that follows says what is wrong with a file.
    with suppress(BadFile, av.FFmpegError):
        for frame in read_frames(file, keyframes_s=duration_s / _SAMPLES):
            beat()
            count += 1
            yield frame
        if count < _FEWEST_SAMPLES:
            opening = takewhile(lambda frame: frame.start_s < _OPENING_S, read_frames(file))
            yield from islice(opening, 12, None, 12)
