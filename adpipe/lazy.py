"""Lets tables of features, recipes and commands name code without importing it."""

from importlib import import_module
from typing import Any


def resolve(reference: str) -> Any:
    """Imports "package.module:name"."""
    module, _, name = reference.partition(":")
    return getattr(import_module(module), name)
