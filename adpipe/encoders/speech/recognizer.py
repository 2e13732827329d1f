"""From sound to timed words."""

import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Protocol

import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from adpipe.encoders.speech.on_cpu import CpuWhisper, converted
from adpipe.encoders.speech.voice import VoiceDetector, Window, detector_file, speech_windows
from adpipe.encoders.speech.whisper import (
    FRAMES,
    WINDOW_S,
    Checkpoint,
    Draft,
    Frames,
    Step,
    write_drafts,
)
from adpipe.media.captions.cues import Cue
from adpipe.media.captions.timing import timed_words
from adpipe.media.chunks import SAMPLE_RATE, SoundChunk, WordChunk
from adpipe.runtimes.network import Device
from adpipe.runtimes.weights import loading

_BATCH = 16  # windows
# Whisper sometimes stops early. This much speech after its last word is heard again.
_UNHEARD_S = 3.0
_LAST_WORD_S = 0.4

_FRAME_S = WINDOW_S / FRAMES
_SPREAD_FRAMES = 7
_LEAD_S, _TAIL_S = 0.1, 0.3  # attention rests on a token's first sounds
_PAUSE_S = 0.5


class Whisper(Protocol):
    def listen(self, windows: Sequence[Frames]) -> Step:
        """Encodes a batch of windows, and returns the means to decode them."""


@dataclass(eq=False)
class _Transcript:
    """One chunk's, as it grows."""

    chunk: SoundChunk
    cues: list[Cue] = field(default_factory=list)
    guesses: list[tuple[float, str, float, int]] = field(default_factory=list)

    def words(self) -> WordChunk:
        start_s, end_s, words = timed_words(sorted(self.cues, key=lambda cue: cue[0]))
        end_s = np.minimum(end_s, len(self.chunk.samples) / SAMPLE_RATE)
        start_s = np.minimum(start_s, end_s)
        offset_s = self.chunk.start_s
        guesses = [(at_s + offset_s, name, chance, n) for at_s, name, chance, n in self.guesses]
        return WordChunk(start_s + offset_s, end_s + offset_s, words, None, "speech", guesses)


_Job = tuple[_Transcript, Window]


def prepare(model: str, device: Device) -> None:
    detector_file()
    checkpoint = Checkpoint(model)
    if device.kind == "cpu":
        converted(checkpoint)


class Recognizer:
    def __init__(self, model: str, device: Device) -> None:
        self._model, self._device = model, device
        self._detector = VoiceDetector()

    def __call__(self, chunks: Sequence[SoundChunk]) -> list[WordChunk]:
        transcripts = [_Transcript(chunk) for chunk in chunks]
        jobs = [(t, window) for t in transcripts for window in self._windows(t.chunk.samples)]
        while jobs:
            drafts = self._drafts(jobs)
            rests = [self._add(*job, draft) for job, draft in zip(jobs, drafts, strict=True)]
            jobs = [(t, rest) for (t, _), rest in zip(jobs, rests, strict=True) if rest]
        return [transcript.words() for transcript in transcripts]

    def _windows(self, sound: np.ndarray) -> list[Window]:
        sound = np.clip(sound, -1, 1)
        return speech_windows(sound, self._detector(sound))

    def _drafts(self, jobs: list[_Job]) -> list[Draft]:
        checkpoint, whisper = self._checkpoint, self._whisper

        def write(batch: list[_Job]) -> list[Draft]:
            frames = [checkpoint.frames(window.samples) for _, window in batch]
            return write_drafts(checkpoint, whisper.listen(frames), len(batch))

        if self._device.kind == "cuda":
            return list(chain(*map(write, _batches(jobs, 1))))
        with ThreadPoolExecutor(self._device.threads) as pool:
            return list(chain(*pool.map(write, _batches(jobs, self._device.threads))))

    def _add(self, transcript: _Transcript, window: Window, draft: Draft) -> Window | None:
        """Returns the part of the window that is still to be heard, if any."""
        if not draft.believable:
            return None
        times_s = token_times(draft.looks, window.duration_s)
        tokenizer = self._checkpoint.tokenizer
        if cues := word_cues(tokenizer, draft.tokens, window.in_sound(times_s)):
            transcript.cues += cues
            guess = max(cues[0][0], 0.0), draft.language, draft.language_chance, len(draft.tokens)
            transcript.guesses.append(guess)
        rest = window.after(max(times_s[-1] + _LAST_WORD_S, _UNHEARD_S))
        return rest if rest.duration_s >= _UNHEARD_S else None

    @cached_property
    @loading("Whisper")
    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(self._model)

    @cached_property
    @loading("Whisper")
    def _whisper(self) -> Whisper:
        """Loaded at the first speech: music and silence never pay for it."""
        return whisper_on(self._device, self._checkpoint)


def whisper_on(device: Device, checkpoint: Checkpoint) -> Whisper:
    if device.kind == "cpu":
        return CpuWhisper(checkpoint, device.threads)
    from adpipe.encoders.speech.networks import TorchWhisper

    return TorchWhisper(checkpoint, "cuda")


def _batches(jobs: list[_Job], workers: int) -> list[list[_Job]]:
    """Of nearly equal lengths, and as many for each worker."""
    count = min(-(-len(jobs) // (_BATCH * workers)) * workers, len(jobs))
    return [jobs[n * len(jobs) // count : (n + 1) * len(jobs) // count] for n in range(count)]


def token_times(looks: Sequence[np.ndarray], duration_s: float) -> np.ndarray:
    """The frame of each token, in seconds: the path of most attention that never goes back."""
    frames = max(1, round(duration_s / _FRAME_S))
    attention = np.array(looks)[:, :frames]
    # Some frames draw attention whatever is being written.
    attention = attention / (attention.sum(axis=0) + 0.1)
    kernel = np.hanning(_SPREAD_FRAMES + 2)[1:-1]
    totals, best_before = [], np.zeros(attention.shape[1])
    for row in attention:
        smooth = np.convolve(row, kernel)[_SPREAD_FRAMES // 2 :][: len(row)]
        totals.append(best_before + np.log(smooth + 1e-3))
        best_before = np.maximum.accumulate(totals[-1])
    path, frame = [], frames
    for total in reversed(totals):
        frame = int(total[: frame + 1].argmax())
        path.append(frame)
    return np.array(path[::-1]) * _FRAME_S


def word_cues(tokenizer: Tokenizer, tokens: Sequence[int], times_s: np.ndarray) -> list[Cue]:
    """A cue a word. In a script without spaces, a cue runs from one pause to the next."""
    cues: list[Cue] = []
    stream = DecodeStream(skip_special_tokens=True)
    for token, time_s in zip(tokens, times_s.tolist(), strict=True):
        piece = stream.step(tokenizer, token)  # None in the middle of a character
        if not piece:
            continue
        caseless = unicodedata.category(piece[0]) == "Lo"
        if not cues or piece[0].isspace() or (caseless and time_s - cues[-1][1] > _PAUSE_S):
            cues.append((time_s - _LEAD_S, time_s + _TAIL_S, piece))
        else:
            start_s, end_s, text = cues[-1]
            # Punctuation is not spoken, and its attention may lie across a long pause.
            spoken = any(map(str.isalnum, piece))
            cues[-1] = start_s, time_s + _TAIL_S if spoken else end_s, text + piece
    return [cue for cue in cues if any(map(str.isalnum, cue[2]))]
