"""The weights that training starts from, and is held near.

Every weight has the same prior, so an input's scale says how much it may matter.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from adpipe.models.scenes.concepts import Concepts
from adpipe.models.scenes.cues import find_cues
from adpipe.models.scenes.pieces import Pieces
from adpipe.models.scenes.span_scorer import SpanScorer
from adpipe.models.scenes.tagger import SceneSummary, summarise
from adpipe.training.example import Example
from adpipe.training.phrases import embed_tags
from adpipe.training.recipe import Weights
from adpipe.training.scene_targets import scene_targets
from adpipe.training.weights import weights_of
from adpipe.truth.vocabulary import same_tag_key

# The scales of inputs: of each standardised cue, and of embeddings as they come.
_EDGE_CUE, _SPAN_CUE, _KIND, _FORM = 0.18, 0.45, 0.25, 0.5
_SIGLIP, _DINO, _CONTEXT = 3.0, 2.3, 2.0
_LEAST_SPREAD = 0.01  # an input that never varied in training must not explode later
TAG_ROWS = ("phrases", "weight", "trust", "bias")

# A video's pieces, and the first and last piece of each of its scenes.
Sample = tuple[Pieces, np.ndarray, np.ndarray]


def sample_of(example: Example, pieces: Pieces) -> Sample:
    """A video with no known scene counts as one."""
    targets = scene_targets(example.truth, pieces.rows, ())
    if len(targets.first):
        return pieces, targets.first, targets.last
    return pieces, np.array([0]), np.array([len(pieces) - 1])


def new_scorer(samples: Sequence[Sample], concepts: Concepts, seed: int) -> Weights:
    edge_rows, span_rows = [], []
    for pieces, first, last in samples:
        cues = find_cues(pieces, concepts)
        edge_rows.append(cues.edges[: max(len(pieces) - 1, 1)])
        span_rows.append(cues.spans[last, np.minimum(last - first, cues.spans.shape[1] - 1)])
    edges, spans = np.vstack(edge_rows), np.vstack(span_rows)
    torch.manual_seed(seed)
    return weights_of(SpanScorer(edges.shape[1], spans.shape[1])) | {
        "edge.bias": np.full(1, -1, np.float32),
        "edge_inputs.centre": edges.mean(axis=0),
        "edge_inputs.scale": _EDGE_CUE / _spread(edges),
        "span_inputs.centre": spans.mean(axis=0),
        "span_inputs.scale": _SPAN_CUE / _spread(spans),
    }


def tagger_inputs(samples: Sequence[Sample], concepts: Concepts) -> Weights:
    summaries = [summarise(*sample, concepts, concepts.kinds) for sample in samples]
    scenes = SceneSummary(*map(np.vstack, zip(*summaries, strict=True)))
    scales = [
        np.full(scenes.siglip.shape[1], _SIGLIP),
        np.full(scenes.dino.shape[1], _DINO),
        np.full(scenes.context.shape[1], _CONTEXT),
        _KIND / _spread(scenes.kinds),
        _FORM / _spread(scenes.form),
    ]
    scale = np.hstack(scales, dtype=np.float32)
    return {"inputs.centre": scenes.inputs.mean(axis=0), "inputs.scale": scale}


def tag_rows(
    tags: Sequence[str],
    examples: Sequence[Example],
    concepts: Concepts,
    earlier: Weights,
    earlier_tags: Sequence[str],
) -> Weights:
    """A tagger for `tags`. Those that `earlier` knows carry on, and the rest start zero-shot."""
    rows = {
        same_tag_key(tag): [earlier[name][number] for name in TAG_ROWS]
        for number, tag in enumerate(earlier_tags)
    }
    if new := [tag for tag in tags if same_tag_key(tag) not in rows]:
        phrases, silent = concepts.contrasted(embed_tags(new)), 0 * earlier["inputs.centre"]
        for tag, phrase, bias in zip(new, phrases, _log_odds(new, examples), strict=True):
            rows[same_tag_key(tag)] = [phrase, silent, 0, bias]
    columns = zip(*(rows[same_tag_key(tag)] for tag in tags), strict=True)
    return earlier | {
        name: np.array(column, np.float32) for name, column in zip(TAG_ROWS, columns, strict=True)
    }


def _log_odds(tags: Sequence[str], examples: Sequence[Example]) -> np.ndarray:
    """Stretched, as a rare tag's bias must also make up for the spread of its logits."""
    tagged = [
        {*own, *example.truth.tags}
        for example in examples
        for own in [scene.tags for scene in example.truth.scenes] or [()]
    ]
    counts = Counter(tag for given in tagged for tag in given)
    have = np.array([counts[tag] for tag in tags])
    return 1.7 * np.log((have + 1) / (len(tagged) - have + 1))


def _spread(rows: np.ndarray) -> np.ndarray:
    return np.maximum(rows.std(axis=0), _LEAST_SPREAD)
