"""What decoding is asked for, and the bounded chunks that it answers with."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

SAMPLE_RATE = 16_000


class View(NamedTuple):
    """A size at which keyframes are wanted: the whole upright frame, in RGB, never cropped.

    With `keep_shape` the picture fits inside the size, and is not enlarged.
    """

    width: int
    height: int
    keep_shape: bool = False
    middle_only: bool = False


@dataclass(frozen=True)
class Needs:
    """What one pass over a media file must deliver."""

    probe: bool = False
    shots: bool = False
    views: frozenset[View] = frozenset()
    mel: bool = False
    frames: bool = False
    speech: bool = False

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(**{name: value | getattr(other, name) for name, value in vars(self).items()})


@dataclass(frozen=True, kw_only=True)
class Chunk:
    """A part of one stream of results. Every stream that was asked for ends in a `last` part."""

    part: int = 0
    last: bool = True
    warning: str | None = None


@dataclass(frozen=True)
class Probe(Chunk):
    """A file's facts. The size is as displayed, and None without a picture."""

    duration_s: float
    width: int | None
    height: int | None
    has_audio: bool


@dataclass(frozen=True)
class ShotChunk(Chunk):
    """Consecutive shots. A file without a picture has none."""

    start_s: np.ndarray
    end_s: np.ndarray
    thumbnails: list[bytes]
    # For each view, uint8 (shots, 3, height, width, 3): the first, middle and last frame.
    # The second axis is 1 for a `middle_only` view.
    keyframes: dict[View, np.ndarray] = field(default_factory=dict)
    mel: np.ndarray | None = None  # float16 (shots, bands, steps), log power


@dataclass(frozen=True)
class FrameChunk(Chunk):
    """One JPEG a second."""

    start_s: np.ndarray
    end_s: np.ndarray
    jpegs: list[bytes]


@dataclass(frozen=True)
class SoundChunk(Chunk):
    """Up to five minutes of mono float32 sound at SAMPLE_RATE, cut at a quiet moment."""

    start_s: float
    samples: np.ndarray


@dataclass(frozen=True)
class WordChunk(Chunk):
    """Timed words, in order, from a caption file or a subtitle stream.

    Joined with spaces they are the text. In a script without spaces a word is a short phrase.
    """

    start_s: np.ndarray
    end_s: np.ndarray
    words: list[str]
    language: str | None  # as the file declares it: lower case, no region
    source: str  # "captions" or "subtitles"
