"""SponsorNet's loss, which allows for marks that are inexact and for reads that nobody marked."""

import torch
from torch.nn import functional as F

EDGE_WEIGHT = 3.0
LAYOUT_WEIGHT = 3.0
NEAR = 15  # steps. A span this close to a mark is a wrong edge; further off, it may be unmarked.
# What a layout pays, in nats, for differing from the marks.
WRONG_STEP, UNMARKED_STEP, UNMARKED_READ = 1.0, 0.1, 2.0
_NEVER = -1e4


def sponsor_loss(
    outputs: torch.Tensor, inside: torch.Tensor, known: torch.Tensor, present: torch.Tensor
) -> torch.Tensor:
    """Summed over the batch. All but `outputs` are (batch, steps).

    `inside` is the share of a step that is marked, and `known` is 0 where that is not to be used.
    """
    logits, scores = outputs.float().unbind(-2)
    by_step = (_step_losses(logits, inside) * known).sum()
    return by_step + LAYOUT_WEIGHT * _layout_losses(scores, inside, known, present).sum()


def _step_losses(logits: torch.Tensor, inside: torch.Tensor) -> torch.Tensor:
    change = torch.diff(F.pad(inside, (1, 1)))
    edges = torch.stack([change[:, :-1].relu(), (-change[:, 1:]).relu()], -1)
    # People mark an edge to within about a second.
    blur = torch.exp(-(torch.arange(-3.0, 4, device=inside.device) ** 2) / 2)
    edges = (F.pad(edges, (0, 0, 3, 3)).unfold(1, len(blur), 1) * blur).sum(-1).clamp(max=1)
    targets = torch.cat([inside[..., None], edges], -1)
    losses = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return losses[..., 0] + EDGE_WEIGHT * losses[..., 1:].sum(-1)


def _layout_losses(
    scores: torch.Tensor, inside: torch.Tensor, known: torch.Tensor, present: torch.Tensor
) -> torch.Tensor:
    """A two-state CRF: minus the log chance of the layouts of spans that resemble the marks."""
    # One more step, which no span can cover, ends those that reach the last.
    within, start, end = F.pad(scores, (0, 0, 0, 1)).unbind(-1)
    inside, known, present = (F.pad(values, (0, 1)) for values in (inside, known, present))
    within = torch.where(present, within, _NEVER)
    # Staying outside, entering, leaving, staying inside.
    moves = torch.stack([torch.zeros_like(start), start + within, end.roll(1, 1), within], -1)

    far = F.max_pool1d(inside, 2 * NEAR + 1, 1, NEAR) == 0
    missed, added = WRONG_STEP * inside, torch.where(far, UNMARKED_STEP, WRONG_STEP * (1 - inside))
    costs = torch.stack([missed, added + UNMARKED_READ * far, missed, added], -1) * known[..., None]
    every, resembling = _log_total(torch.cat([moves, moves - costs]).unflatten(-1, (2, 2))).chunk(2)
    return every - resembling


def _log_total(moves: torch.Tensor) -> torch.Tensor:
    """Over all paths from outside to outside through (batch, steps, from, to), pair by pair."""
    while moves.shape[1] > 1:
        first, second = moves[:, :-1:2], moves[:, 1::2]
        both = torch.logaddexp(
            first[..., :1] + second[..., :1, :], first[..., 1:] + second[..., 1:, :]
        )
        moves = torch.cat([both, moves[:, 2 * both.shape[1] :]], 1)
    return moves[:, 0, 0, 0]
