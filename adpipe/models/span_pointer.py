"""The sponsor paper's encoder-decoder: it points at the first and last sponsored frame."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from adpipe.models.shot_lstm import ShotLstm

ENCODER_WIDTHS = (512, 512, 300)
HIDDEN = 256


class SpanPointer(nn.Module):
    """Videos' frames laid end to end, (frames, inputs) -> log chances (videos, 2, most frames).

    The middle axis is start, then end. Batch norm and the LSTMs never see padding, and the
    softmax gives it no chance.
    """

    def __init__(self, inputs: int) -> None:
        super().__init__()
        layers = [
            nn.Sequential(nn.Linear(before, after), nn.BatchNorm1d(after), nn.ReLU())
            for before, after in pairwise((inputs, *ENCODER_WIDTHS))
        ]
        self.encoder = nn.Sequential(*layers)
        self.lstms = nn.ModuleList(ShotLstm(ENCODER_WIDTHS[-1], HIDDEN) for _ in range(2))
        self.heads = nn.ModuleList(nn.Linear(2 * HIDDEN, 1) for _ in range(2))

    def forward(self, frames: Tensor, lengths: Sequence[int]) -> Tensor:
        encoded = self.encoder(frames)
        logits = [
            head(torch.cat(lstm(encoded, lengths))).float()
            for lstm, head in zip(self.lstms, self.heads, strict=True)
        ]
        videos = list(torch.cat(logits, dim=1).split(list(lengths)))
        padded = pad_sequence(videos, batch_first=True, padding_value=-torch.inf)
        return padded.transpose(1, 2).log_softmax(dim=-1)


def likeliest_span(log_start: np.ndarray, log_end: np.ndarray) -> tuple[int, int]:
    """The first and last frame, with first <= last, that are likeliest together."""
    last = int(np.argmax(np.maximum.accumulate(log_start) + log_end))
    return int(np.argmax(log_start[: last + 1])), last
