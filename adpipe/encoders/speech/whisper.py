"""Whisper apart from its networks: its input, its tokens, and a guarded decoding loop."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tokenizers import Tokenizer

from adpipe.encoders.mel import mel_filters
from adpipe.errors import InputError
from adpipe.runtimes.weights import pretrained

WINDOW_S = 30
FRAMES = 1500  # of the encoder's output, for one window
_FILES = ("config.json", "generation_config.json", "tokenizer.json", "model*.safetensors")
_FFT_SAMPLES, _HOP_SAMPLES = 400, 160
_HANN = np.hanning(_FFT_SAMPLES + 1)[:-1].astype(np.float32)

_FRAME_SAMPLES = 2 * _HOP_SAMPLES
# Whisper needs the silence that fills a window, but one frame of it can stand for several. Those
# just after the sound stay whole, and so do the last few, on which idle attention rests.
_STANDS_FOR, _AFTER_FRAMES, _LAST_FRAMES = 6, 25, 4
_FRAME_STEP = 64  # so that few shapes occur
ABSENT = -1e4  # the log size of a frame that is not there; it fits half precision

# Takes a token for each of the windows that go on, and their numbers. Returns the next token's
# logits and the Speller's `look`.
Step = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

MAX_POSITIONS = 448
# A phrase that comes this many times running, and fills this many tokens, is a loop.
_LOOP_REPEATS, _LOOP_TOKENS, _LONGEST_LOOP = 3, 16, 40
# Whisper's own rule for a window without speech, and a floor for text that is guesswork.
_NO_SPEECH, _DOUBTFUL, _GUESSWORK = 0.6, -1.0, -1.5


class Frames(NamedTuple):
    """The encoder's input, for one window."""

    mel: np.ndarray  # (bands, 2 * frames)
    places: np.ndarray  # (frames,): of each, among a whole window's FRAMES
    log_sizes: np.ndarray  # (frames,): of how many it stands for


class Checkpoint:
    def __init__(self, model: str) -> None:
        self.model, self.folder = model, pretrained(model)
        for name in _FILES:
            if not any(self.folder.glob(name)):
                raise InputError(f"{model}: not a Whisper model for transformers: it has no {name}")
        config, generation = self._read("config.json"), self._read("generation_config.json")
        if config.get("model_type") != "whisper":
            raise InputError(f"{model}: a {config.get('model_type')} model, not Whisper")
        self.layers, self.heads = config["decoder_layers"], config["decoder_attention_heads"]
        self.width, self.bands = config["d_model"], config["num_mel_bins"]
        self._filters = mel_filters(_FFT_SAMPLES, self.bands)

        self.tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        self.start, self.end = self._token("startoftranscript"), self._token("endoftext")
        self.transcribe, self.no_times = self._token("transcribe"), self._token("notimestamps")
        self.no_speech = self.no_times - 1  # its name differs between releases
        self.suppressed = [n for n in generation.get("suppress_tokens") or () if n < self.end]
        # Empty for the models that know English alone.
        self.languages = {n: tag[2:-2] for tag, n in generation.get("lang_to_id", {}).items()}

    def past_shape(self, windows: int, room: int) -> tuple[int, ...]:
        return 2 * self.layers, windows, self.heads, room, self.width // self.heads

    def frames(self, sound: np.ndarray) -> Frames:
        """Of up to a window of sound."""
        whole = min(len(sound) // _FRAME_SAMPLES + _AFTER_FRAMES, FRAMES - _LAST_FRAMES)
        needed = whole + (FRAMES - whole) // _STANDS_FOR + _LAST_FRAMES + 1
        count = min(needed + -needed % _FRAME_STEP, FRAMES)
        marks = [0, whole, count - _LAST_FRAMES, count], [0, whole, FRAMES - _LAST_FRAMES, FRAMES]
        edges = np.interp(np.arange(count + 1), *marks).round().astype(np.int64)
        mel = self._log_mel(np.pad(sound, (0, count * _FRAME_SAMPLES - len(sound))))
        return Frames(mel, (edges[:-1] + edges[1:]) // 2, np.log(np.diff(edges), dtype=np.float32))

    def _log_mel(self, sound: np.ndarray) -> np.ndarray:
        padded = np.pad(sound, _FFT_SAMPLES // 2, "reflect")
        steps = sliding_window_view(padded, _FFT_SAMPLES)[::_HOP_SAMPLES][:-1]
        power = np.abs(np.fft.rfft(steps * _HANN)) ** 2
        # The filters are mostly zeros, and BLAS's threads would spin long after a product.
        bands, bins = self._filters.nonzero()
        starts = np.flatnonzero(np.diff(bands, prepend=-1))
        mel = np.add.reduceat(power[:, bins] * self._filters[bands, bins], starts, axis=1).T
        log_mel = np.log10(np.maximum(mel, 1e-10))
        return np.ascontiguousarray(np.maximum(log_mel, log_mel.max() - 8) + 4) / 4

    def _token(self, name: str) -> int:
        token = self.tokenizer.token_to_id(f"<|{name}|>")
        if token is None:
            raise InputError(f"{self.model}: tokenizer.json lacks Whisper's token <|{name}|>")
        return token

    def _read(self, name: str) -> dict:
        try:
            return json.loads((self.folder / name).read_bytes())
        except ValueError as error:
            raise InputError(f"{self.model}: {name} is not JSON: {error}") from None


@dataclass
class Draft:
    """What Whisper wrote for one window."""

    language: str
    language_chance: float
    no_speech_chance: float
    tokens: list[int] = field(default_factory=list)
    log_chances: list[float] = field(default_factory=list)
    looks: list[np.ndarray] = field(default_factory=list)
    finished: bool = False

    def add(self, token: int, log_chance: float, look: np.ndarray) -> None:
        """A loop ends the draft, which keeps its first round."""
        self.tokens.append(token)
        self.log_chances.append(log_chance)
        self.looks.append(look)
        if repeated := _repeated_tokens(self.tokens):
            del self.tokens[-repeated:], self.log_chances[-repeated:], self.looks[-repeated:]
            self.finished = True

    @property
    def believable(self) -> bool:
        floor = _DOUBTFUL if self.no_speech_chance > _NO_SPEECH else _GUESSWORK
        return bool(self.tokens) and float(np.mean(self.log_chances)) > floor


def write_drafts(checkpoint: Checkpoint, step: Step, windows: int) -> list[Draft]:
    rows = np.arange(windows)
    logits, _ = step(np.full(windows, checkpoint.start), rows)
    drafts, prompt = _open_drafts(checkpoint, logits)
    for tokens in prompt:
        logits, looks = step(tokens, rows)
    for _ in range(MAX_POSITIONS - 1 - len(prompt)):
        logits = logits[:, : checkpoint.end + 1]  # every later token is a special one
        logits[:, checkpoint.suppressed] = -np.inf
        tokens = logits.argmax(axis=1)
        for row, token, scores, look in zip(rows, tokens.tolist(), logits, looks, strict=True):
            drafts[row].finished = token == checkpoint.end
            if not drafts[row].finished:
                log_chance = -np.log(np.exp(scores - scores[token]).sum())
                drafts[row].add(token, float(log_chance), look.copy())
        going = np.array([not drafts[row].finished for row in rows])
        if not going.any():
            break
        rows = rows[going]
        logits, looks = step(tokens[going], rows)
    return drafts


def _open_drafts(checkpoint: Checkpoint, logits: np.ndarray) -> tuple[list[Draft], np.ndarray]:
    """The first step tells the language. Returns the rest of the prompt too, (steps, windows)."""
    drafts, prompts = [], []
    for row in logits:
        no_speech = float(_softmax(row)[checkpoint.no_speech])
        if checkpoint.languages:
            chances = _softmax(row[list(checkpoint.languages)])
            token = list(checkpoint.languages)[chances.argmax()]
            drafts.append(Draft(checkpoint.languages[token], float(chances.max()), no_speech))
            prompts.append([token, checkpoint.transcribe, checkpoint.no_times])
        else:
            drafts.append(Draft("en", 1.0, no_speech))
            prompts.append([checkpoint.no_times])
    return drafts, np.array(prompts).T


def _repeated_tokens(tokens: list[int]) -> int:
    """How many tokens at the end only repeat a phrase, if they make a loop."""
    for period in range(1, min(_LONGEST_LOOP, len(tokens) // _LOOP_REPEATS) + 1):
        repeats = max(_LOOP_REPEATS, -(-_LOOP_TOKENS // period))
        if tokens[-period * repeats :] == tokens[-period:] * repeats:
            return period * (repeats - 1)
    return 0


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()
