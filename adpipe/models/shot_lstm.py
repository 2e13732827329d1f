"""The 2-layer BiLSTM at the base of each of the structuring paper's submodels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence


class ShotLstm(nn.Module):
    """Runs of shots laid end to end, (shots, inputs) -> for each run (its shots, 2 * hidden).

    The runs are packed, so none sees another, or any padding.
    """

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, hidden, num_layers=2, bidirectional=True)

    def forward(self, shots: Tensor, lengths: Sequence[int]) -> list[Tensor]:
        # Packing pads on the way, so it is given the shots' numbers rather than their vectors.
        runs = list(torch.arange(len(shots)).split(list(lengths)))
        numbers = pack_sequence(runs, enforce_sorted=False)
        order = numbers.data.to(shots.device)
        states, _ = self.lstm(PackedSequence(shots[order], numbers.batch_sizes))
        return list(states.data[order.argsort()].split(list(lengths)))
