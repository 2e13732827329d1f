"""Whisper in torch: two plain functions of tensors, which run on CUDA or convert to OpenVINO.

On a CPU the weights are int8, and activations are left to the processor, so no speech is needed to
calibrate them.
"""

import logging
import sys
import warnings
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear, scaled_dot_product_attention
from transformers import WhisperForConditionalGeneration
from transformers import logging as their_logging

from adpipe.encoders.speech.whisper import FRAMES, MAX_POSITIONS, Checkpoint, Step
from adpipe.runtimes.on_cpu import ov


class Listener(nn.Module):
    """The encoder: log-mels (windows, bands, 2 * frames) to (windows, frames, width)."""

    def __init__(self, whisper: Any) -> None:
        super().__init__()
        self.encoder = whisper.model.encoder

    def forward(self, mels: Tensor) -> Tensor:
        encoder = self.encoder
        states = gelu(encoder.conv2(gelu(encoder.conv1(mels)))).transpose(1, 2)
        states = states + encoder.embed_positions.weight
        for layer in encoder.layers:
            heads = _project(layer.self_attn, layer.self_attn_layer_norm(states))
            states = _feed_forward(layer, states + _attend(layer.self_attn, *heads))
        return encoder.layer_norm(states)


class Speller(nn.Module):
    """One step of the decoder.

    In:  tokens    (windows, 1)
         position  (1,)
         past      (2 * layers, windows, heads, room, width / heads): keys and values by turns,
                   filled up to `position`. Spare room keeps the shape the same for many steps.
         heard     (windows, frames, width), from the Listener
    Out: logits    (windows, vocabulary), of the next token
         look      (windows, frames): where in the sound that token is
         present   (2 * layers, windows, heads, width / heads): what `past` gets at `position`
    """

    def __init__(self, whisper: Any) -> None:
        super().__init__()
        self.decoder = whisper.model.decoder
        layers, heads = whisper.config.decoder_layers, whisper.config.decoder_attention_heads
        upper_half = [(n, head) for n in range(layers // 2, layers) for head in range(heads)]
        self.timing_heads = getattr(whisper.generation_config, "alignment_heads", upper_half)
        head_width = whisper.config.d_model // heads
        self.head_mask = nn.Buffer(torch.eye(heads).repeat_interleave(head_width, dim=1))

    def forward(
        self, tokens: Tensor, position: Tensor, past: Tensor, heard: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        decoder = self.decoder
        states = decoder.embed_tokens(tokens) + decoder.embed_positions.weight[position]
        slots = torch.arange(past.shape[3] + 1, device=past.device)[None, None, None]
        filled = slots <= position
        present, looks = [], []
        for n, layer in enumerate(decoder.layers):
            query, key, value = _project(layer.self_attn, layer.self_attn_layer_norm(states))
            present += [key, value]
            keys, values = torch.cat([key, past[2 * n]], 2), torch.cat([value, past[2 * n + 1]], 2)
            states = states + _attend(layer.self_attn, query, keys, values, filled)
            normed = layer.encoder_attn_layer_norm(states)
            mixed, weights = self._attend_to_sound(layer.encoder_attn, normed, heard)
            looks.append(weights)
            states = _feed_forward(layer, states + mixed)
        logits = linear(decoder.layer_norm(states), decoder.embed_tokens.weight)
        look = torch.stack([looks[n][:, head] for n, head in self.timing_heads]).mean(0)
        return logits[:, 0], look, torch.stack(present)[:, :, :, 0]

    def _attend_to_sound(self, attention: Any, states: Tensor, heard: Tensor) -> tuple[Tensor, ...]:
        """Whisper's cross-attention, with the products taken in another order.

        A step costs what it reads from memory. Projecting the one query, in place of every frame,
        lets all layers read the same `heard`, where each would read its own keys and values.
        """
        queries = attention.q_proj(states) * attention.head_dim**-0.5 * self.head_mask
        weights = (queries @ attention.k_proj.weight @ heard.transpose(1, 2)).softmax(-1)
        values = attention.v_proj(weights @ heard) * self.head_mask
        return attention.out_proj(values.sum(1, keepdim=True)), weights


def load_whisper(folder: Path) -> tuple[Listener, Speller]:
    their_logging.disable_progress_bar()
    their_logging.set_verbosity_error()
    whisper = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    return Listener(whisper).eval(), Speller(whisper).eval()


def _project(attention: Any, states: Tensor) -> list[Tensor]:
    """Queries, keys and values, each (windows, heads, steps, width / heads)."""
    return [
        projection(states).unflatten(2, (attention.num_heads, attention.head_dim)).transpose(1, 2)
        for projection in (attention.q_proj, attention.k_proj, attention.v_proj)
    ]


def _attend(
    attention: Any, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None
) -> Tensor:
    mixed = scaled_dot_product_attention(queries, keys, values, mask)
    return attention.out_proj(mixed.transpose(1, 2).flatten(2))


def _feed_forward(layer: Any, states: Tensor) -> Tensor:
    return states + layer.fc2(gelu(layer.fc1(layer.final_layer_norm(states))))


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
