"""Whisper in torch: two plain functions of tensors, which run on CUDA or convert to OpenVINO.

With `integers`, the decoder reads the sound in int8.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear, scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence
from transformers import WhisperForConditionalGeneration
from transformers import logging as their_logging

from adpipe.encoders.speech.whisper import ABSENT, MAX_POSITIONS, Checkpoint, Frames, Step


class Listener(nn.Module):
    """The encoder, for one window.

    In:  the fields of `Frames`
    Out: heard   (frames, width), from -1 to 1, or with `integers` from -127 to 127
         levels  (2, width): the mean and the peak that were taken out of each channel
    """

    def __init__(self, whisper: Any, integers: bool) -> None:
        super().__init__()
        self.encoder, self.integers = whisper.model.encoder, integers

    def forward(self, mel: Tensor, places: Tensor, log_sizes: Tensor) -> tuple[Tensor, Tensor]:
        encoder = self.encoder
        states = gelu(encoder.conv2(gelu(encoder.conv1(mel[None])))).transpose(1, 2)
        states = states + encoder.embed_positions(places)
        for layer in encoder.layers:
            heads = _project(layer.self_attn, layer.self_attn_layer_norm(states))
            mixed = scaled_dot_product_attention(*heads, log_sizes[None, None, None])
            states = _feed_forward(layer, states + _join(layer.self_attn, mixed))
        states = encoder.layer_norm(states)[0]
        mean = states.mean(0)
        peak = _peak(states - mean, 0)[0]
        heard = (states - mean) / peak
        if self.integers:
            heard = (heard * 127).round().clamp(-127, 127).to(torch.int8)
        return heard, torch.stack([mean, peak])


class Speller(nn.Module):
    """One step of the decoder, without its vocabulary.

    In:  states     (windows, width): each one's last token, embedded
         position   (1,)
         heard      (windows, frames, width)
         levels     (windows, 2, width)
         log_sizes  (windows, frames)
         past       2 * layers of (windows, heads, room, width / heads): keys and values by turns,
                    filled up to `position`. Spare room keeps the shape the same for many steps.
    Out: states     (windows, width): their products with the embeddings are the next token's logits
         look       (windows, frames): where in the sound that token is
         present    (2 * layers, windows, heads, width / heads): what `past` gets at `position`
    """

    def __init__(self, whisper: Any, integers: bool) -> None:
        super().__init__()
        self.decoder: Any = whisper.model.decoder
        self.integers = integers
        layers, heads = whisper.config.decoder_layers, whisper.config.decoder_attention_heads
        upper_half = [(n, head) for n in range(layers // 2, layers) for head in range(heads)]
        self.timing_heads = getattr(whisper.generation_config, "alignment_heads", upper_half)
        head_width = whisper.config.d_model // heads
        self.head_mask = nn.Buffer(torch.eye(heads).repeat_interleave(head_width, dim=1))

    def forward(
        self,
        states: Tensor,
        position: Tensor,
        heard: Tensor,
        levels: Tensor,
        log_sizes: Tensor,
        *past: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        states = (states + self.decoder.embed_positions.weight[position])[:, None]
        empty = (torch.arange(past[0].shape[2], device=states.device) >= position) * ABSENT
        heard = heard.float() / 127 if self.integers else heard
        sound = heard, levels[:, :1], levels[:, 1:], log_sizes[:, None]
        present, looks = [], []
        for layer, keys, values in zip(self.decoder.layers, past[::2], past[1::2], strict=True):
            query, key, value = _project(layer.self_attn, layer.self_attn_layer_norm(states))
            present += [key, value]
            # Joining scores, and not keys, spares a copy of the whole past.
            query = query * layer.self_attn.head_dim**-0.5
            scores = (
                (query * key).sum(3, keepdim=True),
                query @ keys.transpose(-1, -2) + empty.to(query.dtype),
            )
            weights = torch.cat(scores, 3).softmax(3)
            mixed = weights[..., :1] * value + weights[..., 1:] @ values
            states = states + _join(layer.self_attn, mixed)
            normed = layer.encoder_attn_layer_norm(states)
            mixed, weights = self._attend_to_sound(layer.encoder_attn, normed, *sound)
            looks.append(weights)
            states = _feed_forward(layer, states + mixed)
        look = torch.stack([looks[n][:, head] for n, head in self.timing_heads]).mean(0)
        return self.decoder.layer_norm(states)[:, 0], look, torch.stack(present)[:, :, :, 0]

    def _attend_to_sound(
        self,
        attention: Any,
        states: Tensor,
        heard: Tensor,
        mean: Tensor,
        peak: Tensor,
        bias: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Whisper's cross-attention, with the products taken in another order.

        A step costs what it reads from memory. Projecting the one query, in place of every frame,
        lets all layers read the same `heard`, where each would read its own keys and values.
        """
        queries = attention.q_proj(states) * attention.head_dim**-0.5 * self.head_mask
        queries = queries @ attention.k_proj.weight * peak
        # With `heard` on the left, OpenVINO does not repack it.
        scores = self._product(queries, lambda rows: (heard @ rows.transpose(1, 2)).transpose(1, 2))
        weights = (scores + bias).softmax(-1)
        mixed = self._product(weights, lambda rows: rows @ heard, lowest=0)
        values = attention.v_proj(mixed * peak + mean) * self.head_mask
        return attention.out_proj(values.sum(1, keepdim=True)), weights

    def _product(
        self, rows: Tensor, multiply: Callable[[Tensor], Tensor], lowest: int = -128
    ) -> Tensor:
        """OpenVINO takes the rounding as leave to use its integer kernels."""
        if not self.integers:
            return multiply(rows)
        top, peak = lowest + 255, _peak(rows, -1)
        rows = torch.fake_quantize_per_tensor_affine(rows * peak**-1, 1 / top, 0, lowest, top)
        return multiply(rows) * peak


def _peak(values: Tensor, axis: int) -> Tensor:
    return torch.maximum(values.amax(axis, True), -values.amin(axis, True)).clamp(1e-4)


def load_whisper(folder: Path, integers: bool = False) -> tuple[Listener, Speller]:
    their_logging.disable_progress_bar()
    their_logging.set_verbosity_error()
    whisper = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    return Listener(whisper, integers).eval(), Speller(whisper, integers).eval()


def _project(attention: Any, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Queries, keys and values, each (windows, heads, steps, width / heads)."""
    queries, keys, values = (
        projection(states).unflatten(2, (attention.num_heads, attention.head_dim)).transpose(1, 2)
        for projection in (attention.q_proj, attention.k_proj, attention.v_proj)
    )
    return queries, keys, values


def _join(attention: Any, heads: Tensor) -> Tensor:
    return attention.out_proj(heads.transpose(1, 2).flatten(2))


def _feed_forward(layer: Any, states: Tensor) -> Tensor:
    return states + layer.fc2(gelu(layer.fc1(layer.final_layer_norm(states))))


class TorchWhisper:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        dtype = torch.float16 if device == "cuda" else torch.float32
        self._checkpoint, self._device, self._dtype = checkpoint, device, dtype
        listener, speller = load_whisper(checkpoint.folder)
        self._listener, self._speller = listener.to(device, dtype), speller.to(device, dtype)

    @torch.inference_mode()
    def listen(self, windows: Sequence[Frames]) -> Step:
        inputs = [list(map(self._tensor, window)) for window in windows]
        heard, levels = zip(*(self._listener(*window) for window in inputs), strict=True)
        log_sizes = pad_sequence([window[-1] for window in inputs], True, ABSENT)
        sound = pad_sequence(list(heard), True), torch.stack(levels), log_sizes
        past = log_sizes.new_zeros(self._checkpoint.past_shape(len(windows), MAX_POSITIONS))
        positions, embed = iter(range(MAX_POSITIONS)), self._speller.decoder.embed_tokens

        @torch.inference_mode()
        def step(tokens: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            position, own = next(positions), self._tensor(rows)
            states, looks, present = self._speller(
                embed(self._tensor(tokens)),
                self._tensor(np.array([position])),
                *(part[own] for part in sound),
                *past[:, own, :, :position],
            )
            past[:, :, :, position][:, own] = present
            return linear(states, embed.weight).float().cpu().numpy(), looks.float().cpu().numpy()

        return step

    def _tensor(self, array: np.ndarray) -> Tensor:
        dtype = self._dtype if array.dtype.kind == "f" else None
        return torch.tensor(array, device=self._device, dtype=dtype)
