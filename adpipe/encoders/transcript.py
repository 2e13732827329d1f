"""`transcript`: a row a word, from captions or subtitles, or else from the speech itself."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from adpipe.encoders.feature import Feature
from adpipe.media.chunks import Needs, SoundChunk, WordChunk
from adpipe.runtimes.network import Device
from adpipe.runtimes.weights import identity, loading
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows

if TYPE_CHECKING:
    from adpipe.encoders.speech.recognizer import Recognizer


def feature(settings: Settings) -> Feature:
    return Feature(
        name="transcript",
        definition={"revision": 1},
        method={"speech_model": identity(settings.speech_model), "revision": 1},
        reads=(WordChunk, SoundChunk),
        needs=Needs(speech=True),
        load=lambda device: TranscriptEncoder(settings.speech_model, device),
        prepare=lambda device: _prepare(settings.speech_model, device),
        cpu_s=0.025,
        stored_bytes=30,
    )


class TranscriptEncoder:
    def __init__(self, speech_model: str, device: Device) -> None:
        self._speech_model = speech_model
        self._device = device

    def __call__(self, chunks: Sequence[WordChunk | SoundChunk]) -> list[FeatureRows]:
        sounds = [chunk for chunk in chunks if isinstance(chunk, SoundChunk)]
        audible = any(len(sound.samples) for sound in sounds)
        heard = iter(self._recognizer(sounds) if audible else [None] * len(sounds))
        return [_rows(next(heard) if isinstance(chunk, SoundChunk) else chunk) for chunk in chunks]

    @cached_property
    @loading("the voice detector")
    def _recognizer(self) -> "Recognizer":
        """Loaded on first need: a catalog with captions throughout never pays for it."""
        from adpipe.encoders.speech.recognizer import Recognizer

        return Recognizer(self._speech_model, self._device)


def _prepare(speech_model: str, device: Device) -> None:
    from adpipe.encoders.speech.recognizer import prepare

    prepare(speech_model, device)


def _rows(chunk: WordChunk | None) -> FeatureRows:
    if chunk is None or not chunk.words:
        return FeatureRows()
    names = ("source", "language", "language_guesses")
    notes = {name: note for name in names if (note := getattr(chunk, name))}
    values = np.zeros((len(chunk.words), 0), np.float32)
    return FeatureRows(chunk.start_s, chunk.end_s, values, chunk.words, notes)
