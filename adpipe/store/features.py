"""The feature store: immutable objects, filed under the content that they came from.

    STORE/objects/<first two digits>/<content hash>/<name>-<key>.<part>[.last].arrow
    STORE/doubts/<content hash>      a reader missed one of its objects, whatever an index says

A long video's feature is several parts, which different workers may write in any order. It is
complete when its last part and all before it exist, so one listing tells what a file lacks.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from adpipe.errors import AdpipeError, Damaged, InputError, LostObject, StorageError
from adpipe.releases import __version__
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


class Part(NamedTuple):
    label: str
    number: int
    last: bool


@dataclass(frozen=True)
class FeatureStore:
    root: Location

    @property
    def marker(self) -> Location:
        return self.root / "_adpipe_store.json"

    @property
    def doubts_folder(self) -> Location:
        return self.root / "doubts"

    def exists(self) -> bool:
        """Raises InputError for a store of a later format."""
        with suppress(Damaged):
            return read_document(self.marker) is not None
        return True

    def create(self) -> None:
        with suppress(Damaged):
            if read_document(self.marker) is not None:
                return
        write_document(self.marker, {"made_by": __version__})

    def is_of_first_release(self) -> bool:
        with suppress(Damaged, StorageError):  # whatever uses the store next names its fault
            return read_document(self.marker) == {}
        return False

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

    def write(self, ref: FeatureRef, rows: FeatureRows, part: int = 0, last: bool = True) -> bytes:
        """Returns the object."""
        data = rows.to_bytes()
        self._file(ref.source, Part(ref.label, part, last)).write(data)
        return data

    def parts(self, source: str) -> list[Part]:
        """The objects of one file."""
        names = (file.location.name for file in self.folder(source).files(recursive=False))
        matches = filter(None, map(_PART_NAME.fullmatch, names))
        return [Part(match["label"], int(match["part"]), bool(match["last"])) for match in matches]

    def finished(self, source: str) -> dict[str, int]:
        """The label of each complete feature of one file, and its number of parts."""
        numbers: dict[str, set[int]] = defaultdict(set)
        counts: dict[str, int] = {}
        for label, number, last in self.parts(source):
            numbers[label].add(number)
            if last:
                counts[label] = number + 1
        return {label: n for label, n in counts.items() if numbers[label] >= set(range(n))}

    def read(self, ref: FeatureRef) -> FeatureRows:
        """Raises LostObject unless the feature is whole, and has the next run look into it."""
        try:
            with suppress(FileNotFoundError):
                return _rows(self._file(ref.source, Part(ref.label, 0, True)))
            count = self.finished(ref.source).get(ref.label, 1)
            parts = (Part(ref.label, n, n == count - 1) for n in range(count))
            return FeatureRows.join([_rows(self._file(ref.source, part)) for part in parts])
        except (FileNotFoundError, LostObject) as error:
            raise self._doubted(ref, error) from None

    def read_part(self, ref: FeatureRef, number: int, last: bool) -> FeatureRows:
        """As `read`, for one part."""
        try:
            return _rows(self._file(ref.source, Part(ref.label, number, last)))
        except (FileNotFoundError, LostObject) as error:
            raise self._doubted(ref, error) from None

    def doubts(self) -> set[str]:
        return {file.location.name for file in self.doubts_folder.files()}

    def drop_damaged(self, source: str) -> None:
        """Reads every object of one file, and removes those that are unreadable."""
        for file in (self._file(source, part) for part in self.parts(source)):
            try:
                _rows(file)
            except (FileNotFoundError, LostObject):
                file.remove()

    def _doubted(self, ref: FeatureRef, error: Exception) -> LostObject:
        fault = error.fault if isinstance(error, LostObject) else f"{error}: missing"
        with suppress(AdpipeError):  # a reader may have no right to write
            if self.exists():
                (self.doubts_folder / ref.source).write(fault.encode(errors="replace"))
        return LostObject(fault)

    def _file(self, source: str, part: Part) -> Location:
        last = ".last" if part.last else ""
        return self.folder(source) / f"{part.label}.{part.number}{last}.arrow"


def _rows(file: Location) -> FeatureRows:
    data = file.read()
    try:
        return FeatureRows.from_bytes(data)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError):
        raise LostObject(f"{file}: damaged") from None


@dataclass(frozen=True)
class StoredVideo:
    """One video's stored features. Small enough to send to a worker; reads on demand."""

    store: FeatureStore
    content_hash: str
    refs: Mapping[str, FeatureRef]

    def read(self, name: str) -> FeatureRows:
        """No rows for a feature that the video lacks, such as pictures for a caption file."""
        return self.store.read(self.refs[name]) if name in self.refs else FeatureRows()
