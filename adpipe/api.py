"""The Python interface."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from adpipe.catalog import entry_for_file
from adpipe.encoders import get_feature
from adpipe.encoders.feature import FeatureSettings
from adpipe.errors import BadFile, InputError
from adpipe.pipelines.options import RunOptions
from adpipe.pipelines.setup import LabelChoices, settle
from adpipe.privacy import environment, quiet_settings
from adpipe.runners import local
from adpipe.stages.records import Job
from adpipe.stages.work import Sources, missing, stored_refs
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.features import FeatureStore
from adpipe.store.index import CatalogIndex
from adpipe.store.location import Location
from adpipe.store.rows import Segment, Shot, Sponsor, Tag, TranscriptLine
from adpipe.store.tables import Tables

Path = str | os.PathLike[str]

_ROW_TYPES = {
    "shots": Shot,
    "segments": Segment,
    "tags": Tag,
    "sponsors": Sponsor,
    "transcripts": TranscriptLine,
}


@dataclass(frozen=True)
class Labels:
    """One video's rows. `tags` and `sponsors` hold every candidate; `selected` marks the answer."""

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


def label(
    path: Path,
    *,
    tasks: Sequence[str] = (),
    models: Sequence[Path] = (),
    tags: Path | None = None,
    brands: Path | None = None,
    store: Path | None = None,
    device: str = "auto",
) -> Labels:
    """Labels one video, sound or caption file in this process, without Ray.

    The arguments are those of `adpipe label`. Nothing is kept unless there is a `store`.
    Raises AdpipeError, which names the file and the cause.
    """
    location = Location.of(path)
    entry = entry_for_file(location)
    files = {"tags": tags, "brands": brands, "store": store}
    choices = LabelChoices(
        str(location),
        tasks=(tasks,) if isinstance(tasks, str) else tuple(tasks),
        models=tuple(os.fspath(model) for model in models),
        **{name: os.fspath(file) for name, file in files.items() if file},  # type: ignore[arg-type]
    )
    with environment(quiet_settings()), tempfile.TemporaryDirectory(prefix="adpipe-") as scratch:
        work, _ = settle(Tables(Location.of(scratch)), None, choices, RunOptions())
        work.store.create()
        for doubted in (False, True):
            reports = list(local.run(work, [[Job(entry, Sources(), doubted=doubted)]], device))
            outcome = next(outcome for report in reports for outcome in report.outcomes)
            if not outcome.failure or outcome.failure.kind != "lost":
                break
    if outcome.failure:
        error = BadFile(f"{location}: {outcome.failure.cause}")
        if outcome.failure.traceback:
            error.add_note(outcome.failure.traceback)
        raise error
    found: dict[str, Any] = dict(outcome.facts)
    for result in outcome.results.values():
        for table, columns in result.tables.items():
            found[table] = [_ROW_TYPES[table](*row) for row in zip(*columns.values(), strict=True)]
        if result.sponsor_status:
            found["sponsor_status"] = result.sponsor_status
    return Labels(**found)


def features(store: Path, uri: Path, name: str, **settings: str) -> FeatureRows:
    """Reads one stored feature of the video at `uri`: `.start_s`, `.end_s`, `.values`, `.text`.

    Pictures come as uint8 RGB. `settings` are those that it was extracted with, if not the
    defaults: `decoder`, `speech_model`, `text_model`.
    """
    from adpipe.stages.fetch import MediaCopy, fetch_captions

    source, chosen = FeatureStore(Location.of(store)), FeatureSettings(**settings)
    source.require()
    get_feature(name, chosen)
    entry = entry_for_file(Location.of(uri))
    media = None
    if entry.media:
        with MediaCopy(entry.media) as copy:
            media = CatalogIndex.find(source, entry.media) or copy.identify()
    captions = (
        fetch_captions(entry.captions, beside_media=bool(media))[0] if entry.captions else None
    )
    sources = Sources(media, captions).refreshed(source)
    refs = stored_refs([name], chosen, sources)
    if name not in refs or missing({name: refs[name]}, sources):
        raise InputError(f"{source.root}: holds no {name} of {entry.uri}; run `adpipe extract`")
    rows = source.read(refs[name])
    if rows.values.dtype == object:
        from adpipe.media.jpeg import decode_jpegs

        return replace(rows, values=decode_jpegs(rows.values))
    return replace(rows, values=rows.values.astype("f4")) if rows.values.dtype == "f2" else rows
