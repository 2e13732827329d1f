"""What adpipe says about one video. Each record is a table's row, less its `video_id`."""

from dataclasses import dataclass, field

LOWEST_SCORE = 0.01  # candidates under this are left out of `tags` and `sponsors`


@dataclass(frozen=True, slots=True)
class Shot:
    shot_index: int
    start_s: float
    end_s: float
    text: str | None = None  # on screen, where the `ocr` feature is stored


@dataclass(frozen=True, slots=True)
class Segment:
    segment_index: int
    start_s: float
    end_s: float
    score: float


@dataclass(frozen=True, slots=True)
class Tag:
    segment_index: int
    start_s: float
    end_s: float
    tag: str
    score: float
    selected: bool
    source: str  # "trained" or "zero_shot"


@dataclass(frozen=True, slots=True)
class Sponsor:
    start_s: float
    end_s: float
    score: float
    selected: bool
    text: str = ""
    brand: str | None = None


@dataclass(frozen=True, slots=True)
class TranscriptLine:
    start_s: float
    end_s: float
    text: str
    language: str | None
    source: str  # "captions", "subtitles" or "speech"


@dataclass(frozen=True)
class SceneRows:
    """The result of the task `scenes`. Each field is a table."""

    shots: list[Shot] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)


@dataclass(frozen=True)
class SponsorRows:
    """The result of the task `sponsors`."""

    sponsor_status: str  # "checked", "no_text" or "unsupported_language"
    sponsors: list[Sponsor] = field(default_factory=list)
    transcripts: list[TranscriptLine] = field(default_factory=list)
