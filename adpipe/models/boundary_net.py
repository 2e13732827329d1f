"""BoundaryNet (Suzuki and Tejero-de-Pablos, 2021): which cuts end a scene."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from adpipe.models.cut_cues import CutCues
from adpipe.models.shot_encoder import EncodedShots, ShotEncoder
from adpipe.models.shot_lstm import ShotLstm


class BoundaryNet(nn.Module):
    """A BiLSTM over a video's M shots, and a linear layer over each cut's two states and its cues.

    Encoded shots, the videos end to end -> for each video, logits (M - 1,)
    """

    def __init__(self, encoder: ShotEncoder, hidden: int) -> None:
        super().__init__()
        self.lstm = ShotLstm(encoder.width, hidden)
        self.cues = CutCues(encoder)
        self.output = nn.Linear(4 * hidden, 1)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, shots: EncodedShots, lengths: Sequence[int]) -> list[Tensor]:
        states = self.lstm(shots.joined, lengths)
        cuts = [torch.cat([video[:-1], video[1:]], dim=1) for video in states]
        logits = self.output(torch.cat(cuts))[:, 0] + torch.cat([*self.cues(shots, lengths)])
        return list(logits.split([len(video) for video in cuts]))
