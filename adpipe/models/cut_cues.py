"""What a cut shows directly: how alike the shots on its two sides are, and how long.

An LSTM needs many videos to learn to compare its inputs, and learns a few dozen by heart.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from adpipe.models.shot_encoder import EncodedShots, ShotEncoder

REACHES = (1, 2, 4)  # shots on each side of a cut
USUAL_LIKENESS = 0.4


class CutCues(nn.Module):
    """A linear score of each cut as a boundary.

    Encoded shots, the videos end to end -> for each video of M shots, logits (M - 1,)
    """

    def __init__(self, encoder: ShotEncoder) -> None:
        super().__init__()
        # From the first step, a boundary is likelier between long shots that are unlike.
        vectors = len(encoder.frozen)
        likeness = -torch.ones(vectors * len(REACHES)) / vectors
        lengths = torch.ones(2 * ("length" in encoder.branches))
        self.weight = nn.Parameter(0.1 * torch.cat([-torch.ones(1), likeness, lengths]))

    def forward(self, shots: EncodedShots, lengths: Sequence[int]) -> Sequence[Tensor]:
        before, after = (side.to(self.weight.device) for side in _sides(lengths))
        # Each cue is of size 2 or so, so that a few steps settle its weight. The first is a bias.
        cues = [self.weight.new_full((len(before), 1), 2)]
        cues += [10 * (_likeness(rows, before, after) - USUAL_LIKENESS) for rows in shots.frozen]
        if shots.length_s is not None:
            logs = shots.length_s.clamp(0.1, 30).log()
            cues += [2 * logs[before[:, 0]], 2 * logs[after[:, 0]]]
        return (torch.cat(cues, dim=1) @ self.weight).split([count - 1 for count in lengths])


def _sides(lengths: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The shots before and after each cut, nearest first: (cuts, reach). A video's ends repeat."""
    steps = torch.arange(max(REACHES))
    videos = torch.arange(sum(lengths)).split(list(lengths))
    return (
        torch.cat([(video[:-1, None] - steps).clamp(min=video[0]) for video in videos]),
        torch.cat([(video[1:, None] + steps).clamp(max=video[-1]) for video in videos]),
    )


def _likeness(vectors: Tensor, before: Tensor, after: Tensor) -> Tensor:
    """For each reach, the cosine of the most alike pair across the cut: (cuts, reaches).

    The best pair, as a scene returns to a camera angle after a reverse shot or an insert.
    """
    distances = range(2 * max(REACHES))
    ahead = torch.stack([(vectors * vectors.roll(-d, 0)).sum(1) for d in distances], dim=1)
    pairs = ahead[before[:, :, None], after[:, None, :] - before[:, :, None]]
    return torch.stack([pairs[:, :reach, :reach].amax((1, 2)) for reach in REACHES], dim=1)
