"""Turns one video's features into its rows of `sponsors` and `transcripts`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from adpipe.encoders.feature import Device
from adpipe.encoders.text_languages import is_readable
from adpipe.media.sentences import lines, said_between
from adpipe.stages.brands import BrandMatcher
from adpipe.store.feature_rows import FeatureRows
from adpipe.store.models import ModelFolder
from adpipe.store.rows import LOWEST_SCORE, Sponsor, SponsorRows, TranscriptLine
from adpipe.training.recipe import Predictor, SponsorPrediction, load_predictor

# With less text than this, in all or for each minute, finding no read proves nothing.
FEWEST_BYTES = 40
FEWEST_BYTES_A_MINUTE = 15
_PICTURES_AND_SOUND = ("frames", "siglip", "mel")


class SponsorLabeller:
    """Serves a model of any sponsor recipe."""

    def __init__(
        self, model: ModelFolder, brands: Mapping[str, Sequence[str]] | None, device: Device
    ) -> None:
        self._model = model
        self._device = device
        self._brand_in = BrandMatcher(brands) if brands else None

    def __call__(self, features: Mapping[str, FeatureRows]) -> SponsorRows:
        transcript = features.get("transcript", FeatureRows())
        duration_s = _duration_s(features)
        uses = self._model.card.features
        status = _text_status(transcript, duration_s) if "text" in uses else "not_run"
        if status == "unsupported_language":
            features = {**features, "text": FeatureRows()}
        elif any(features.get(name) for name in _PICTURES_AND_SOUND if name in uses):
            status = "checked"

        has_input = any(features.get(name) for name in uses)
        spans = list(_spans(self._predict(features), duration_s)) if has_input else []
        if status == "no_text":  # a few words can show a read, but not that there is none
            status, spans = ("checked", spans) if any(s.selected for s in spans) else (status, [])
        sponsors = [self._described(span, transcript) for span in spans]
        return SponsorRows(status, sponsors, _lines(transcript))

    @cached_property
    def _predict(self) -> Predictor:
        """Loaded on first need: videos with nothing to go on never pay for it."""
        return load_predictor(self._model, self._device)

    def _described(self, span: Sponsor, transcript: FeatureRows) -> Sponsor:
        text = said_between(transcript, span.start_s, span.end_s)
        return replace(span, text=text, brand=self._brand_in(text) if self._brand_in else None)


def _duration_s(features: Mapping[str, FeatureRows]) -> float:
    """A caption file with no media lasts until its last word."""
    stated_s = features.get("probe", FeatureRows()).notes.get("duration_s")
    ends_s = [rows.end_s.max(initial=0) for name, rows in features.items() if name != "text"]
    return float(stated_s or max(ends_s, default=0))


def _text_status(transcript: FeatureRows, duration_s: float) -> str:
    size = len("".join(transcript.text).encode())
    if size >= FEWEST_BYTES and not is_readable(transcript):
        return "unsupported_language"
    enough = max(FEWEST_BYTES, FEWEST_BYTES_A_MINUTE * duration_s / 60)
    return "checked" if size >= enough else "no_text"


def _spans(found: SponsorPrediction, duration_s: float) -> Iterator[Sponsor]:
    """In order of time, and inside the file. Selected spans do not overlap."""
    starts_s, ends_s = np.clip(np.round([found.start_s, found.end_s], 3), 0, duration_s).tolist()
    spans = zip(starts_s, ends_s, found.score.tolist(), found.selected.tolist(), strict=True)
    taken_until_s = 0.0
    for start_s, end_s, score, selected in sorted(spans):
        if selected:
            start_s, taken_until_s = max(start_s, taken_until_s), max(end_s, taken_until_s)
        if end_s > start_s and (selected or score >= LOWEST_SCORE):
            yield Sponsor(start_s, end_s, score, selected)


def _lines(transcript: FeatureRows) -> list[TranscriptLine]:
    return [
        TranscriptLine(
            float(transcript.start_s[line.start]),
            float(transcript.end_s[line.stop - 1]),
            " ".join(transcript.text[line]),
            transcript.notes.get("language"),
            transcript.notes.get("source", "captions"),
        )
        for line in lines(transcript)
    ]
