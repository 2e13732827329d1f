"""A hash of settings, arrays and records that is the same in every process."""

import dataclasses
import hashlib
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from pydantic import BaseModel

from adpipe.store.formats import digest


def fingerprint(*values: Any) -> str:
    """Dataclass fields that are declared with `compare=False` do not count."""
    return digest(_plain(values))


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, np.ndarray | np.generic):
        return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, Mapping):
        return {str(name): _plain(part) for name, part in value.items()}
    if isinstance(value, Set):
        return sorted(fingerprint(part) for part in value)
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value) if field.compare]
        return [type(value).__qualname__, {name: _plain(getattr(value, name)) for name in names}]
    raise TypeError(f"a {type(value).__name__} has no fingerprint: use a dataclass or plain values")
