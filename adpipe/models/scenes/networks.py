"""The model `scenes`: one network scores every run of pieces as a scene, and one tags scenes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from adpipe.models.layers import Array, Layers
from adpipe.models.model import RecipeSettings
from adpipe.models.scenes.cues import MONTAGE_CUES
from adpipe.models.scenes.phrases import MATCH_SPREAD, Concepts, pooled_matches
from adpipe.models.scenes.pieces import SLIVER_S, Pieces, log_length
from adpipe.models.scenes.tiling import IMPOSSIBLE
from adpipe.store.feature_rows import FeatureRows

# Gains around the hidden layer: it sees its inputs at full size, and speaks softly.
_HIDDEN_IN, _HIDDEN_OUT = 4.0, 0.05
LEAST_MONTAGE = 3  # pieces

TAG_ROWS = ("phrases", "weight", "trust", "bias")  # the tagger's weights with a row for each tag
_TRUST, _TRUST_SPREAD = 1.8, 0.5  # the prior on the weight of the zero-shot answer
_CONTEXT_S = 30.0  # on each side of a scene: all of an ad
_POOLING = 1.5  # a scene's log odds lie between the mean and the best of its shots'

# The first release's models. They have other cues, and tag a scene from its mean embeddings.
FIRST_VERSION = {"version": 1, "sliver_s": SLIVER_S, "programmes": False}


class SceneSettings(RecipeSettings):
    epochs: PositiveInt = 30
    # The priors keep it from overfitting, so it needs no videos to stop on.
    validation_share: float = Field(0, ge=0, lt=1)
    batch_size: PositiveInt = 20
    firmness: PositiveFloat = 1.0  # how closely weights keep to the prior
    initial_firmness: PositiveFloat = 4.0  # and to what the model of --init has learned
    tag_threshold: float = Field(0.4, gt=0, lt=1)  # a scene's tags of this chance are selected
    programmes: bool = True  # if not, every video is cut as an ad is
    sliver_s: float = Field(0.75, ge=0.3, le=1.5)  # no scene of an ad is shorter
    version: int = Field(2, ge=1, le=2)


def span_scores(layers: Layers, edges: Array, spans: Array) -> Array:
    """edges (videos, pieces, edge cues), spans (videos, pieces, longest, span cues) ->
    scores (videos, pieces, longest, readings), of which `tiling` makes chances.

    A span is read as one place and, from version 2, also as a montage: the odds of the two add up.
    """
    edges = layers.standardised("edge_inputs", edges)
    hidden = _HIDDEN_OUT * (_HIDDEN_IN * layers.linear("hidden", edges)).clip(min=0)
    ends = layers.linear("edge", edges) + layers.linear("from_hidden", hidden)
    spans = layers.standardised("span_inputs", spans)
    if "montage.weight" not in layers.weights:
        return ends[..., None] + layers.linear("span", spans)
    scores = ends[..., None] + layers.linear("span", spans[..., :-MONTAGE_CUES])
    montage = layers.linear("montage", spans[..., -MONTAGE_CUES:])
    montage[..., : LEAST_MONTAGE - 1, :] = IMPOSSIBLE
    return layers.joined([scores, scores + montage])


class SceneSummary(NamedTuple):
    """A row for each piece of each scene, or in version 1 for each scene."""

    siglip: np.ndarray
    dino: np.ndarray
    context: np.ndarray  # `siglip` of the video around it
    kinds: np.ndarray
    form: np.ndarray  # the scene's length, pace, variety, and place in the video
    matches: np.ndarray  # to each tag's phrases
    shares: np.ndarray  # of its scene
    sizes: np.ndarray  # (scenes,): how many rows each has

    @property
    def inputs(self) -> np.ndarray:
        return np.hstack([self.siglip, self.dino, self.context, self.kinds, self.form])

    def for_tagger(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in ("inputs", "matches", "shares", "sizes")}


def tag_logits(layers: Layers, scenes: Mapping[str, Array]) -> Array:
    """Starts from SigLIP2's zero-shot answer, and adds what was learned.

    It judges each row, and then pools a scene's rows: a tag need hold for only a part of its scene.
    inputs (rows, width), matches (rows, tags), shares (rows,), sizes -> logits (scenes, tags)
    """
    phrases, weight, trust, bias = (layers.weights[name] for name in TAG_ROWS)
    usual = phrases @ layers.weights["inputs.centre"][: phrases.shape[1]]
    zero_shot = (_TRUST + _TRUST_SPREAD * trust) * (scenes["matches"] - usual) / MATCH_SPREAD
    logits = zero_shot + layers.standardised("inputs", scenes["inputs"]) @ weight.T + bias
    return _POOLING * layers.log_mean_exp(logits / _POOLING, scenes["shares"], scenes["sizes"])


def pieces_to_tag(features: Mapping[str, FeatureRows], version: int) -> Pieces:
    """A shot too brief to be a scene still shows something."""
    return Pieces.of(features, 0 if version > 1 else SLIVER_S)


def summarise(
    pieces: Pieces,
    first: np.ndarray,
    last: np.ndarray,
    concepts: Concepts,
    phrases: np.ndarray,
    version: int,
) -> SceneSummary:
    """Of the scenes that run from each `first` piece to each `last`: one or more."""
    weights = np.sqrt(pieces.lengths_s.clip(1e-6))
    matches, kinds = pieces.siglip @ phrases.T, concepts.kind_matches(pieces.siglip)
    places = np.sqrt(concepts.place_chances(pieces.siglip))
    rows, sizes = [], []
    for run in map(slice, first.tolist(), (last + 1).tolist()):
        context, form = _context(pieces, run), _form(pieces, places, run)
        parts = [slice(n, n + 1) for n in range(run.start, run.stop)] if version > 1 else [run]
        sizes.append(len(parts))
        rows += [
            (
                np.average(pieces.siglip[part], 0, weights[part]),
                np.average(pieces.dino[part], 0, weights[part]),
                context,
                pooled_matches(kinds[part], weights[part]),
                form,
                pooled_matches(matches[part], weights[part]),
                weights[part].sum() / weights[run].sum(),
            )
            for part in parts
        ]
    columns = [np.array(column, np.float32) for column in zip(*rows, strict=True)]
    return SceneSummary._make([*columns, np.array(sizes)])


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
