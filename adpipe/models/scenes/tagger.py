"""Tags a scene. It starts from SigLIP2's zero-shot answer, and learns corrections to it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from adpipe.models.scenes.concepts import MATCH_SPREAD, Concepts, pooled_matches
from adpipe.models.scenes.pieces import Pieces, log_length
from adpipe.models.scenes.span_scorer import Standardise

_TRUST, _TRUST_SPREAD = 1.8, 0.5  # the prior on the weight of the zero-shot answer
_CONTEXT_S = 30.0  # on each side of a scene: all of an ad


class SceneSummary(NamedTuple):
    """A row a scene. All but `matches` are the tagger's inputs, in this order."""

    siglip: np.ndarray
    dino: np.ndarray
    context: np.ndarray  # `siglip` of the video around it
    kinds: np.ndarray
    form: np.ndarray  # its length, pace, variety, and place in the video
    matches: np.ndarray  # to each tag's phrases

    @property
    def inputs(self) -> np.ndarray:
        return np.hstack(self[:-1])


class Tagger(nn.Module):
    """inputs (scenes, width), matches (scenes, tags) -> logits (scenes, tags)."""

    phrases: torch.Tensor

    def __init__(self, width: int, phrases: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("phrases", phrases)
        self.inputs = Standardise(width)
        self.weight = nn.Parameter(torch.zeros(len(phrases), width))
        self.trust = nn.Parameter(torch.zeros(len(phrases)))
        self.bias = nn.Parameter(torch.zeros(len(phrases)))

    def forward(self, inputs: torch.Tensor, matches: torch.Tensor) -> torch.Tensor:
        usual = self.phrases @ self.inputs.centre[: self.phrases.shape[1]]
        zero_shot = (_TRUST + _TRUST_SPREAD * self.trust) * (matches - usual) / MATCH_SPREAD
        return zero_shot + self.inputs(inputs) @ self.weight.T + self.bias


def summarise(
    pieces: Pieces, first: np.ndarray, last: np.ndarray, concepts: Concepts, phrases: np.ndarray
) -> SceneSummary:
    """Of the scenes that run from each `first` piece to each `last`: one or more."""
    weights = np.sqrt(pieces.lengths_s)
    matches, kinds = pieces.siglip @ phrases.T, concepts.kind_matches(pieces.siglip)
    places = np.sqrt(concepts.place_chances(pieces.siglip))
    rows = [
        (
            np.average(pieces.siglip[run], 0, weights[run]),
            np.average(pieces.dino[run], 0, weights[run]),
            _context(pieces, run),
            pooled_matches(kinds[run], weights[run]),
            _form(pieces, places, run),
            pooled_matches(matches[run], weights[run]),
        )
        for run in map(slice, first.tolist(), (last + 1).tolist())
    ]
    return SceneSummary(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))


def _context(pieces: Pieces, run: slice) -> np.ndarray:
    reach_s = pieces.edges_s[[run.start, run.stop]] + [-_CONTEXT_S, _CONTEXT_S]
    around = slice(*np.searchsorted(pieces.edges_s, reach_s))
    return pieces.siglip[around].mean(axis=0)


def _form(pieces: Pieces, places: np.ndarray, run: slice) -> list[float]:
    count, start_s = run.stop - run.start, pieces.edges_s[run.start]
    length_s = pieces.edges_s[run.stop] - start_s
    variety = [rows[run].var(axis=0).sum() for rows in (pieces.dino, pieces.tint, places)]
    return [
        *(np.log(count), *log_length(np.array([length_s, length_s / count]))),
        *variety,
        (count > 2) * variety[0],
        run.start == 0,
        run.stop == len(pieces),
        np.exp((start_s - pieces.edges_s[-1]) / 5),
    ]
