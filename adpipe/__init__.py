"""Scenes, tags and sponsor reads for video catalogs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from adpipe.errors import AdpipeError
from adpipe.releases import __version__ as __version__

if TYPE_CHECKING:
    from adpipe.api import Labels, features, label

__all__ = ["AdpipeError", "Labels", "features", "label"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts at once.
    if name in __all__:
        return getattr(import_module("adpipe.api"), name)
    raise AttributeError(f"module 'adpipe' has no attribute {name!r}")
