"""What every feature declares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from adpipe.media.records import Chunk, Needs
from adpipe.store.feature_rows import FeatureRows

# Takes chunks of any number of videos, and returns the rows of each. A feature made from another
# (`reads` is empty) is given whole FeatureRows of its upstream in their place.
Encoder = Callable[[Sequence[Any]], list[FeatureRows]]


@dataclass(frozen=True)
class Device:
    """Where a network runs: "cpu" or "cuda", and how many cores it may use."""

    kind: str = "cpu"
    threads: int = 1


@dataclass(frozen=True)
class FeatureSettings:
    """The choices that change stored features. Models are hub names or folders."""

    decoder: str = "pyav"
    speech_model: str = "openai/whisper-base"
    text_model: str = "google-bert/bert-base-chinese"  # embeds the text that `ocr` reads
    ocr_models: str = ""  # a folder with det/ and rec/; empty for PaddleOCR's own, from the hub


@dataclass(frozen=True)
class Feature:
    """Building one imports no runtime and reads no weights: planning does it every night."""

    name: str
    # Weights, preprocessing, and a revision that is raised by hand when outputs change.
    # It is part of the key, and a model refuses features of another definition.
    definition: Mapping[str, Any]
    load: Callable[[Device], Encoder]
    reads: tuple[type[Chunk], ...] = ()
    needs: Needs = field(default_factory=Needs)
    upstream: str | None = None  # the feature whose key is part of this one's
    # Part of the key when the feature comes from a media file, but no concern of a model.
    method: Mapping[str, Any] = field(default_factory=dict)
    # Downloads and converts weights, once. `load` does so too where it was not done ahead.
    prepare: Callable[[Device], None] = lambda device: None
    # Rough figures for `--dry-run`, for each second of video.
    cpu_s: float = 0.0
    stored_bytes: float = 0.0


def each(rows_of: Callable[[Any], FeatureRows]) -> Callable[[Device], Encoder]:
    """The `load` of a feature that has no network."""
    return lambda device: lambda chunks: [rows_of(chunk) for chunk in chunks]
