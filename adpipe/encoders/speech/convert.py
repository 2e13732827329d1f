"""Turns Whisper into two OpenVINO networks with int8 weights.

Activations are left to the CPU (bf16, or int8 chosen as it runs), so no speech is needed to
calibrate them.
"""

import logging
import sys
import warnings
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import torch

from adpipe.encoders.openvino_runtime import ov
from adpipe.encoders.speech.checkpoint import FRAMES, Checkpoint
from adpipe.encoders.speech.networks import load_whisper


def save_int8(checkpoint: Checkpoint, folder: Path) -> None:
    print(f"Preparing {checkpoint.model} for this CPU (once)", file=sys.stderr)
    listener, speller = load_whisper(checkpoint.folder)
    mels = torch.zeros(1, checkpoint.bands, 2 * FRAMES)
    _save(listener, (mels,), [mels.shape], folder / "listener.xml")
    past = torch.zeros(checkpoint.past_shape(2, 4))
    heard = torch.zeros(2, FRAMES, checkpoint.width)
    _save(
        speller,
        (torch.zeros(2, 1, dtype=torch.long), torch.tensor([3]), past, heard),
        [(-1, 1), (1,), checkpoint.past_shape(-1, -1), (-1, FRAMES, checkpoint.width)],
        folder / "speller.xml",
    )


def _save(
    network: torch.nn.Module,
    example: tuple[torch.Tensor, ...],
    shapes: list[tuple[int, ...]],
    path: Path,
) -> None:
    import nncf

    nncf.set_log_level(logging.ERROR)
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()), torch.no_grad():
        model = ov.convert_model(network, example_input=example, input=list(map(list, shapes)))
        ov.save_model(nncf.compress_weights(model), path, compress_to_fp16=False)
