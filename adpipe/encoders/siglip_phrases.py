"""SigLIP2's embedding of a phrase in any language, to match with the feature `siglip`.

The text tower is large. Tags are embedded once a machine, in full precision, and kept on disk. A
search's phrase is new each time, so it goes through an int8 tower that is quick to load.
"""

import io
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from adpipe.encoders.siglip import WEIGHTS, WIDTH
from adpipe.runtimes import load_network
from adpipe.runtimes.network import Device, Network
from adpipe.runtimes.weights import building, cache_folder, pretrained
from adpipe.store.formats import digest
from adpipe.store.location import Location

if TYPE_CHECKING:
    import torch

_TOKENS = 64  # the tower reads its last position, so every phrase is padded as in its training
_BATCH = 16


def _build() -> "torch.nn.Module":
    import torch
    import transformers

    class Embedder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.tower = transformers.SiglipTextModel.from_pretrained(pretrained(WEIGHTS))

        def forward(self, tokens: torch.Tensor) -> torch.Tensor:
            return torch.nn.functional.normalize(self.tower(tokens).pooler_output, dim=1)

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return Embedder().eval()


def _tokens(phrases: Sequence[str]) -> np.ndarray:
    """It was trained on lower case."""
    tokens = np.full((len(phrases), _TOKENS), _tokenizer().pad_id(), np.int64)
    for row, phrase in zip(tokens, phrases, strict=True):
        ids = _tokenizer().encode(phrase.lower().encode(errors="replace"))[: _TOKENS - 1]
        row[: len(ids) + 1] = [*ids, _tokenizer().eos_id()]
    return tokens


@cache
def _tokenizer() -> Any:
    from sentencepiece import SentencePieceProcessor

    return SentencePieceProcessor(str(pretrained(WEIGHTS) / "tokenizer.model"))


TOWER = Network(
    "siglip-text",
    {"weights": WEIGHTS, "tokens": _TOKENS},
    _build,
    lambda: [(_tokens(["a phrase"]),)],
    dynamic=True,
)


def quick_embedder(device: Device) -> Callable[[Sequence[str]], np.ndarray]:
    """As `embed_phrases`, but it keeps nothing."""
    run = load_network(TOWER, device)
    return lambda phrases: run(_tokens(phrases))


def prepare_text_tower() -> None:
    pretrained(WEIGHTS)


def embed_phrases(phrases: Sequence[str]) -> np.ndarray:
    """float32 (phrases, WIDTH), each of length 1."""
    folder = Location.of(cache_folder()) / "siglip-phrases"
    files = {phrase: folder / f"{digest(WEIGHTS, phrase)}.npy" for phrase in phrases}
    known = {}
    for phrase, file in files.items():
        with suppress(FileNotFoundError, EOFError, ValueError):  # new, or damaged
            known[phrase] = np.load(io.BytesIO(file.read()))
    if new := [phrase for phrase in files if phrase not in known]:
        known |= zip(new, _run_tower(new), strict=True)
        for phrase in new:
            buffer = io.BytesIO()
            np.save(buffer, known[phrase])
            files[phrase].write(buffer.getvalue())
    return np.array([known[phrase] for phrase in phrases], np.float32).reshape(len(phrases), WIDTH)


def _run_tower(phrases: list[str]) -> np.ndarray:
    import torch

    print(f"Embedding {len(phrases)} phrases to match with pictures (once)", file=sys.stderr)
    with building:
        tower, tokens = _build(), torch.from_numpy(_tokens(phrases))
    with torch.inference_mode():
        return torch.cat([tower(batch) for batch in tokens.split(_BATCH)]).numpy()
