"""SigLIP2's text tower: puts a phrase, in any language, in the space of the feature `siglip`.

The tower is large and a phrase is embedded once a machine, so results are kept on disk and the
tower is loaded only for phrases that are new.
"""

import io
import sys
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from adpipe.encoders.siglip import WEIGHTS
from adpipe.encoders.weights import cache_folder, pretrained
from adpipe.store.formats import digest
from adpipe.store.location import Location

WIDTH = 768
_TOKENS = 64  # the tower reads its last position, so every phrase is padded as in its training
_BATCH = 16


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
    import transformers

    print(f"Embedding {len(phrases)} phrases for tags (once)", file=sys.stderr)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = pretrained(WEIGHTS)
    tokenize = transformers.AutoTokenizer.from_pretrained(folder)
    tower = transformers.SiglipTextModel.from_pretrained(folder).eval()
    tokens = tokenize(
        [phrase.lower() for phrase in phrases],  # it was trained on lower case
        padding="max_length",
        truncation=True,
        max_length=_TOKENS,
        return_tensors="pt",
    ).input_ids
    with torch.inference_mode():
        embeddings = torch.cat([tower(batch).pooler_output for batch in tokens.split(_BATCH)])
    return torch.nn.functional.normalize(embeddings, dim=1).numpy()
