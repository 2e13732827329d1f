"""Where a browser, a player or an editor finds a video."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from adpipe.errors import InputError
from adpipe.privacy import redact
from adpipe.store.location import Location

_SCHEME_AND_HOST = re.compile(r"^[a-z0-9+]+://[^/]*")
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):", re.IGNORECASE)


@dataclass(frozen=True)
class MediaLinks:
    """`base_url` is where the catalog's folder is served."""

    catalog: str
    base_url: str | None = None

    def __post_init__(self) -> None:
        scheme, flag = (
            _SCHEME.match(self.base_url or ""),
            f"--base-url {redact(self.base_url or '')}",
        )
        if scheme and scheme[1].lower() not in ("http", "https", "file"):
            raise InputError(f"{flag}: give an http, https or file URL")
        if re.search("[?#]", self.base_url or ""):
            raise InputError(f"{flag}: give a folder's URL, with no ? or #")

    def url(self, uri: str) -> str:
        """Never holds a password or a signed query: outputs get passed around."""
        if self.base_url:
            return redact(f"{self.base_url.rstrip('/')}/{quote(self._below_catalog(uri))}")
        location = Location.of(uri)
        return f"file://{quote(location.url)}" if location.is_local else str(location)

    def path_or_url(self, uri: str) -> str:
        location = Location.of(uri)
        return location.url if location.is_local and not self.base_url else self.url(uri)

    def _below_catalog(self, uri: str) -> str:
        """Below a folder, or a manifest's folder; a file elsewhere keeps its whole path."""
        catalog, path = Location.of(self.catalog), str(Location.of(uri))
        folders = [f"{str(folder).rstrip('/')}/" for folder in (catalog, catalog.parent)]
        inside = (path.removeprefix(folder) for folder in folders if path.startswith(folder))
        below = next(inside, _SCHEME_AND_HOST.sub("", path).lstrip("/"))
        return unquote(below) if path.startswith(("http://", "https://")) else below
