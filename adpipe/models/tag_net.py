"""TagNet (Suzuki and Tejero-de-Pablos, 2021): what one scene shows."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from adpipe.models.shot_encoder import EncodedShots
from adpipe.models.shot_lstm import ShotLstm


class TagNet(nn.Module):
    """A BiLSTM over one scene's shots, and a linear layer over its states at both ends.

    Encoded shots, the scenes end to end -> logits (scenes, tags)
    """

    def __init__(self, inputs: int, hidden: int, tags: int) -> None:
        super().__init__()
        self.lstm = ShotLstm(inputs, hidden)
        self.output = nn.Linear(4 * hidden, tags)

    def forward(self, shots: EncodedShots, lengths: Sequence[int]) -> Tensor:
        ends = [torch.cat([scene[0], scene[-1]]) for scene in self.lstm(shots.joined, lengths)]
        return self.output(torch.stack(ends))
