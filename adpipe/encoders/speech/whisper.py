"""Whisper apart from its networks: its input, its tokens, and a guarded decoding loop."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tokenizers import Tokenizer

from adpipe.encoders.mel import mel_filters
from adpipe.errors import InputError
from adpipe.media.chunks import SAMPLE_RATE
from adpipe.runtimes.weights import pretrained

WINDOW_S = 30
FRAMES = 1500  # of the encoder's output, for one window
_FILES = ("config.json", "generation_config.json", "tokenizer.json", "model*.safetensors")
_FFT_SAMPLES, _HOP_SAMPLES = 400, 160
_HANN = np.hanning(_FFT_SAMPLES + 1)[:-1].astype(np.float32)

# Feeds one token a window to the decoder. Returns the Speller's `logits` and `look`.
Step = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

MAX_POSITIONS = 448
# A phrase that comes this many times running, and fills this many tokens, is a loop.
_LOOP_REPEATS, _LOOP_TOKENS, _LONGEST_LOOP = 3, 16, 40
# Whisper's own rule for a window without speech, and a floor for text that is guesswork.
_NO_SPEECH, _DOUBTFUL, _GUESSWORK = 0.6, -1.0, -1.5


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

    def log_mel(self, sound: np.ndarray) -> np.ndarray:
        """Whisper's input, (bands, 2 * FRAMES), for up to a window of sound."""
        whole = np.pad(sound, (0, WINDOW_S * SAMPLE_RATE - len(sound)))
        padded = np.pad(whole, _FFT_SAMPLES // 2, "reflect")
        steps = sliding_window_view(padded, _FFT_SAMPLES)[::_HOP_SAMPLES][:-1]
        power = np.abs(np.fft.rfft(steps * _HANN)) ** 2
        log_mel = np.log10(np.maximum(self._filters @ power.T, 1e-10))
        return (np.maximum(log_mel, log_mel.max() - 8) + 4) / 4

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
    logits, _ = step(np.full(windows, checkpoint.start))
    drafts, prompt = _open_drafts(checkpoint, logits)
    for tokens in prompt:
        logits, looks = step(tokens)
    for _ in range(MAX_POSITIONS - 1 - len(prompt)):
        logits = logits[:, : checkpoint.end + 1].copy()  # every later token is a special one
        logits[:, checkpoint.suppressed] = -np.inf
        tokens = logits.argmax(axis=1)
        for draft, token, row, look in zip(drafts, tokens.tolist(), logits, looks, strict=True):
            draft.finished |= token == checkpoint.end
            if not draft.finished:
                draft.add(token, float(np.log(_softmax(row)[token])), look.copy())
        if all(draft.finished for draft in drafts):
            break
        logits, looks = step(tokens)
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
