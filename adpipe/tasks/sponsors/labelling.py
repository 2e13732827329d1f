"""Turns one video's features into its promotions, paid breaks, brands and transcript."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from adpipe.encoders.text_languages import TELLING_BYTES, readable_share, word_languages
from adpipe.inputs.video_truth import BREAK_GAP_S
from adpipe.media.sentences import lines, words_between
from adpipe.models.commercial_cues import FEATURES as PICTURES
from adpipe.models.commercials import find_commercials
from adpipe.models.model import Predictor, SponsorPrediction, load_predictor
from adpipe.runtimes.network import Device
from adpipe.store.feature_rows import FeatureRows, duration_of
from adpipe.store.models import ModelCard, ModelFolder
from adpipe.store.tables import LOWEST_SCORE
from adpipe.tasks.sponsors.advertising import Advertising
from adpipe.tasks.sponsors.brands import Brands
from adpipe.tasks.sponsors.logos import Logos
from adpipe.tasks.sponsors.overlaps import reconciled
from adpipe.tasks.sponsors.rows import Promotion, Sponsor, SponsorRows, TranscriptLine

# With less text than this, in all or for each minute, finding no read proves nothing.
FEWEST_BYTES = 40
FEWEST_BYTES_A_MINUTE = 15
# Shares of words that the encoder can read: of a video or a span, and of a video in one language.
_MOSTLY, _THROUGHOUT = 0.5, 0.9
_PICTURES_AND_SOUND = ("frames", "siglip", "mel")


class SponsorLabeller:
    """Serves a model of any sponsor recipe."""

    def __init__(
        self, model: ModelFolder, brands: Mapping[str, Sequence[str]] | None, device: Device
    ) -> None:
        self._model = model
        self._device = device
        self._brands = Brands(brands)
        self._logos = Logos(self._brands, brands or ())
        self._parts_breaks = knows_promotions(model.card)

    def __call__(self, features: Mapping[str, FeatureRows]) -> SponsorRows:
        transcript = features.get("transcript", FeatureRows())
        languages, duration_s = word_languages(transcript), duration_of(features)
        status, found = self._spoken(features, languages, duration_s)
        checked = ["words"] if status == "checked" else []
        advertising = Advertising(self._brands, self._logos, features)
        if self._parts_breaks:
            seen = []
            if looks_at_pictures(self._model.card) and all(map(features.get, PICTURES)):
                status, checked = "checked", [*checked, "pictures"]
                seen = _spots(features, found, duration_s)
            heard = [ad for spoken in found for ad in advertising.parted(spoken)]
            found = reconciled(heard, seen, duration_s)
        ads = advertising.named(found)
        if self._parts_breaks:
            ads = advertising.weighed(ads, self._model.card.learned["threshold"])
        return SponsorRows(
            status,
            sponsors=paid_breaks(ads, advertising.text, BREAK_GAP_S if self._parts_breaks else 0),
            transcripts=_lines(transcript, languages),
            promotions=ads,
            brands=advertising.brands(ads),
            sponsor_evidence=" and ".join(checked) or None,
        )

    def _spoken(
        self,
        features: Mapping[str, FeatureRows],
        languages: Sequence[str | None],
        duration_s: float,
    ) -> tuple[str, list[Promotion]]:
        """The status that the model's inputs earn, and its breaks where they can be trusted."""
        transcript = features.get("transcript", FeatureRows())
        # Speech with one `language` was stored by 0.1.0, and has that of its last five minutes.
        misnamed = transcript.notes.get("source") == "speech" and "language" in transcript.notes
        stated = [None] * len(transcript) if misnamed and duration_s > 300 else languages
        uses = self._model.card.features
        share = readable_share(transcript.text, stated) if "text" in uses else 1.0
        status = _text_status(transcript, share, duration_s) if "text" in uses else "not_run"
        spans = self._find(features, duration_s)
        if share < _THROUGHOUT:
            wordless = status != "unsupported_language"
            spans = [span for span in spans if _is_readable(span, transcript, stated, wordless)]
        # A few words that can be read may show a read, but not that there is none.
        found = any(span.selected for span in spans)
        has_more = any(features.get(name) for name in _PICTURES_AND_SOUND if name in uses)
        if status == "unsupported_language" and not found:
            spans = self._find({**features, "text": FeatureRows()}, duration_s)
        elif found or has_more:
            status = "checked"
        elif status == "no_text":
            spans = []
        return status, spans

    def _find(self, features: Mapping[str, FeatureRows], duration_s: float) -> list[Promotion]:
        has_input = any(features.get(name) for name in self._model.card.features)
        return list(_spans(self._predict(features), duration_s)) if has_input else []

    @cached_property
    def _predict(self) -> Predictor:
        """Loaded on first need: videos with nothing to go on never pay for it."""
        return load_predictor(self._model, self._device)


def knows_promotions(card: ModelCard) -> bool:
    """Any other model gives one `sponsor` `read` for each of its spans."""
    return "commercials" in card.settings


def looks_at_pictures(card: ModelCard) -> bool:
    return bool(card.settings.get("commercials"))


def _spots(
    features: Mapping[str, FeatureRows], heard: Sequence[Promotion], duration_s: float
) -> list[Promotion]:
    spoken = [(a.start_s, a.end_s, a.score) for a in heard if a.selected and a.form == "commercial"]
    return [
        Promotion(
            spot.start_s,
            min(spot.end_s, duration_s),
            form="commercial",
            score=spot.score,
            selected=spot.selected,
            evidence=list(spot.evidence),
        )
        for spot in find_commercials(features, spoken)
        if spot.score >= LOWEST_SCORE and spot.start_s < duration_s
    ]


def paid_breaks(
    ads: Sequence[Promotion], said: Callable[[float, float], str], gap_s: float
) -> list[Sponsor]:
    """The paid ads, in order; those selected are joined where they are under `gap_s` apart."""
    groups: list[list[Promotion]] = []
    latest: list[Promotion] = []
    for ad in (ad for ad in ads if ad.category == "sponsor"):
        if ad.selected and latest and ad.start_s < latest[-1].end_s + gap_s:
            latest.append(ad)
        else:
            groups.append([ad])
            latest = groups[-1] if ad.selected else latest

    def as_break(group: Sequence[Promotion]) -> Sponsor:
        start_s, end_s, brands = group[0].start_s, group[-1].end_s, {ad.brand for ad in group}
        score, text = max(ad.score for ad in group), said(start_s, end_s)
        brand = brands.pop() if len(brands) == 1 else None
        return Sponsor(start_s, end_s, score, group[0].selected, text, brand)

    return [as_break(group) for group in groups]


def _text_status(transcript: FeatureRows, readable: float, duration_s: float) -> str:
    size = len("".join(transcript.text).encode())
    if size >= FEWEST_BYTES and readable < _MOSTLY:
        return "unsupported_language"
    enough = max(FEWEST_BYTES, FEWEST_BYTES_A_MINUTE * duration_s / 60)
    return "checked" if size >= enough else "no_text"


def _is_readable(
    span: Promotion, transcript: FeatureRows, languages: Sequence[str | None], if_wordless: bool
) -> bool:
    """A span with too few words to show their language gets `if_wordless`."""
    inside = words_between(transcript, span.start_s, span.end_s)
    words = transcript.text[inside]
    if len(" ".join(words).encode()) < TELLING_BYTES:
        return if_wordless
    return readable_share(words, languages[inside]) >= _MOSTLY


def _spans(found: SponsorPrediction, duration_s: float) -> Iterator[Promotion]:
    """In order of time, and inside the file. Selected spans do not overlap."""
    starts_s, ends_s = np.clip(np.round([found.start_s, found.end_s], 3), 0, duration_s).tolist()
    categories = np.broadcast_to(found.category, len(starts_s)).tolist()
    forms = np.where(np.broadcast_to(found.commercial, len(starts_s)), "commercial", "read")
    columns = found.score.tolist(), found.selected.tolist(), categories, forms.tolist()
    spans = zip(starts_s, ends_s, *columns, strict=True)
    taken_until_s = 0.0
    for start_s, end_s, score, selected, category, form in sorted(spans):
        if selected:
            start_s, taken_until_s = max(start_s, taken_until_s), max(end_s, taken_until_s)
        if end_s > start_s and (selected or score >= LOWEST_SCORE):
            yield Promotion(
                start_s, end_s, category, form, score=score, selected=selected, evidence=["speech"]
            )


def _lines(transcript: FeatureRows, languages: Sequence[str | None]) -> list[TranscriptLine]:
    return [
        TranscriptLine(
            float(transcript.start_s[line.start]),
            float(transcript.end_s[line.stop - 1]),
            " ".join(transcript.text[line]),
            languages[line.start],
            transcript.notes.get("source", "captions"),
        )
        for line in lines(transcript, languages)
    ]
