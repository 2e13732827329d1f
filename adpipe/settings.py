"""A run's settings: one record, made once and passed down whole."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from adpipe.store.features import FeatureStore
from adpipe.store.location import Location
from adpipe.store.models import ModelFolder

PAPER_TEXT_MODEL = "google-bert/bert-base-chinese"  # and the first release's default

_NOWHERE = Location("")
_NETWORKS = ("speech_model", "text_model", "ocr_models")


@dataclass(frozen=True, eq=False)
class Settings:
    """The names are those of the command line's flags."""

    catalog: Location = _NOWHERE
    store: FeatureStore = field(default=FeatureStore(_NOWHERE))
    tables: Location | None = None  # None for a run that only extracts

    # What every video is to have.
    models: Mapping[str, ModelFolder | None] = field(default_factory=dict)  # by task of this run
    tags: list[str] | None = None  # the user's vocabulary; None for the model's own
    brands: dict[str, list[str]] | None = None  # name -> aliases
    corrections: Sequence[str] = ()  # files, and `none` to withdraw the others
    features: Sequence[str] = ()  # beyond those that the tasks need

    # How features are made. Networks are hub names or folders.
    decoder: str = "pyav"
    speech_model: str = "openai/whisper-base"
    text_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # of `ocr`
    ocr_models: str = ""  # a folder with det/ and rec/; empty for PaddleOCR's own, from the hub

    # How much of the catalog this run takes on.
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    sample: int | None = None
    max_hours: float | None = None
    prune: bool = False
    redo: bool = False
    retry_failed: bool = False
    doubt_store: bool = False  # read every object, and compute the damaged ones again
    dry_run: bool = False

    # Where it runs, and within what.
    device: str = "auto"
    runner: str = "auto"
    hang_s: float = 60.0  # that a decoder may go without progress
    decoder_memory_gb: float = 6.0

    @staticmethod
    def of(**flags: Any) -> Settings:
        """From flags as a user gives them: paths are text, and None means the default."""
        given = {name: value for name, value in flags.items() if value is not None}
        if "catalog" in given:
            given["catalog"] = Location.of(given["catalog"])
        if "store" in given:
            given["store"] = FeatureStore(Location.of(given["store"]))
            if "text_model" not in given and given["store"].is_of_first_release():
                given["text_model"] = PAPER_TEXT_MODEL  # its `ocr` and its tables have that one
        for name in given.keys() & _NETWORKS:
            if os.path.isdir(given[name]):  # tables remember it, and may be run from elsewhere
                given[name] = os.path.abspath(given[name])
        return Settings(**given)

    @property
    def feature_settings(self) -> dict[str, str]:
        """All that a feature may depend on."""
        return {name: getattr(self, name) for name in ("decoder", *_NETWORKS)}

    @property
    def is_filtered(self) -> bool:
        return bool(self.include or self.exclude)
