"""Turns a Whisper checkpoint into the files that `CpuWhisper` runs."""

import logging
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from adpipe.encoders.speech.networks import load_whisper
from adpipe.encoders.speech.whisper import Checkpoint
from adpipe.runtimes.on_cpu import ov
from adpipe.runtimes.quantize import quantize_per_token

_FRAMES, _WINDOWS, _ROOM = 37, 3, 5  # of the examples, and of no other axis: these ones may vary


def convert(checkpoint: Checkpoint, folder: Path, integers: bool) -> None:
    print(f"Preparing {checkpoint.model} for this CPU (once)", file=sys.stderr)
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    import nncf

    nncf.set_log_level(logging.ERROR)
    listener, speller = load_whisper(checkpoint.folder, integers)
    embeddings = speller.decoder.embed_tokens.weight.detach()
    np.save(folder / "embeddings.npy", embeddings.half().numpy())
    np.save(folder / "centre.npy", embeddings.mean(0).numpy())
    vocabulary = nn.Linear(checkpoint.width, len(embeddings), bias=False)
    vocabulary.weight = nn.Parameter(embeddings - embeddings.mean(0))  # less is left to round

    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()), torch.no_grad():
        frames = (
            torch.zeros(checkpoint.bands, 2 * _FRAMES),
            torch.arange(_FRAMES),
            torch.zeros(_FRAMES),
        )
        sound = [torch.stack([part] * _WINDOWS) for part in (*listener(*frames), frames[-1])]
        states = torch.zeros(_WINDOWS, checkpoint.width)
        past = map(torch.clone, torch.zeros(checkpoint.past_shape(_WINDOWS, _ROOM)))
        models = {
            "listener": _traced(listener, frames),
            "speller": nncf.compress_weights(
                _traced(speller, [states, torch.tensor([1]), *sound, *past]),
                mode=nncf.CompressWeightsMode.INT8_SYM,
            ),
            "vocabulary": nncf.compress_weights(
                _traced(vocabulary, [states]),
                mode=nncf.CompressWeightsMode.INT4_SYM,
                all_layers=True,
            ),
        }
    quantize_per_token(models["listener"], turn_all=True)
    for name, model in models.items():
        ov.save_model(model, folder / f"{name}.xml", compress_to_fp16=False)


def _traced(network: nn.Module, example: Sequence[Tensor]) -> ov.Model:
    varying = _FRAMES, 2 * _FRAMES, _WINDOWS, _ROOM
    shapes = [[-1 if size in varying else size for size in part.shape] for part in example]
    return ov.convert_model(network, example_input=tuple(example), input=shapes)
