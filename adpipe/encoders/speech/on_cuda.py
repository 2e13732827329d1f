"""Whisper on a GPU: torch, in half precision."""

import numpy as np
import torch

from adpipe.encoders.speech.checkpoint import Checkpoint
from adpipe.encoders.speech.greedy import MAX_POSITIONS, Step
from adpipe.encoders.speech.networks import load_whisper


class TorchWhisper:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        dtype = torch.float16 if device == "cuda" else torch.float32
        self._checkpoint, self._device, self._dtype = checkpoint, device, dtype
        self._listener, self._speller = (
            network.to(device, dtype) for network in load_whisper(checkpoint.folder)
        )

    @torch.inference_mode()
    def listen(self, mels: np.ndarray) -> Step:
        heard = self._listener(torch.tensor(mels, device=self._device, dtype=self._dtype))
        past = heard.new_zeros(self._checkpoint.past_shape(len(mels), MAX_POSITIONS))
        positions = iter(range(MAX_POSITIONS))

        @torch.inference_mode()
        def step(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            position = next(positions)
            logits, looks, past[:, :, :, position] = self._speller(
                torch.tensor(tokens[:, None], device=self._device),
                torch.tensor([position], device=self._device),
                past[:, :, :, :position],
                heard,
            )
            return logits.float().cpu().numpy(), looks.float().cpu().numpy()

        return step
