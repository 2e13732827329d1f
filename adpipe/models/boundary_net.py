"""BoundaryNet (Suzuki and Tejero-de-Pablos, 2021): which cuts end a scene."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from adpipe.models.shot_lstm import ShotLstm


class BoundaryNet(nn.Module):
    """A BiLSTM over a video's M shots, and a linear layer over the two states beside each cut.

    Encoded shots, the videos end to end (shots, inputs) -> for each video, logits (M - 1,)
    """

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.lstm = ShotLstm(inputs, hidden)
        self.output = nn.Linear(4 * hidden, 1)

    def forward(self, shots: Tensor, lengths: Sequence[int]) -> list[Tensor]:
        cuts = [torch.cat([video[:-1], video[1:]], dim=1) for video in self.lstm(shots, lengths)]
        return list(self.output(torch.cat(cuts))[:, 0].split([len(video) for video in cuts]))
