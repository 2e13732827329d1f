"""What decoding is asked for, and the bounded chunks that it answers with."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

SAMPLE_RATE = 16_000
LEVELS_A_SECOND = 10
MAX_DURATION_S = 12 * 3600

# Each is a `frames.ReadFrames`.
DECODERS = {
    "pyav": "adpipe.media.skimming:skim_frames",
    "decord": "adpipe.media.decoders:read_with_decord",
}


class Mel(NamedTuple):
    window: int = 512
    hop: int = 256
    bands: int = 64
    steps: int = 64  # a shot's width


class View(NamedTuple):
    """A size at which keyframes are wanted: the upright picture inside any bars, in RGB.

    With `keep_shape` the whole frame fits inside the size, and is not enlarged.
    """

    width: int
    height: int
    keep_shape: bool = False
    middle_only: bool = False


MEL = Mel()
SMALL_VIEW = View(320, 180)  # a quarter of 720p, as in the structuring paper
SQUARE_VIEW = View(224, 224, middle_only=True)
FRAME_VIEW, FRAME_QUALITY = View(256, 144), 85  # the sponsor paper's size
COLOUR_VIEW, COLOUR_STEPS_A_SECOND = View(16, 9), 10
PRINT_VIEW, PRINTS_A_SECOND, PRINTS_A_CHUNK = View(40, 24), 10, 1200


@dataclass(frozen=True)
class Needs:
    """What one pass over a media file must deliver."""

    probe: bool = False
    shots: bool = False
    views: frozenset[View] = frozenset()
    mel: bool = False
    frames: bool = False
    colours: bool = False
    prints: bool = False
    speech: bool = False
    levels: bool = False

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(**{name: value | getattr(other, name) for name, value in vars(self).items()})


@dataclass(frozen=True)
class DecodeRequest:
    needs: Needs
    mel_filters: np.ndarray | None = None  # given when `needs.mel`
    decoder: str = "pyav"
    threads: int = 1
    hang_s: float = 60.0  # without progress
    memory_gb: float = 6.0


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
    # For each view, uint8 (shots, 3, height, width, 3): frames at its start, middle and end.
    # The second axis is 1 for a `middle_only` view.
    keyframes: dict[View, np.ndarray] = field(default_factory=dict)
    mel: np.ndarray | None = None  # float16 (shots, bands, steps), decibels


@dataclass(frozen=True)
class FrameChunk(Chunk):
    """One JPEG a second."""

    start_s: np.ndarray
    end_s: np.ndarray
    jpegs: list[bytes]


@dataclass(frozen=True)
class ColourChunk(Chunk):
    """Tiny pictures at even steps of time."""

    start_s: np.ndarray
    end_s: np.ndarray
    pictures: np.ndarray  # uint8 (steps, height, width, 3)


@dataclass(frozen=True)
class PrintChunk(Chunk):
    """Tiny grey pictures, one for every step of time."""

    start_s: np.ndarray
    end_s: np.ndarray
    pictures: np.ndarray  # uint8 (steps, height, width)


@dataclass(frozen=True)
class SoundChunk(Chunk):
    """Up to five minutes of mono float32 sound at SAMPLE_RATE, cut at a quiet moment."""

    start_s: float
    samples: np.ndarray


@dataclass(frozen=True)
class LevelChunk(Chunk):
    """The whole sound's level at even steps of time."""

    decibels: np.ndarray  # float16, below full scale


@dataclass(frozen=True)
class WordChunk(Chunk):
    """Timed words, in order, from a caption file, a subtitle stream or recognised speech.

    Joined with spaces they are the text. In a script without spaces a word is a short phrase.
    """

    start_s: np.ndarray
    end_s: np.ndarray
    words: list[str]
    language: str | None  # as the file declares it: lower case, no region
    source: str  # "captions", "subtitles" or "speech"
    # Of speech, for each window: its start, Whisper's guess, that guess's chance, and its tokens.
    language_guesses: list[tuple[float, str, float, int]] = field(default_factory=list)
