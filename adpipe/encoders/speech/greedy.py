"""Whisper's decoding loop: the likeliest token at each step, with guards against invention."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from adpipe.encoders.speech.checkpoint import Checkpoint

# Feeds one token a window to the decoder. Returns the Speller's `logits` and `look`.
Step = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

MAX_POSITIONS = 448
# A phrase that comes this many times running, and fills this many tokens, is a loop.
_LOOP_REPEATS, _LOOP_TOKENS, _LONGEST_LOOP = 3, 16, 40
# Whisper's own rule for a window without speech, and a floor for text that is guesswork.
_NO_SPEECH, _DOUBTFUL, _GUESSWORK = 0.6, -1.0, -1.5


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
