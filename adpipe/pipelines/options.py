"""The choices that every command which computes features shares."""

from dataclasses import dataclass, field
from typing import Protocol

from adpipe.encoders.feature import FeatureSettings
from adpipe.media.records import DecodeRequest


@dataclass(frozen=True)
class RunOptions:
    feature_settings: FeatureSettings = field(default_factory=FeatureSettings)
    device: str = "auto"
    runner: str = "auto"
    retry_failed: bool = False
    doubt_store: bool = False  # read every object, and compute the damaged ones again
    hang_s: float = DecodeRequest.hang_s
    decoder_memory_gb: float = DecodeRequest.memory_gb
    # The feature settings that the user named. Tables take the others from their last run.
    given_settings: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Scope:
    """How much of a catalog one run takes on."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    sample: int | None = None
    max_hours: float | None = None
    prune: bool = False
    redo: bool = False
    dry_run: bool = False


class Observer(Protocol):
    def begin(self, videos: int, size: int) -> None:
        """`size` is in bytes, which tell the time left better than a count does."""

    def advance(self, size: int, failed: bool) -> None: ...
