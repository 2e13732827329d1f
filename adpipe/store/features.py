"""The feature store: immutable objects, filed under the content that they came from.

    STORE/objects/<first two digits>/<content hash>/<name>-<key>.<part>[.last].arrow
    STORE/objects/<first two digits>/<content hash>/small.zip
    STORE/doubts/<content hash>      a reader missed one of its objects, whatever an index says

A long video's feature is several parts, which different workers may write in any order. It is
complete when its last part and all before it exist, so one listing tells what a file lacks.

A bucket charges by the request, so there the small objects of a file's first batch are packed in
one zip, to which nothing is ever added.
"""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pyarrow as pa

from adpipe.errors import AdpipeError, Damaged, InputError, LostObject, StorageError
from adpipe.releases import __version__
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.formats import read_document, write_document
from adpipe.store.location import Listed, Location
from adpipe.store.overlap import for_each

_PART_NAME = re.compile(r"(?P<label>\w+-[0-9a-f]+)\.(?P<part>\d+)(?P<last>\.last)?\.arrow")
_PACK, _PACKED_BYTES = "small.zip", 64 << 10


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

    @property
    def name(self) -> str:
        return f"{self.label}.{self.number}{'.last' if self.last else ''}.arrow"


@dataclass
class Unwritten:
    """Objects on their way to the store."""

    objects: dict[str, dict[Part, bytes]] = field(default_factory=dict)  # by source
    new_sources: set[str] = field(default_factory=set)  # those that had no feature stored

    def add(self, ref: FeatureRef, rows: FeatureRows, part: int = 0, last: bool = True) -> bytes:
        data = rows.to_bytes()
        self.objects.setdefault(ref.source, {})[Part(ref.label, part, last)] = data
        return data

    def taken(self, sources: Collection[str]) -> Unwritten:
        """Removes these files' objects, to be written ahead of the rest and unpacked."""
        return Unwritten({s: self.objects.pop(s) for s in list(self.objects) if s in sources})

    @property
    def size(self) -> int:
        return sum(len(data) for objects in self.objects.values() for data in objects.values())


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

    def is_empty(self) -> bool:
        return not (self.root / "objects").has_files()

    def folder(self, source: str) -> Location:
        return self.root / f"objects/{source[:2]}/{source}"

    def object_prefixes(self) -> list[Location]:
        """Between them these hold every object, a 256th each."""
        return [self.root / f"objects/{number:02x}" for number in range(256)]

    def model_folder(self, model_id: str) -> Location:
        """Where the store keeps its copy of a model that has labelled tables."""
        return self.root / f"models/{model_id}"

    def write(self, ref: FeatureRef, rows: FeatureRows, part: int = 0, last: bool = True) -> None:
        self._file(ref.source, Part(ref.label, part, last)).write(rows.to_bytes())

    def write_all(self, unwritten: Unwritten) -> None:
        """Many at once. When it returns they are all stored."""

        def groups() -> Iterator[tuple[str, dict[Part, bytes]]]:
            for source, objects in unwritten.objects.items():
                packs = source in unwritten.new_sources and not self.root.is_local
                small = {p: d for p, d in objects.items() if packs and len(d) <= _PACKED_BYTES}
                yield from ((source, {p: d}) for p, d in objects.items() if p not in small)
                if small:
                    yield source, small

        def write(group: tuple[str, dict[Part, bytes]]) -> None:
            source, objects = group
            named, folder = {part.name: data for part, data in objects.items()}, self.folder(source)
            # Another worker, or another run, may have packed other features of the same content.
            if len(named) == 1 or not (folder / _PACK).create(_zipped(named)):
                for name, data in named.items():
                    (folder / name).write(data)

        for_each(write, groups())

    def parts(self, source: str) -> list[Part]:
        """The objects of one file."""
        names = {file.location.name for file in self.folder(source).files(recursive=False)}
        if _PACK in names:
            with suppress(LostObject):  # what it held is then lacking
                names.update(self._packed(source))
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
                return self._rows(ref.source, Part(ref.label, 0, True))
            count = self.finished(ref.source).get(ref.label, 1)
            parts = (Part(ref.label, n, n == count - 1) for n in range(count))
            return FeatureRows.join([self._rows(ref.source, part) for part in parts])
        except (FileNotFoundError, LostObject) as error:
            raise self._doubted(ref, error) from None

    def read_all(self, refs: Collection[FeatureRef]) -> dict[FeatureRef, FeatureRows]:
        """As `read`, in fewer requests: each file's pack is fetched once."""
        packed: dict[str, dict[str, bytes]] = defaultdict(dict)
        for source in {ref.source for ref in refs}:
            with suppress(LostObject):
                packed[source] = self._packed(source)
        found = {}
        for ref in refs:
            with suppress(KeyError, LostObject):
                part = Part(ref.label, 0, True)
                found[ref] = _parsed(packed[ref.source][part.name], self._file(ref.source, part))
        return {ref: found[ref] if ref in found else self.read(ref) for ref in refs}

    def read_part(self, ref: FeatureRef, number: int, last: bool) -> FeatureRows:
        """As `read`, for one part."""
        try:
            return self._rows(ref.source, Part(ref.label, number, last))
        except (FileNotFoundError, LostObject) as error:
            raise self._doubted(ref, error) from None

    def doubts(self) -> set[str]:
        return {file.location.name for file in self.doubts_folder.files()}

    def drop_damaged(self, source: str) -> None:
        """Reads every object of one file, and removes those that are unreadable."""
        for file in (listed.location for listed in self.folder(source).files(recursive=False)):
            try:
                if file.name == _PACK:
                    self._packed(source)
                elif _PART_NAME.fullmatch(file.name):
                    _parsed(file.read(), file)
            except (FileNotFoundError, LostObject):
                file.remove()

    def packed_in(self, file: Listed) -> list[Listed]:
        """A pack's objects, as if they were files beside it. Empty for any other file."""
        folder = file.location.parent
        with suppress(LostObject):
            held = self._packed(folder.name) if file.location.name == _PACK else {}
            return [replace(file, location=folder / name, size=len(held[name])) for name in held]
        return []

    def drop_packed(self, files: Collection[Location]) -> None:
        """Of `packed_in`. A pack is replaced in one step, so a reader always finds the rest."""
        unwanted = set(files)

        def thin(folder: Location) -> None:
            with suppress(LostObject):
                if held := self._packed(folder.name):
                    kept = {name: held[name] for name in held if folder / name not in unwanted}
                    (folder / _PACK).write(_zipped(kept))

        for_each(thin, {file.parent for file in unwanted})

    def _doubted(self, ref: FeatureRef, error: Exception) -> LostObject:
        fault = error.fault if isinstance(error, LostObject) else f"{error}: missing"
        with suppress(AdpipeError):  # a reader may have no right to write
            if self.exists():
                (self.doubts_folder / ref.source).write(fault.encode(errors="replace"))
        return LostObject(fault)

    def _file(self, source: str, part: Part) -> Location:
        return self.folder(source) / part.name

    def _rows(self, source: str, part: Part) -> FeatureRows:
        file = self._file(source, part)
        try:
            return _parsed(file.read(), file)
        except FileNotFoundError:
            if (data := self._packed(source).get(part.name)) is None:
                raise
            return _parsed(data, file)

    def _packed(self, source: str) -> dict[str, bytes]:
        """By name. A zip has checksums, so these are as they were written."""
        file = self.folder(source) / _PACK
        try:
            with zipfile.ZipFile(io.BytesIO(file.read())) as pack:
                return {name: pack.read(name) for name in pack.namelist()}
        except FileNotFoundError:
            return {}
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
            raise LostObject(f"{file}: damaged") from None


def _zipped(objects: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as pack:
        for name, data in objects.items():
            pack.writestr(zipfile.ZipInfo(name), data)
    return sink.getvalue()


def _parsed(data: bytes, file: Location) -> FeatureRows:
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
