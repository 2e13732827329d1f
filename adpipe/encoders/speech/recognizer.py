"""From sound to timed words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Protocol

import numpy as np

from adpipe.encoders.feature import Device
from adpipe.encoders.speech.checkpoint import Checkpoint
from adpipe.encoders.speech.greedy import Step, write_drafts
from adpipe.encoders.speech.on_cpu import CpuWhisper, converted
from adpipe.encoders.speech.timing import token_times, word_cues
from adpipe.encoders.speech.voice import VoiceDetector, Window, speech_windows
from adpipe.media.captions.cues import Cue
from adpipe.media.captions.timing import timed_words
from adpipe.media.records import SAMPLE_RATE, SoundChunk, WordChunk

_BATCH_WINDOWS = 16
# Whisper sometimes stops early. This much speech after its last word is heard again.
_UNHEARD_S = 3.0
_LAST_WORD_S = 0.4
# The language is named by this many tokens, each weighted by how sure Whisper was of it. A later
# part of a file overrules the parts before, so a few closing words must not.
_EVIDENCE, _LATER_EVIDENCE = 3, 60


class Whisper(Protocol):
    def listen(self, mels: np.ndarray) -> Step:
        """Encodes a batch of windows, and returns the means to decode them."""


@dataclass
class _Transcript:
    """One chunk's, as it grows."""

    chunk: SoundChunk
    cues: list[Cue] = field(default_factory=list)
    languages: Counter[str] = field(default_factory=Counter)

    def words(self) -> WordChunk:
        start_s, end_s, words = timed_words(sorted(self.cues, key=lambda cue: cue[0]))
        end_s = np.minimum(end_s, len(self.chunk.samples) / SAMPLE_RATE)
        start_s = np.minimum(start_s, end_s)
        needed = _LATER_EVIDENCE if self.chunk.part else _EVIDENCE
        named = [name for name, evidence in self.languages.most_common(1) if evidence >= needed]
        offset_s = self.chunk.start_s
        return WordChunk(
            start_s + offset_s, end_s + offset_s, words, named[0] if named else None, "speech"
        )


_Job = tuple[_Transcript, Window]


def prepare(model: str, device: Device) -> None:
    checkpoint = Checkpoint(model)
    if device.kind == "cpu":
        converted(checkpoint)


class Recognizer:
    def __init__(self, model: str, device: Device) -> None:
        self._model, self._device = model, device
        self._detector = VoiceDetector()

    def __call__(self, chunks: Sequence[SoundChunk]) -> list[WordChunk]:
        transcripts = [_Transcript(chunk) for chunk in chunks]
        jobs = [
            [(transcript, window) for window in self._windows(transcript.chunk.samples)]
            for transcript in transcripts
        ]
        # Rounding depends on a batch's shape, so on a CPU only a chunk's own windows share one.
        # A GPU would stand idle that way.
        for queue in [list(chain(*jobs))] if self._device.kind == "cuda" else jobs:
            while queue:
                queue = [*queue[_BATCH_WINDOWS:], *self._transcribe(queue[:_BATCH_WINDOWS])]
        return [transcript.words() for transcript in transcripts]

    def _windows(self, sound: np.ndarray) -> list[Window]:
        sound = np.clip(sound, -1, 1)
        return speech_windows(sound, self._detector(sound))

    def _transcribe(self, batch: Sequence[_Job]) -> Iterator[_Job]:
        """Adds to each job's transcript, and yields the parts that are still to be heard."""
        mels = np.stack([self._checkpoint.log_mel(window.samples) for _, window in batch])
        drafts = write_drafts(self._checkpoint, self._whisper.listen(mels), len(batch))
        for (transcript, window), draft in zip(batch, drafts, strict=True):
            if not draft.believable:
                continue
            times_s = token_times(draft.looks, window.duration_s)
            tokenizer = self._checkpoint.tokenizer
            transcript.cues += word_cues(tokenizer, draft.tokens, window.in_sound(times_s))
            transcript.languages[draft.language] += len(draft.tokens) * draft.language_chance
            rest = window.after(max(times_s[-1] + _LAST_WORD_S, _UNHEARD_S))
            if rest.duration_s >= _UNHEARD_S:
                yield transcript, rest

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self._model)

    @cached_property
    def _whisper(self) -> Whisper:
        """Loaded at the first speech: music and silence never pay for it."""
        if self._device.kind == "cpu":
            return CpuWhisper(self._checkpoint, self._device.threads)
        from adpipe.encoders.speech.on_cuda import TorchWhisper

        return TorchWhisper(self._checkpoint, "cuda")
