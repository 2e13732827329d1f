"""An open media file, which FFmpeg may read as media and as nothing else."""

import io
import os
import re
from dataclasses import dataclass, field

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from adpipe.errors import BadFile
from adpipe.media.chunks import MAX_DURATION_S

MAX_PIXELS = 8192 * 4352  # 8K

# Containers only. Playlists and concat lists, which name other files and addresses, are left out.
_FORMATS = (
    "mov,matroska,avi,flv,live_flv,mpegts,mpeg,asf,ogg,mxf,dv,rm,ivf,nut,wtv,gif,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,mp3,aac,ac3,eac3,flac,wav,w64,aiff,caf,amr,au,ape,wv"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
_ASIDES = (
    Disposition.comment
    | Disposition.dub
    | Disposition.karaoke
    | Disposition.visual_impaired
    | Disposition.hearing_impaired
    | Disposition.descriptions
)
_ASIDE_NAMES = re.compile(r"[ck]omment|descri|\bdub", re.IGNORECASE)


class Cursor(io.RawIOBase):
    """Reads a shared descriptor from a position of its own."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._position = descriptor, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        size = os.fstat(self._descriptor).st_size if size < 0 else size
        data = os.pread(self._descriptor, size, self._position)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = (0, self._position, os.fstat(self._descriptor).st_size)
        self._position = max(0, origins[whence] + offset)
        return self._position


@dataclass
class MediaFile:
    """`warnings` gathers the damage that a player would get past."""

    descriptor: int
    threads: int = 1
    warnings: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def open(self) -> InputContainer:
        if self.size == 0:
            raise BadFile("the file is empty")
        try:
            return av.open(
                Cursor(self.descriptor),
                "r",
                container_options=_OPTIONS,
                metadata_errors="replace",
                buffer_size=1 << 18,
            )
        except av.FFmpegError:
            raise BadFile("not a video or audio file, or its header is cut off") from None

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


class Clock:
    """Turns one stream's timestamps into seconds as a player shows them."""

    def __init__(self, container: InputContainer, stream: Stream) -> None:
        self.tick_s = float(stream.time_base or 1)
        self._offset_s = -(container.start_time or 0) / av.time_base
        self.end_s = 0.0  # of the latest packet or frame

    def span(self, timestamp: int | None, ticks: int | None, usual_s: float) -> tuple[float, float]:
        """`usual_s` is the length of a packet or frame that does not state its own."""
        start_s = self.end_s if timestamp is None else timestamp * self.tick_s + self._offset_s
        self.end_s = start_s + (ticks * self.tick_s if ticks and ticks > 0 else usual_s)
        if self.end_s > MAX_DURATION_S + 1:
            raise BadFile(f"longer than the limit of {MAX_DURATION_S // 3600} hours")
        return start_s, self.end_s


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    """The stream that a player would show. Cover art is not one."""
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    best = container.streams.best("video")
    return next((stream for stream in streams if stream is best), next(iter(streams), None))


def sound_stream(container: InputContainer) -> av.AudioStream | None:
    streams = container.streams.audio
    marked = (stream for stream in streams if stream.disposition & Disposition.default)
    return next(marked, next(iter(streams), None))


def sound_tracks(container: InputContainer) -> list[av.AudioStream]:
    """The main track and, if it is one channel of several, the others: masters keep them apart.

    Another language, a commentary or a description is not a channel.
    """
    main = sound_stream(container)
    if main is None:
        return []

    def is_mono(stream: av.AudioStream) -> bool:
        return stream.codec_context is not None and stream.channels == 1

    def is_channel(stream: av.AudioStream) -> bool:
        names = " ".join(stream.metadata.get(key, "") for key in ("title", "name", "handler_name"))
        is_aside = stream.disposition & _ASIDES or _ASIDE_NAMES.search(names)
        return is_mono(stream) and stream.language in (main.language, "und", None) and not is_aside

    others = (stream for stream in container.streams.audio if stream is not main)
    return [main, *filter(is_channel, others)] if is_mono(main) else [main]


def read_only(container: InputContainer, *wanted: Stream) -> None:
    for stream in container.streams:
        if stream not in wanted:
            stream.discard = av.stream.Discard.all


def check_picture_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise BadFile(f"its picture of {width}x{height} is over the limit of 8K")
