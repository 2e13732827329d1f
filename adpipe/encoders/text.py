"""What is said in each second, as a multilingual MiniLM's token states.

Case and punctuation are dropped first, so that automatic captions, people's captions and speech
recognition look alike. A second in which nothing is said has no row.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from adpipe.encoders.feature import Feature
from adpipe.encoders.text_languages import identifier_folder
from adpipe.runtimes import load_network, prepare_network
from adpipe.runtimes.network import Device, Network, Runtime
from adpipe.runtimes.weights import pretrained
from adpipe.settings import Settings
from adpipe.store.feature_rows import FeatureRows

if TYPE_CHECKING:
    import torch
    from sentencepiece import SentencePieceProcessor

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS = 9  # of 12: the last ones blur a window into one meaning, and place edges worse
WIDTH = 384
WINDOW = 78  # tokens that the network sees at once
MARGIN = 7  # of them, at each end, are context only
WINDOWS_AT_ONCE = 256
LONGEST_TOKEN_S = 0.4  # a word that lasts longer than this for each token ends in a pause
START, PAD, END, UNKNOWN = 0, 1, 2, 3
DEFINITION = {"weights": MODEL, "layers": LAYERS, "window": WINDOW, "revision": 1}

# Marks inside a word ("it's", "shop.com/deal") stay, as do those that are spoken ("%", "$").
_PUNCTUATION = re.compile(
    r"(?<![a-z0-9])[.,:/]|[.,:/](?![a-z0-9])|(?<!\w)'|'(?!\w)"
    r"|[-!?;\"()\[\]<>*_~¡¿«»،؟।\u2010-\u2026♪♫、。〈-】]"
)


def plain(word: str) -> str:
    folded = unicodedata.normalize("NFKC", word).lower().replace("’", "'")
    return _PUNCTUATION.sub(" ", folded).strip()


@dataclass(frozen=True)
class TextEncoder:
    network: Runtime

    def __call__(self, transcripts: Sequence[FeatureRows]) -> list[FeatureRows]:
        return [self._encode(transcript) for transcript in transcripts]

    def _encode(self, transcript: FeatureRows) -> FeatureRows:
        tokens, times_s = timed_tokens(transcript)
        if not len(tokens):
            return FeatureRows()
        seconds, step, counts = np.unique(times_s // 1, return_inverse=True, return_counts=True)
        sums = np.zeros((len(seconds), WIDTH), np.float32)
        windows, positions = token_windows(tokens)
        for first in range(0, len(windows), WINDOWS_AT_ONCE):
            batch = slice(first, first + WINDOWS_AT_ONCE)
            kept = positions[batch] >= 0
            np.add.at(sums, step[positions[batch][kept]], self.network(windows[batch])[kept])
        return FeatureRows(seconds, seconds + 1, (sums / counts[:, None]).astype(np.float16))


def timed_tokens(transcript: FeatureRows) -> tuple[np.ndarray, np.ndarray]:
    """Each token's id, and the time at which it is said."""
    spelled = {word: _tokens(word) for word in set(transcript.text)}
    tokens = [spelled[word] for word in transcript.text]
    word = np.repeat(np.arange(len(tokens)), list(map(len, tokens)))
    counts = np.bincount(word)[word]
    place = np.arange(len(word)) - np.searchsorted(word, word)
    token_s = np.minimum((transcript.end_s - transcript.start_s)[word] / counts, LONGEST_TOKEN_S)
    return np.fromiter(chain(*tokens), np.int64), transcript.start_s[word] + (place + 0.5) * token_s


def token_windows(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping windows of one shape, and the token that each place answers for (else -1)."""
    stride = WINDOW - 2 * MARGIN
    owned = range(0, len(tokens), stride)
    windows = np.full((len(owned), WINDOW + 2), PAD, np.int64)
    positions = np.full(windows.shape, -1)
    for row, first in enumerate(owned):
        left = max(0, min(first - MARGIN, len(tokens) - WINDOW))
        seen = [START, *tokens[left : left + WINDOW], END]
        windows[row, : len(seen)] = seen
        own = np.arange(first, min(first + stride, len(tokens)))
        positions[row, own - left + 1] = own
    return windows, positions


def _tokens(text: str) -> list[int]:
    """The network numbers its tokens from one higher than SentencePiece does."""
    return [piece + 1 if piece else UNKNOWN for piece in _tokenizer().encode(plain(text))]


@cache
def _tokenizer() -> SentencePieceProcessor:
    """Gives the tokens of the model's tokenizer.json, in a fifth of its memory."""
    from sentencepiece import SentencePieceProcessor

    return SentencePieceProcessor(str(pretrained(MODEL) / "sentencepiece.bpe.model"))


def _build() -> torch.nn.Module:
    import torch
    from transformers import BertModel
    from transformers.utils import logging

    class TokenStates(torch.nn.Module):
        """Token ids (batch, tokens) -> their states after LAYERS layers (batch, tokens, WIDTH)."""

        def __init__(self, bert: BertModel) -> None:
            super().__init__()
            self.embeddings = bert.embeddings
            self.blocks = bert.encoder.layer[:LAYERS]

        def forward(self, tokens: torch.Tensor) -> torch.Tensor:
            states = self.embeddings(tokens)
            # Enough to hide padding from attention, yet within the range of half precision.
            mask = (tokens == PAD)[:, None, None].to(states.dtype) * -1e4
            for block in self.blocks:
                states = block(states, mask)
            return states

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    return TokenStates(BertModel.from_pretrained(pretrained(MODEL), add_pooling_layer=False))


def ordinary_talk() -> str:
    """Model-written, in several languages."""
    return Path(__file__).with_name("ordinary_talk.txt").read_text("utf-8")


def _samples() -> list[tuple[np.ndarray, ...]]:
    windows, _ = token_windows(np.array(_tokens("A few words.")))
    return [(windows,)]


NETWORK = Network("minilm", DEFINITION, _build, _samples, per_token=True)


def feature(settings: Settings) -> Feature:
    def prepare(device: Device) -> None:
        pretrained(MODEL)
        identifier_folder()
        prepare_network(NETWORK, device)

    def load(device: Device) -> TextEncoder:
        _tokenizer()
        return TextEncoder(load_network(NETWORK, device))

    return Feature(
        "text",
        DEFINITION,
        load=load,
        upstream="transcript",
        prepare=prepare,
        cpu_s=0.001,
        stored_bytes=700,
    )
