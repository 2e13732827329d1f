"""`adpipe.label_catalog`: the command `adpipe label`, as a function."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Literal

import click

from adpipe.api.tables import Tables
from adpipe.cli.label import label as command
from adpipe.cli.progress import progress_bar
from adpipe.cli.summary import check_failures, summary_lines
from adpipe.errors import InputError
from adpipe.inputs.brands import BrandList
from adpipe.pipelines.label import label
from adpipe.privacy import environment, quiet_settings
from adpipe.store.location import Location

Path = str | os.PathLike[str]


def label_catalog(
    catalog: Path | None,
    out: Path,
    *,
    store: Path | None = None,
    tasks: str | Iterable[str] = (),
    model: Path | Iterable[Path] = (),
    models: Path | Iterable[Path] = (),
    tags: Path | Iterable[str] | None = None,
    brands: Path | BrandList | None = None,
    corrections: Path | Iterable[Path] = (),
    features: str | Iterable[str] = (),
    switch_catalog: bool = False,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    sample: int | None = None,
    max_hours: float | None = None,
    prune: bool = False,
    redo: bool = False,
    dry_run: bool = False,
    max_failures: int | None = None,
    device: Literal["auto", "cuda", "cpu"] = "auto",
    runner: Literal["auto", "local", "ray"] = "auto",
    decoder: Literal["pyav", "decord"] | None = None,
    speech_model: Path | None = None,
    text_model: Path | None = None,
    ocr_models: Path | None = None,
    retry_failed: bool = False,
    hang_seconds: float | None = None,
    decoder_memory_gb: float | None = None,
    progress: bool = True,
) -> Tables:
    """Labels a folder, a file or a manifest into the tables at `out`, doing only what has changed.

    The keywords are the flags of `adpipe label`; what is left out, `catalog` too, is as last time.
    `models` is `model`, as `adpipe.label` names it. `tags` and `brands` are files or lists.
    Progress and a summary go to stderr, unless `progress` is false. Raises AdpipeError where the
    command would fail.
    """
    flags = command_flags(locals() | {"model": [*_items(model), *_items(models)]})
    del flags["out"], flags["as_json"], flags["max_failures"]
    with environment(quiet_settings()), progress_bar() as bar:
        result = label(Location.of(out), bar if progress else None, **flags)
    if progress:
        click.echo("\n".join(summary_lines(result, f"Tables: {Location.of(out)}")), err=True)
    check_failures(result, max_failures)
    return Tables(out, summary=asdict(result))


def command_flags(keywords: dict[str, Any]) -> dict[str, Any]:
    """Keywords as the command passes them on, so that both have the same checks."""
    flags = {}
    for parameter in command.params:
        name, keyword = str(parameter.name), parameter.opts[0].lstrip("-").replace("-", "_")
        value = keywords.get(keyword)
        try:
            if value is None or (name in ("tags", "brands") and not _is_path(value)):
                flags[name] = value
            elif parameter.multiple:
                flags[name] = [os.fspath(item) for item in _items(value)]
            elif parameter.type is click.STRING:
                flags[name] = os.fspath(value)
            else:
                flags[name] = parameter.type.convert(value, parameter, None)
        except (click.BadParameter, TypeError) as error:
            raise InputError(f"{keyword}: {error}") from None
    return flags


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _items(value: Any) -> list[Any]:
    return [value] if _is_path(value) else list(value or ())
