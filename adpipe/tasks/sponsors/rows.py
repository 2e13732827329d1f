"""What the task `sponsors` says of one video: its tables' rows, and its statuses."""

from dataclasses import dataclass, field

# In the order that rows list them.
EVIDENCE = ("speech", "screen", "logo", "picture", "sound", "repeat")


@dataclass(frozen=True, slots=True)
class Promotion:
    """One ad, of one advertiser."""

    start_s: float
    end_s: float
    category: str = "sponsor"  # or "selfpromo"
    form: str = "read"  # or "mention" or "commercial"
    brand: str | None = None
    industry: str | None = None
    code: str | None = None
    url: str | None = None
    text: str = ""
    score: float = 1.0
    selected: bool = True
    evidence: list[str] = field(default_factory=list)

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True, slots=True)
class Sponsor:
    """A paid break."""

    start_s: float
    end_s: float
    score: float
    selected: bool
    text: str = ""
    brand: str | None = None


@dataclass(frozen=True, slots=True)
class Brand:
    """A time that a brand is said or seen."""

    start_s: float
    end_s: float
    brand: str
    source: str  # "speech", "screen" or "logo"
    score: float
    selected: bool


@dataclass(frozen=True, slots=True)
class TranscriptLine:
    start_s: float
    end_s: float
    text: str
    language: str | None
    source: str  # "captions", "subtitles" or "speech"


@dataclass(frozen=True)
class SponsorRows:
    sponsor_status: str = "not_run"  # or "checked", "no_text" or "unsupported_language"
    sponsors: list[Sponsor] = field(default_factory=list)
    transcripts: list[TranscriptLine] = field(default_factory=list)
    promotions: list[Promotion] = field(default_factory=list)
    brands: list[Brand] = field(default_factory=list)
    sponsor_evidence: str | None = None  # "words", "pictures" or "words and pictures"
