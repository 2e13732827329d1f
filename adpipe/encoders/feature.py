"""What every feature declares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from adpipe.media.chunks import Chunk, Needs
from adpipe.releases import FIRST_METHODS
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.formats import digest

# Takes chunks of any number of videos, and returns the rows of each. A feature made from another
# (`reads` is empty) is given whole FeatureRows of its upstream in their place.
Encoder = Callable[[Sequence[Any]], list[FeatureRows]]


@dataclass(frozen=True)
class Feature:
    """Building one imports no runtime and reads no weights: planning does it every night."""

    name: str
    # What it means: the network, its preprocessing, the shape. A model refuses features of another
    # definition, so a better way to the same meaning is a revision in releases.py instead.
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

    def means(self, definition: Mapping[str, Any]) -> bool:
        """Whether a model that was trained on that definition can use this feature."""
        method = FIRST_METHODS.get(self.name, {})
        return digest({**method, **definition}) == digest({**method, **self.definition})


def each(rows_of: Callable[[Any], FeatureRows]) -> Callable[[Device], Encoder]:
    """The `load` of a feature that has no network."""
    return lambda device: lambda chunks: [rows_of(chunk) for chunk in chunks]
