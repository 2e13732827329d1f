"""SegmentNet: BMN's proposal evaluation (Lin et al., arXiv 1907.09702) on a BiLSTM.

A proposal is a run of shots. In a map, cell [d, s] is the run of d + 1 shots that starts at s.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adpipe.models.cut_cues import CutCues
from adpipe.models.shot_encoder import EncodedShots, ShotEncoder
from adpipe.models.shot_lstm import ShotLstm

SAMPLES = 32  # points at which a proposal's features are sampled
CONTEXT = 0.25  # they reach this share of its length beyond each end
WINDOW = 256  # starts evaluated at once, which bounds memory on a long video


class SegmentNet(nn.Module):
    """Scores every run of up to `longest` shots. With `hidden` 256 the widths are BMN's own.

    Encoded shots, the videos end to end -> for each video of M shots, a map of
    logits (min(M, longest), M, 2, scores): BMN's classification and regression confidence, for
    one score or one a tag. Cells outside `inside_video` mean nothing.
    """

    def __init__(self, encoder: ShotEncoder, hidden: int, scores: int, longest: int) -> None:
        super().__init__()
        self.longest = longest
        narrow, wide = (hidden + 1) // 2, 2 * hidden
        self.lstm = ShotLstm(encoder.width, hidden)
        self.cues = CutCues(encoder)
        self.reduce = nn.Sequential(nn.Linear(2 * hidden, narrow), nn.ReLU())
        self.match = BoundaryMatching(narrow, wide)
        self.mix = nn.Sequential(nn.ReLU(), nn.Linear(wide, narrow), nn.ReLU())
        self.neighbours = nn.Conv2d(narrow, narrow, 3, padding=1)
        self.output = nn.Linear(narrow, 2 * scores)
        # Under torch's default the signal fades through so many layers, and training stalls.
        for layer in (self.reduce[0], self.mix[1], self.neighbours):
            nn.init.kaiming_uniform_(layer.get_parameter("weight"))
            nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, shots: EncodedShots, lengths: Sequence[int]) -> list[Tensor]:
        states = self.lstm(shots.joined, lengths)
        return [
            self._whole_map(self.reduce(video)) + _weakest_cut(cuts, self.longest)[..., None, None]
            for video, cuts in zip(states, self.cues(shots, lengths), strict=True)
        ]

    def _whole_map(self, states: Tensor) -> Tensor:
        count = len(states)
        inside = inside_video(count, self.longest).to(states.device)
        windows = []
        for start in range(0, count, WINDOW):
            first = max(start - 1, 0)  # the 3x3 convolution reads one column on either side
            logits = self._map(states, inside[:, first : start + WINDOW + 1], first)
            windows.append(logits[:, start - first :][:, :WINDOW])
        return torch.cat(windows, dim=1)

    def _map(self, states: Tensor, inside: Tensor, first_start: int) -> Tensor:
        rows, columns = inside.nonzero(as_tuple=True)
        proposals = self.mix(self.match(states, first_start + columns, rows + 1))
        cells = proposals.new_zeros(*inside.shape, proposals.shape[1])
        cells = cells.index_put((rows, columns), proposals)
        cells = self.neighbours(cells.permute(2, 0, 1)).permute(1, 2, 0)
        return self.output(cells.relu()).unflatten(2, (2, -1))


def _weakest_cut(cuts: Tensor, longest: int) -> Tensor:
    """A run needs a boundary at each end and none inside. Logits (M - 1,) -> a map of the least.

    It stands in for the start and end probabilities by which BMN multiplies its confidence.
    """
    count = len(cuts) + 1
    rows = min(count, longest)
    edges = F.pad(cuts, (1, rows), value=torch.inf)  # before each shot; the video's ends are sure
    ends = edges[1:].unfold(0, count, 1)
    no_boundary_inside = F.pad(-ends.cummax(0).values, (0, 0, 1, -1), value=torch.inf)
    least = torch.minimum(torch.minimum(edges[:count], ends), no_boundary_inside)
    return least.nan_to_num(posinf=0, neginf=0)  # a video of one shot, and cells outside a video


class BoundaryMatching(nn.Module):
    """BMN's sampling layer together with its convolution across the samples.

    states (shots, inputs), starts and lengths (proposals,) -> (proposals, outputs)

    Both steps are linear, so they are swapped: each shot is multiplied once by every sample's
    weights, and a proposal sums its interpolated rows of that table. The result is the same, and
    the (proposals, samples, inputs) tensor that makes BMN costly is never built.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = (6 / (SAMPLES * inputs)) ** 0.5
        self.weight = nn.Parameter(torch.empty(inputs, SAMPLES, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, states: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
        shares = torch.linspace(-CONTEXT, 1 + CONTEXT, SAMPLES, device=states.device)
        points = starts[:, None] + lengths[:, None] * shares - 0.5  # a state sits mid-shot
        shots = torch.stack([points.floor(), points.floor() + 1], dim=2)
        weights = (1 - (shots - points[..., None]).abs()) * ((shots >= 0) & (shots < len(states)))
        shots = shots.long().clamp(0, len(states) - 1)
        first, last = map(int, shots.aminmax())
        table = (states[first : last + 1] @ self.weight.flatten(1)).view(-1, len(self.bias))
        rows = (shots - first) * SAMPLES + torch.arange(SAMPLES, device=states.device)[:, None]
        return self.bias + F.embedding_bag(
            rows.flatten(1), table.float(), mode="sum", per_sample_weights=weights.flatten(1)
        )


def inside_video(count: int, longest: int) -> Tensor:
    """Which cells of a map end within the video's shots: bool (min(count, longest), count)."""
    return torch.arange(min(count, longest))[:, None] + torch.arange(count) < count


def confidence(logits: Tensor) -> Tensor:
    """The geometric mean of BMN's two confidences: (..., 2, scores) -> (..., scores)."""
    return logits.float().sigmoid().prod(dim=-2).sqrt()


def proposal_loss(logits: Tensor, overlaps: Tensor) -> Tensor:
    """BMN's loss for one video: logits (proposals, 2, scores), best IoUs (proposals, scores).

    Classification (IoU over 0.9) weighs both classes alike, and regression its high, middling
    and low overlaps. BMN balances those by drawing at random; weighting gives the draw's mean.
    """
    classified, regressed = logits.float().unbind(dim=1)
    positive = overlaps > 0.9
    entropy = F.binary_cross_entropy_with_logits(classified, positive.float(), reduction="none")
    squared = (regressed.sigmoid() - overlaps) ** 2
    band = (overlaps > 0.3).long() + (overlaps > 0.7).long()
    return _balanced_mean(entropy, positive.long()) + 10 * _balanced_mean(squared, band)


def _balanced_mean(losses: Tensor, groups: Tensor) -> Tensor:
    sizes = groups.flatten().bincount()
    return (losses / sizes[groups]).sum() / sizes.count_nonzero().clamp(min=1)
