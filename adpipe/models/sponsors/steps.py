"""Lays a video's text, pictures and sound on one grid of seconds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from adpipe.encoders.text import WIDTH
from adpipe.metrics.timeline import Span
from adpipe.models.sponsors import cues
from adpipe.models.sponsors.terms import TERMS, term_numbers
from adpipe.store.feature_rows import FeatureRows

DILATIONS = (1, 2, 4, 8, 16, 32)
REACH = sum(DILATIONS)  # steps on either side that an output depends on

# One vector a row: `mel` is reduced to each band's mean and spread.
VECTOR_WIDTHS = {"text": WIDTH, "siglip": 768, "mel": 128}
_CUE_COUNTS = {"text": cues.SPEECH_CUES, "siglip": 3, "mel": 3}
_CENTRING_PRIOR = 120  # rows: little is removed from a short video, which may be all one ad
PLACE_CUES = slice(-3, -1)  # of text, from version 2: how near the first word is, and the last
_WORDS_OF_A_VIDEO = 150
_CUE_SCALE = 4.0  # lets a few cues be heard beside hundreds of channels


@dataclass(frozen=True)
class Scale:
    """Brings a feature's vectors to a mean of 0 and a spread of 1."""

    mean: np.ndarray
    spread: np.ndarray
    # Of text, from version 2: the terms that the networks know.
    terms: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint32))

    @staticmethod
    def of(name: str, videos: Iterable[FeatureRows]) -> "Scale":
        samples = [_vectors(name, rows)[:: len(rows) // 100 + 1] for rows in videos if rows]
        sample = np.concatenate(samples or [np.zeros((1, VECTOR_WIDTHS[name]), np.float32)])
        spread = (sample - sample.mean(0)).std() or 1
        return Scale(sample.mean(0), np.array(spread, np.float32))

    def centred_on(self, rows: FeatureRows) -> "Scale":
        """Also removes what a whole video shares: its language, speaker and subject."""
        total = rows.values.sum(0, np.float32) + _CENTRING_PRIOR * self.mean
        return replace(self, mean=total / (len(rows) + _CENTRING_PRIOR))


@dataclass(frozen=True)
class Steps:
    seconds: np.ndarray  # (steps,) each one's start. They skip most of a long silence.
    # Float16 (steps, width) by feature, zeros where it has nothing; and the numbers of TERMS.
    inputs: dict[str, np.ndarray]

    @staticmethod
    def of(
        features: Mapping[str, FeatureRows],
        scales: Mapping[str, Scale],
        version: int,
        centred: bool = True,
    ) -> "Steps":
        """From version 2, text has cues of wording, and loses its mean if `centred`."""
        seconds = _seconds(features.get(name, FeatureRows()) for name in scales)
        if version > 1 and centred and "text" in scales and (rows := features.get("text")):
            scales = {**scales, "text": scales["text"].centred_on(rows)}
        spoken = features["transcript"] if features.get("text") and "text" in scales else None
        words = cues.plain_words(spoken or FeatureRows(), by_letter=version > 1)
        inputs = {
            name: _on_grid(name, features.get(name), words, scale, seconds, version)
            for name, scale in scales.items()
        }
        if len(known := known_terms(scales)):
            inputs[TERMS] = term_numbers(words.text, _step_of(words, seconds), len(seconds), known)
        return Steps(seconds, inputs)

    def shares_in(self, spans: Iterable[Span]) -> np.ndarray:
        """How much of each step the spans cover."""
        shares = np.zeros(len(self.seconds), np.float32)
        for start_s, end_s in spans:
            shares += (np.minimum(end_s, self.seconds + 1) - self.seconds.clip(start_s)).clip(0)
        return shares.clip(0, 1)

    def time_s(self, steps: np.ndarray) -> np.ndarray:
        whole = steps.astype(int).clip(0, len(self.seconds) - 1)
        return self.seconds[whole] + steps - whole


def input_widths(names: Sequence[str], version: int) -> dict[str, int]:
    counts = _CUE_COUNTS | (
        {"text": cues.SPEECH_CUES + cues.WORDING_CUES + 2} if version > 1 else {}
    )
    return {name: VECTOR_WIDTHS[name] + counts[name] + 1 for name in names}


def known_terms(scales: Mapping[str, Scale]) -> np.ndarray:
    return scales["text"].terms if "text" in scales else np.zeros(0, np.uint32)


def has_rows(inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """For each step, whether any feature has something to say of it."""
    return np.any([values[:, -1] > 0 for name, values in inputs.items() if name != TERMS], 0)


def _seconds(features: Iterable[FeatureRows]) -> np.ndarray:
    """Those within the network's reach of a row, so that a wrong timestamp costs nothing."""
    filled = [rows for rows in features if rows]
    last_s = max((np.ceil(rows.end_s[-1]) for rows in filled), default=0)
    runs = [np.zeros(0)]
    for rows in filled:
        breaks = np.flatnonzero(rows.start_s[1:] - rows.end_s[:-1] > REACH)
        starts_s, ends_s = rows.start_s[[0, *breaks + 1]], rows.end_s[[*breaks, -1]]
        for start_s, end_s in zip(starts_s // 1, ends_s, strict=True):
            runs.append(np.arange(max(start_s - REACH, 0), min(end_s + REACH, last_s)))
    return np.unique(np.concatenate(runs))


def _vectors(name: str, rows: FeatureRows) -> np.ndarray:
    values = rows.values.astype(np.float32)
    return np.concatenate([values.mean(2), values.std(2)], 1) if name == "mel" else values


def _on_grid(
    name: str,
    rows: FeatureRows | None,
    words: FeatureRows,
    scale: Scale,
    seconds: np.ndarray,
    version: int,
) -> np.ndarray:
    """Each step's vector, then its cues, and last whether it has a row at all."""
    grid = np.zeros((len(seconds), input_widths([name], version)[name]), np.float16)
    if not rows:
        return grid
    row = np.searchsorted(rows.start_s, seconds + 0.5, "right") - 1
    covered = (row >= 0) & (seconds < rows.end_s[row])
    vectors = grid[:, : VECTOR_WIDTHS[name]]
    vectors[covered] = ((_vectors(name, rows) - scale.mean) / scale.spread)[row[covered]]
    if name == "text":
        facts = _text_cues(words, vectors, seconds, version)
    else:  # a row is a shot: its first step, its last, and how long it is
        first, last = np.diff(row, prepend=-1) > 0, np.diff(row, append=len(rows)) > 0
        facts = np.column_stack([first, last, np.log1p(rows.end_s - rows.start_s)[row] / 3])
    grid[:, VECTOR_WIDTHS[name] :] = _CUE_SCALE * np.column_stack([facts, covered])
    return grid


def _step_of(words: FeatureRows, seconds: np.ndarray) -> np.ndarray:
    return (np.searchsorted(seconds, words.start_s, "right") - 1).clip(0)


def _text_cues(
    words: FeatureRows, vectors: np.ndarray, seconds: np.ndarray, version: int
) -> np.ndarray:
    step = _step_of(words, seconds)
    facts = cues.speech_cues(words, step, vectors, by_letter=version > 1)
    if version == 1:
        return facts
    from_ends_s = np.column_stack([seconds - words.start_s[0], words.end_s[-1] - seconds])
    phrases = cues.wording_cues(words.text, step, len(seconds))
    # Promotions gather at a video's ends, but a few words are all ends, and no likelier for it.
    strength = 1.5 * min(len(words) / _WORDS_OF_A_VIDEO, 1) ** 2
    return np.hstack([facts, phrases, strength * np.exp(-from_ends_s.clip(0) / 45)])
