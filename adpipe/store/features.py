"""The feature store: immutable objects, filed under the content that they came from.

    STORE/objects/<first two digits>/<content hash>/<name>-<key>.<part>[.last].arrow

A long video's feature is several parts, which different workers may write in any order. It is
complete when its last part and all before it exist, so one listing tells what a file lacks.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from adpipe.errors import InputError
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.formats import read_document, write_document
from adpipe.store.location import Location

_PART_NAME = re.compile(r"(?P<label>\w+-[0-9a-f]+)\.(?P<part>\d+)(?P<last>\.last)?\.arrow")


@dataclass(frozen=True, slots=True)
class FeatureRef:
    """Names a feature of the media or caption file whose content hash is `source`."""

    source: str
    name: str
    key: str

    @property
    def label(self) -> str:
        return f"{self.name}-{self.key}"


@dataclass(frozen=True)
class FeatureStore:
    root: Location

    @property
    def marker(self) -> Location:
        return self.root / "_adpipe_store.json"

    def exists(self) -> bool:
        return read_document(self.marker) is not None

    def create(self) -> None:
        if not self.exists():
            write_document(self.marker, {})

    def require(self) -> None:
        if not self.exists():
            raise InputError(f"{self.root}: not a feature store; `adpipe extract` makes one")

    def folder(self, source: str) -> Location:
        return self.root / f"objects/{source[:2]}/{source}"

    def object_prefixes(self) -> list[Location]:
        """Between them these hold every object, a 256th each."""
        return [self.root / f"objects/{number:02x}" for number in range(256)]

    def model_folder(self, model_id: str) -> Location:
        """Where the store keeps its copy of a model that has labelled tables."""
        return self.root / f"models/{model_id}"

    def write(self, ref: FeatureRef, rows: FeatureRows, part: int = 0, last: bool = True) -> None:
        self._part(ref, part, last).write(rows.to_bytes())

    def finished(self, source: str) -> dict[str, int]:
        """The label of each complete feature of one file, and its number of parts."""
        parts: dict[str, set[int]] = defaultdict(set)
        counts: dict[str, int] = {}
        for file in self.folder(source).files(recursive=False):
            if match := _PART_NAME.fullmatch(file.location.name):
                parts[match["label"]].add(int(match["part"]))
                if match["last"]:
                    counts[match["label"]] = int(match["part"]) + 1
        return {label: n for label, n in counts.items() if parts[label] >= set(range(n))}

    def read(self, ref: FeatureRef) -> FeatureRows:
        """Raises FileNotFoundError unless the feature is complete."""
        return FeatureRows.join(list(self.read_parts(ref)))

    def read_parts(self, ref: FeatureRef) -> Iterator[FeatureRows]:
        """As `read`, one bounded part at a time."""
        try:
            objects: Iterable[bytes] = [self._part(ref, 0, last=True).read()]
        except FileNotFoundError:
            count = self.finished(ref.source).get(ref.label)
            if count is None:
                raise
            objects = (self._part(ref, n, n == count - 1).read() for n in range(count))
        return map(FeatureRows.from_bytes, objects)

    def _part(self, ref: FeatureRef, part: int, last: bool) -> Location:
        return self.folder(ref.source) / f"{ref.label}.{part}{'.last' if last else ''}.arrow"


@dataclass(frozen=True)
class StoredVideo:
    """One video's stored features. Small enough to send to a worker; reads on demand."""

    store: FeatureStore
    content_hash: str
    refs: Mapping[str, FeatureRef]

    def read(self, name: str) -> FeatureRows:
        """No rows for a feature that the video lacks, such as pictures for a caption file."""
        return self.store.read(self.refs[name]) if name in self.refs else FeatureRows()
