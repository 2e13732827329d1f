"""A recipe's settings, from the `key=value` pairs that a user wrote."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args, get_origin

from pydantic import ValidationError

from adpipe.errors import InputError
from adpipe.training.recipe import S


def parse_settings(kind: type[S], pairs: Sequence[str], base: S | None = None) -> S:
    """The pairs are laid over `base`, and a later one over an earlier."""
    values = dict(base or {})
    for pair in pairs:
        written, equals, text = (part.strip() for part in pair.partition("="))
        name = written.lower().replace("-", "_")
        if not equals:
            raise InputError(f"--set {pair}: write key=value")
        if name not in kind.model_fields:
            known = "\n  ".join(as_pairs(kind().model_dump()))
            raise InputError(f"--set {pair}: no such setting. The recipe has:\n  {known}")
        values[name] = _value(text, kind.model_fields[name].annotation)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        which = as_pairs({name: values[name] for name in map(str, fault["loc"][:1])}) or pairs
        raise InputError(f"--set {' '.join(which)}: {fault['msg']}") from None


def as_pairs(values: Mapping[str, Any]) -> list[str]:
    """The inverse of `parse_settings`."""
    return [
        f"{name}={','.join(map(str, value)) if isinstance(value, list | tuple) else value}"
        for name, value in values.items()
    ]


def _value(text: str, annotation: Any) -> Any:
    kinds = (annotation, *get_args(annotation))
    if type(None) in kinds and text.lower() in ("", "none"):
        return None
    if any(get_origin(kind) in (tuple, list) for kind in kinds):
        return [part for part in (p.strip(" '\"") for p in text.strip("[]").split(",")) if part]
    return text
