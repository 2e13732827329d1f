"""Ads, scenes, tags and repeats of video catalogs."""

from typing import TYPE_CHECKING, Any

from adpipe.errors import AdpipeError
from adpipe.lazy import resolve
from adpipe.releases import __version__ as __version__

if TYPE_CHECKING:
    from adpipe.api.catalog import label_catalog
    from adpipe.api.tables import Tables
    from adpipe.api.video import Labels, features, label

__all__ = ["AdpipeError", "Labels", "Tables", "features", "label", "label_catalog"]
_FILES = {"label_catalog": "catalog", "Tables": "tables"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts at once.
    if name in __all__:
        return resolve(f"adpipe.api.{_FILES.get(name, 'video')}:{name}")
    raise AttributeError(f"module 'adpipe' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
