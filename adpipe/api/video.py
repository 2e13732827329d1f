"""`adpipe.label` and `adpipe.features`: one video at a time."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace

from adpipe.api.catalog import Path, command_flags
from adpipe.errors import BadFile, InputError
from adpipe.inputs.brands import BrandList
from adpipe.inputs.catalogs import entry_for_file
from adpipe.pipelines.settle import settle
from adpipe.privacy import environment, quiet_settings
from adpipe.runners.machine import local_device
from adpipe.settings import Settings
from adpipe.stages.keys import Sources, keys_of
from adpipe.stages.plan import with_threads
from adpipe.stages.read import MediaCopy, fetch_captions
from adpipe.stages.records import Job, Outcome
from adpipe.stages.video import label_video
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.tasks import all_tasks, get_task
from adpipe.tasks.scenes.labelling import Segment, Shot, Tag
from adpipe.tasks.sponsors.rows import Brand, Promotion, Sponsor, TranscriptLine
from adpipe.tasks.tables import open_tables


@dataclass(frozen=True)
class Labels:
    """One video's rows. Where a table has `selected`, it holds every candidate."""

    duration_s: float | None
    width: int | None
    height: int | None
    has_audio: bool | None
    warning: str | None
    sponsor_status: str = "not_run"
    shots: list[Shot] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)
    sponsors: list[Sponsor] = field(default_factory=list)
    transcripts: list[TranscriptLine] = field(default_factory=list)
    promotions: list[Promotion] = field(default_factory=list)
    brands: list[Brand] = field(default_factory=list)
    sponsor_evidence: str | None = None


def label(
    path: Path,
    *,
    tasks: str | Iterable[str] = (),
    models: Path | Iterable[Path] = (),
    tags: Path | Iterable[str] | None = None,
    brands: Path | BrandList | None = None,
    store: Path | None = None,
    device: str = "auto",
) -> Labels:
    """Labels one video, sound or caption file in this process, without Ray.

    The arguments are those of `label_catalog`. Nothing is kept unless there is a `store`.
    Raises AdpipeError, which names the file and the cause.
    """
    location = Location.of(path)
    if _is_folder(location):
        raise InputError(f"{location}: is a folder; use adpipe.label_catalog(catalog, out)")
    job = Job(entry_for_file(location))
    given = command_flags(locals() | {"catalog": path, "model": models})
    alone = [task.name for task in all_tasks() if not task.needs_catalog]
    for name in (name for name in given["tasks"] or () if get_task(name).needs_catalog):
        raise InputError(f"the task {name} compares videos; use adpipe.label_catalog(catalog, out)")
    given["tasks"] = given["tasks"] or alone
    flags = {name: value for name, value in given.items() if value is not None}
    with environment(quiet_settings()), tempfile.TemporaryDirectory(prefix="adpipe-") as scratch:
        settings, _ = settle(open_tables(Location.of(scratch)), None, **flags)
        settings.store.create()
        here = local_device(device)
        [job] = with_threads([job], here.threads)
        outcome = label_video(job, settings, here)
        if outcome.failure and outcome.failure.kind == "lost":
            outcome = label_video(replace(job, doubted=True), settings, here)
    if outcome.failure:
        error = BadFile(f"{location}: {outcome.failure.cause}")
        if outcome.failure.traceback:
            error.add_note(outcome.failure.traceback)
        raise error
    return _labels(outcome)


def _is_folder(location: Location) -> bool:
    if location.is_local:
        return os.path.isdir(location.url)
    return not (location.is_web or location.stat()) and bool(location.files())


def _labels(outcome: Outcome) -> Labels:
    found = dict(outcome.facts)
    for task, result in outcome.results.items():
        found |= result.columns
        for table, columns in result.tables.items():
            row_type = get_task(task).tables[table]
            found[table] = [row_type(*row) for row in zip(*columns.values(), strict=True)]
    return Labels(**{f.name: found[f.name] for f in fields(Labels) if f.name in found})


def features(store: Path, uri: Path, name: str, **settings: str) -> FeatureRows:
    """Reads one stored feature of the video at `uri`: `.start_s`, `.end_s`, `.values`, `.text`.

    Pictures come as uint8 RGB. `settings` are those that it was extracted with, if not the
    defaults: `decoder`, `speech_model`, `text_model`.
    """
    chosen = Settings.of(store=store, **settings)
    source = chosen.store
    source.require()
    entry = entry_for_file(Location.of(uri))
    media = None
    if entry.media:
        with MediaCopy(entry.media) as copy:
            media = CatalogIndex.find(source, entry.media) or copy.identify()
    captions = fetch_captions(entry.captions, bool(media))[0] if entry.captions else None
    sources = Sources(media, captions).refreshed(source)
    ref = keys_of(chosen).stored_refs((name,), sources).get(name)
    if ref is None or not sources.has(ref):
        raise InputError(f"{source.root}: holds no {name} of {entry.uri}; run `adpipe extract`")
    rows = source.read(ref)
    if rows.values.dtype == object:
        from adpipe.media.jpeg import decode_jpegs  # importing OpenCV sets variables

        return replace(rows, values=decode_jpegs(rows.values))
    return replace(rows, values=rows.values.astype("f4")) if rows.values.dtype == "f2" else rows
