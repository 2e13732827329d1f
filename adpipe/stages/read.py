"""Reads catalog files: their bytes, and the hashes that name them in the store."""

import hashlib
import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from adpipe.errors import Archived, BadFile, StorageError
from adpipe.inputs.file_names import may_be_other_data
from adpipe.media.captions import NotATranscript, check_size, read_captions
from adpipe.media.chunks import WordChunk
from adpipe.stages.records import NotRestored, StillChanging, Unreadable
from adpipe.store.formats import digest
from adpipe.store.index import KnownFile
from adpipe.store.location import Listed


class MediaCopy(ExitStack):
    """A media file on this machine, opened or downloaded when it is first needed.

    A download has no name on disk, so it goes with the process however that ends.
    """

    def __init__(self, file: Listed) -> None:
        super().__init__()
        self.file = file
        self._opened: IO[bytes] | None = None
        self._came: Listed | None = None

    def open(self) -> IO[bytes]:
        if self._opened is None:
            with _reading():
                if self.file.location.is_local:
                    self._opened = self.enter_context(self.file.location.open())
                else:
                    self._opened = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                    self._came = self.file.location.copy_into(self._opened)
        return self._opened

    def identify(self) -> KnownFile:
        opened = self.open()
        with _reading():
            opened.seek(0)
            content_hash = hashlib.file_digest(opened, "sha256").hexdigest()[:32]  # type: ignore[call-overload]
        return KnownFile(self.file.stamp, content_hash)

    def check_unchanged(self) -> None:
        if self._opened is not None:
            _check_unchanged(self.file, self._came)


def fetch_captions(file: Listed, beside_media: bool) -> tuple[KnownFile, WordChunk | None]:
    """A file that cannot be used comes back with its error, and no words.

    The error is empty for other JSON beside media, which is no fault of anyone's.
    """
    try:
        check_size(file.size, file.location.name)
        with _reading():
            came = file.location.copy_into(copy := io.BytesIO())
        _check_unchanged(file, came)
        data = copy.getvalue()
        words = read_captions(data, file.location.name)
        if beside_media and not words.words:
            raise BadFile(f"{file.location.name}: has no words")
    except BadFile as error:
        cause = str(error).encode(errors="backslashreplace").decode()
        unsure = may_be_other_data(file.location.name)
        if beside_media and unsure and isinstance(error, NotATranscript):
            cause = ""
        return KnownFile(file.stamp, digest(file.stamp, cause), error=cause), None
    # The language can come from the file's name, so it is part of the content.
    return KnownFile(file.stamp, digest(hashlib.sha256(data).hexdigest(), words.language)), words


def _check_unchanged(file: Listed, came: Listed | None) -> None:
    with _reading():
        now = came or file.location.stat()
    if now is None or now.stamp != file.stamp:
        raise StillChanging("it changed while it was being read")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise StillChanging("it was removed before it could be read") from None
    except Archived as error:
        raise NotRestored(str(error)) from None
    except (StorageError, OSError) as error:
        raise Unreadable(f"could not be read: {error}") from None
